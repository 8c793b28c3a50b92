import type { VNode } from "preact";
import { messageOf } from "../../../core/errors.ts";
import { printable } from "../../../core/text.ts";
import { MAIN } from "../../../core/vocabulary.ts";
import { newSendKey } from "../data/api.ts";
import { type DraftFile, useDraft } from "../data/draft.ts";
import { useChamber } from "../data/live.ts";
import { AskButton } from "./actions.tsx";
import { Button } from "./button.tsx";
import { AttachButton, DraftFiles, refusalOf } from "./draft-files.tsx";
import { dismissToast, toastAnswer, toastError } from "./toasts.tsx";

export function Composer({ onSent }: { onSent: () => void }): VNode {
  const { status, call, api } = useChamber();
  const draft = useDraft();
  const { files, progress, isEmpty } = draft;
  const isBusy = progress !== null;

  function send(interrupted: number | null = null): void {
    if (draft.isEmpty || draft.progress) return;
    dismissToast();
    const sent = (answer: string): void => {
      if (interrupted !== null) toastAnswer(answer);
      onSent();
    };
    draft.send(api, call, interrupted).then(sent, (error: unknown) => toastError(messageOf(error)));
  }
  function add(given: File[]): void {
    if (isBusy) {
      toastError("A message is being sent. Add the file again once it has gone.");
      return;
    }
    const [taken, refusals]: [DraftFile[], string[]] = [[...files], []];
    for (const file of given) {
      const refusal = refusalOf(file, taken.length);
      if (refusal) refusals.push(refusal);
      else taken.push({ id: newSendKey(), file });
    }
    draft.edit({ files: taken });
    if (refusals.length > 0) toastError(refusals.slice(0, 3).join(" "));
  }
  function onPaste(event: ClipboardEvent): void {
    const { files: pasted = [], types = [] } = event.clipboardData ?? {};
    // Cells from a spreadsheet come as rich text with a picture of it, and the text is what is meant.
    if (pasted.length === 0 || (types.includes("text/html") && types.includes("text/plain"))) return;
    event.preventDefault();
    add([...pasted]);
  }
  function onKeyDown(event: KeyboardEvent): void {
    // A touch keyboard has no other way to a new line.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    send();
  }

  return (
    <div class="composer">
      <textarea
        id="draft"
        aria-label="Message"
        placeholder={
          status.running ? "Write to the agent…" : "The daemon is stopped. A message will wait in the inbox."
        }
        rows={2}
        dir="auto"
        readOnly={isBusy}
        value={draft.text}
        onInput={(event) => draft.edit({ text: event.currentTarget.value })}
        onKeyDown={onKeyDown}
        onPaste={onPaste}
      />
      <DraftFiles
        files={files}
        remove={(id) => isBusy || draft.edit({ files: files.filter((one) => one.id !== id) })}
      />
      {progress && files.length > 0 && (
        <label class="sending muted small">
          <progress value={progress.share} />
          <span>
            Sending <bdi>{printable(progress.file ?? "the message")}</bdi>…
          </span>
        </label>
      )}
      <div class="actions">
        <AttachButton add={add} />
        <span class="keys muted">
          <kbd>Enter</kbd> sends, <kbd>Shift</kbd> <kbd>Enter</kbd> starts a new line
        </span>
        <AskButton
          label="Clear chat"
          look="quiet"
          title="Clear the chat?"
          detail="Earlier exchanges are kept out of this view and out of the agent's later prompts. No file is deleted."
          confirm="Clear"
          send={() => call("chat.clear")}
        />
        {status.current?.loop === MAIN && (
          <Button
            label="Interrupt"
            subject={status.current.session}
            title="End the running session, and start the next with this message"
            isBusy={isBusy}
            isDisabled={isEmpty}
            press={() => send(status.current?.session)}
          />
        )}
        <Button key="send" label="Send" look="primary" isBusy={isBusy} isDisabled={isEmpty} press={() => send()} />
      </div>
    </div>
  );
}
