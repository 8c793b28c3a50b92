import type { ComponentChildren, VNode } from "preact";
import { useId, useRef, useState } from "preact/hooks";
import { messageOf } from "../../../core/errors.ts";
import { newSendKey } from "../data/api.ts";
import { Button } from "./button.tsx";
import { Sentence } from "./text.tsx";
import { dismissToast, toastAnswer, toastError } from "./toasts.tsx";

type Sent = Promise<{ message: string }>;

interface ButtonProps {
  label: string;
  look?: "primary" | "danger" | "quiet";
}

/** Runs one request at a time, so that a double click sends one. */
export function useAction(
  onError: (message: string) => void = toastError,
): [boolean, (action: () => Promise<void>) => void] {
  const [isBusy, setBusy] = useState(false);
  const isRunning = useRef(false);
  return [
    isBusy,
    async (action) => {
      if (isRunning.current) return;
      isRunning.current = true;
      setBusy(true);
      dismissToast();
      await action().catch((error: unknown) => onError(messageOf(error)));
      isRunning.current = false;
      setBusy(false);
    },
  ];
}

/** Sends a request, and shows its answer. */
export function ActionButton({ send, ...button }: ButtonProps & { subject?: string; send: () => Sent }): VNode {
  const [isBusy, run] = useAction();
  return <Button {...button} isBusy={isBusy} press={() => run(async () => toastAnswer((await send()).message))} />;
}

interface AskProps extends ButtonProps {
  title: string;
  detail: string;
  confirm: string;
  field?: { label: string; isRequired: boolean };
  /** Shown under the detail. */
  children?: ComponentChildren;
  isBlocked?: boolean;
  onOpen?(): void;
  /** `key` stays the same for as long as the text does. */
  send(text: string, key: string): Sent;
}

/** Asks first. If the request is refused, the dialog stays open with what was typed. It never turns into another question, but closes. */
export function AskButton(props: AskProps): VNode {
  return <Asking key={props.title} {...props} />;
}

function Asking(props: AskProps): VNode {
  const { label, look, title, detail, confirm, field, children, isBlocked, onOpen, send } = props;
  const dialog = useRef<HTMLDialogElement | null>(null);
  const titleId = useId();
  const [{ text, key }, setDraft] = useState({ text: "", key: "" });
  const [error, setError] = useState("");
  const [isBusy, run] = useAction(setError);
  function open(): void {
    setError("");
    onOpen?.();
    dialog.current?.showModal();
  }
  function submit(event: Event): void {
    event.preventDefault();
    run(async () => {
      toastAnswer((await send(text, key)).message);
      setDraft({ text: "", key: "" });
      dialog.current?.close();
    });
  }
  return (
    <>
      <Button label={label} look={look} press={open} />
      <dialog ref={dialog} aria-labelledby={titleId}>
        <form onSubmit={submit}>
          <h2 id={titleId}>{title}</h2>
          <p class="muted">{detail}</p>
          {children}
          {field && (
            <label>
              {field.label}
              <textarea
                rows={4}
                dir="auto"
                required={field.isRequired}
                value={text}
                onInput={(event) => setDraft({ text: event.currentTarget.value, key: newSendKey() })}
              />
            </label>
          )}
          {error && (
            <p class="toned tone-bad" role="alert">
              <Sentence text={error} />
            </p>
          )}
          <div class="actions">
            <Button label="Back" press={() => dialog.current?.close()} />
            <Button label={confirm} look="primary" subject={`${isBlocked}`} isBusy={isBusy || isBlocked} />
          </div>
        </form>
      </dialog>
    </>
  );
}
