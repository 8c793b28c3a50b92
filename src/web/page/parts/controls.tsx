import type { ComponentChildren, VNode } from "preact";
import { useEffect, useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../../core/errors.ts";
import type { Accepted } from "../../../protocol/requests.ts";
import { STEADY_MS } from "../../../protocol/views.ts";
import { NO_ANSWER, newSendKey } from "../data/api.ts";
import type { Connection } from "../data/live.ts";
import { Icon } from "./layout.tsx";
import { Sentence } from "./text.tsx";

/** Anything can move a button, from a picture that loads to another chamber's card, so its place is looked at and not inferred. */
const LOOK_MS = 100;

interface Props {
  /** What it does, in words. */
  label: string;
  /** Shown in place of the label. */
  icon?: VNode;
  /** What it acts on, where that can change under the same label. */
  subject?: string | number;
  look?: string;
  title?: string;
  isBusy?: boolean;
  isDisabled?: boolean;
  /** With none, it submits its form. */
  press?(): void;
}

/**
 * Every button that changes something. It takes a press only once it has stood still, uncovered and unpressed, for long
 * enough to be seen. With a new meaning it is a new element, so the keyboard's focus doesn't pass to that meaning.
 */
export function Button(props: Props): VNode {
  return <SteadyButton key={`${props.label} ${props.subject}`} {...props} />;
}

function SteadyButton({ label, icon, look, title, isBusy, isDisabled, press }: Props): VNode {
  const element = useRef<HTMLButtonElement | null>(null);
  const last = useRef({ sight: null as Sight | null, sinceMs: 0, wasDownEarly: false }).current;
  const [isRefusing, setRefusing] = useState(false);

  function isSteady(): boolean {
    if (!element.current) return false;
    const sight = sightOf(element.current);
    if (!last.sight || hasChanged(last.sight, sight)) last.sinceMs = performance.now();
    last.sight = sight;
    return performance.now() - last.sinceMs >= STEADY_MS;
  }
  useLayoutEffect(() => {
    last.sinceMs = performance.now();
    const timer = setInterval(() => isSteady() && setRefusing(false), LOOK_MS);
    isSteady();
    return () => clearInterval(timer);
  }, []);
  function onPointerDown(): void {
    last.wasDownEarly = !isSteady();
  }
  function onClick(event: MouseEvent): void {
    // A key's click has a `detail` of 0, and no pointer went down for it.
    const isMeant = isSteady() && !(event.detail > 0 && last.wasDownEarly);
    // A refused press counts too, or the third of three quick taps would get through.
    last.sinceMs = performance.now();
    setRefusing(!isMeant);
    if (!isMeant || isBusy) event.preventDefault();
    else press?.();
  }
  return (
    <button
      ref={element}
      type={press ? "button" : "submit"}
      class={look}
      title={title}
      aria-label={icon && label}
      aria-disabled={isBusy || isRefusing}
      disabled={isDisabled}
      onPointerDown={onPointerDown}
      onClick={onClick}
    >
      {icon ?? label}
    </button>
  );
}

interface Sight {
  /** Where it is on the screen, and whether anything lies over it. */
  onScreen: string;
  /** Where it is in what scrolls, and how long that is. */
  inContent: string;
  scrolledPx: number;
}

function sightOf(button: HTMLElement): Sight {
  const { x, y, width, height } = button.getBoundingClientRect();
  const isOnTop = !document.hidden && button.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  let [scrolledPx, lengthPx] = [0, 0];
  for (let box = button.parentElement; box; box = box.parentElement) {
    scrolledPx += box.scrollTop;
    lengthPx += box.scrollHeight - box.clientHeight;
  }
  return {
    onScreen: `${[x, y, width, height].map(Math.round)} ${isOnTop}`,
    inContent: `${[x, y + scrolledPx, lengthPx].map(Math.round)}`,
    scrolledPx,
  };
}

/** The reader's own scrolling is no surprise. The page scrolls by itself only when its content grows or shrinks. */
function hasChanged(before: Sight, now: Sight): boolean {
  const isOnlyScrolled = now.scrolledPx !== before.scrolledPx && now.inContent === before.inContent;
  return now.onScreen !== before.onScreen && !isOnlyScrolled;
}

type Sent = Promise<Accepted>;

interface ActionProps {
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
export function ActionButton({ send, ...button }: ActionProps & { subject?: string; send: () => Sent }): VNode {
  const [isBusy, run] = useAction();
  return <Button {...button} isBusy={isBusy} press={() => run(async () => toastAnswer(await send()))} />;
}

interface AskProps extends ActionProps {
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
      if (field?.isRequired && !text.trim()) throw new Error(`${field.label} can't be empty.`);
      toastAnswer(await send(text, key));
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

const SHOWN_MS = 6000;

interface Toast {
  text: string;
  tone: "good" | "warn" | "bad";
}

let show: (toast: Toast | null) => void = () => undefined;

export function toastAnswer({ message, on_page = message, held_by }: Accepted): void {
  show({ text: on_page, tone: held_by ? "warn" : "good" });
}

export function toastError(text: string): void {
  show({ text, tone: "bad" });
}

export function dismissToast(): void {
  show(null);
}

/** The answer to the last action. Any but good news stays until it is dismissed or the next action begins. */
export function Toasts({ connection }: { connection: Connection }): VNode {
  const [shown, setShown] = useState<Toast | null>(null);
  show = setShown;
  useEffect(() => {
    const timer = shown?.tone === "good" ? setTimeout(dismissToast, SHOWN_MS) : undefined;
    return () => clearTimeout(timer);
  }, [shown]);
  useEffect(() => {
    if (connection === "open" && shown?.text === NO_ANSWER) dismissToast();
  }, [connection]);
  return (
    <div class="toasts" role="status">
      {shown && (
        <div class={`toast tone-${shown.tone}`}>
          <Icon name={shown.tone === "good" ? "check" : "alert"} />
          <p>
            <Sentence text={shown.text} />
          </p>
          <button type="button" class="quiet" aria-label="Dismiss" onClick={dismissToast}>
            <Icon name="cross" />
          </button>
        </div>
      )}
    </div>
  );
}
