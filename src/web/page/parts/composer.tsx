import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS, TOO_LARGE, TOO_MANY } from "../../../core/attachments.ts";
import { messageOf } from "../../../core/errors.ts";
import { printable } from "../../../core/text.ts";
import { MAIN } from "../../../core/vocabulary.ts";
import type { Accepted, Call } from "../../../protocol/requests.ts";
import { newSendKey, uploadFile } from "../data/api.ts";
import { readStored, writeStored } from "../data/browser.ts";
import { useChamber } from "../data/live.ts";
import { AskButton, Button, dismissToast, toastAnswer, toastError } from "./controls.tsx";
import { Icon } from "./layout.tsx";
import { fileSize } from "./message.tsx";

interface DraftFile {
  id: string;
  file: File;
  /** Set once it is uploaded, so that a send that is tried again doesn't upload it twice. */
  path?: string;
}

/** The message that is being written or sent. It outlasts the chat's view, since an upload does. */
class Draft {
  text: string;
  files: DraftFile[] = [];
  /** Set while it is being sent. `share` is how much of `file` has gone, from 0 to 1. */
  progress: { file: string | null; share: number } | null = null;
  changed: () => void = () => undefined;
  readonly #name: string;
  #key: string;

  constructor(dir: string) {
    this.#name = `draft ${dir}`;
    this.text = readStored("sessionStorage", this.#name);
    this.#key = readStored("sessionStorage", `key of ${this.#name}`);
    // Text is stored, but files and their upload end with the page.
    addEventListener("beforeunload", (event) => this.files.length > 0 && event.preventDefault());
  }

  get isEmpty(): boolean {
    return !this.text.trim() && this.files.length === 0;
  }

  edit(change: Partial<Pick<Draft, "text" | "files">>): void {
    Object.assign(this, change);
    this.#key = newSendKey();
    writeStored("sessionStorage", this.#name, this.text);
    writeStored("sessionStorage", `key of ${this.#name}`, this.#key);
    this.changed();
  }

  /** It is kept until the chamber has the message, so that a failure loses nothing. `seen` is the session to interrupt. */
  async send(api: string, call: Call, seen: number | null): Promise<Accepted> {
    try {
      for (const one of this.files) {
        const report = (share: number): void => this.#report({ file: one.file.name, share });
        report(0);
        one.path ??= await uploadFile(api, one.file, report);
      }
      this.#report({ file: null, share: 1 });
      const attachments = this.files.flatMap(({ path }) => path ?? []);
      const interrupt = seen !== null;
      const body = this.text;
      const answer = await call("send", { body, key: this.#key || null, attachments, interrupt, seen });
      // What was typed since is the start of the next message.
      this.edit({ text: this.text.startsWith(body) ? this.text.slice(body.length) : this.text, files: [] });
      return answer;
    } finally {
      this.#report(null);
    }
  }

  #report(progress: Draft["progress"]): void {
    this.progress = progress;
    this.changed();
  }
}

/** A page has one chamber's chat. */
let draft: Draft | undefined;

function useDraft(): Draft {
  const { dir } = useChamber().status;
  const [, redraw] = useState({});
  draft ??= new Draft(dir);
  draft.changed = () => redraw({});
  return draft;
}

export function Composer({ onSent }: { onSent: () => void }): VNode {
  const { status, call, api } = useChamber();
  const draft = useDraft();
  const { files, progress, isEmpty } = draft;
  const isBusy = progress !== null;
  const field = useRef<HTMLTextAreaElement | null>(null);

  function send(interrupted: number | null = null): void {
    if (draft.isEmpty || draft.progress) return;
    dismissToast();
    // The button is about to be disabled, and the next keys would go to the page's shortcuts.
    field.current?.focus();
    const sent = (answer: Accepted): void => {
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
        ref={field}
        id="draft"
        aria-label="Message"
        placeholder={
          status.running ? "Write to the agent…" : "The daemon is stopped. A message will wait in the inbox."
        }
        rows={2}
        dir="auto"
        readOnly={isBusy && files.length > 0}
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

/** Why a file can't go with a message that has `count` already. */
function refusalOf({ name, size }: File, count: number): string | null {
  const reason = size > MAX_ATTACHMENT_BYTES ? TOO_LARGE : count >= MAX_ATTACHMENTS ? TOO_MANY : null;
  return reason && `${printable(name)} was not attached: ${reason}.`;
}

function DraftFiles({ files, remove }: { files: DraftFile[]; remove(id: string): void }): VNode | null {
  if (files.length === 0) return null;
  return (
    <ul class="draft-files" aria-label="Files to send">
      {files.map(({ id, file: { name, size } }) => (
        <li key={id} class="file">
          <bdi>{printable(name)}</bdi> <span class="muted">{fileSize(size)}</span>
          <Button
            label={`Remove ${printable(name)}`}
            icon={<Icon name="cross" />}
            look="quiet"
            press={() => remove(id)}
          />
        </li>
      ))}
    </ul>
  );
}

/** Takes files by its button, and by a drop anywhere on the page, which the browser would otherwise leave for the file. */
function AttachButton({ add }: { add(files: File[]): void }): VNode {
  const input = useRef<HTMLInputElement | null>(null);
  useEffect(() => {
    const onDrag = (event: DragEvent): void => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      event.preventDefault();
      if (event.type === "drop") add([...event.dataTransfer.files]);
    };
    const types = ["dragover", "drop"] as const;
    for (const type of types) addEventListener(type, onDrag);
    return () => {
      for (const type of types) removeEventListener(type, onDrag);
    };
  }, [add]);
  function onChange({ currentTarget }: { currentTarget: HTMLInputElement }): void {
    add([...(currentTarget.files ?? [])]);
    currentTarget.value = "";
  }
  return (
    <>
      <button type="button" class="quiet attach" aria-label="Attach files" onClick={() => input.current?.click()}>
        <Icon name="clip" />
      </button>
      <input ref={input} type="file" multiple hidden onChange={onChange} />
    </>
  );
}
