import type { VNode } from "preact";
import { useEffect, useState } from "preact/hooks";
import { Icon } from "./icon.tsx";
import { Sentence } from "./text.tsx";

const SHOWN_MS = 6000;

interface Toast {
  text: string;
  isError: boolean;
}

let show: (toast: Toast) => void = () => undefined;

export function toast(text: string, isError: boolean = false): void {
  show({ text, isError });
}

/** The answer to the last action. An error stays until it is dismissed. */
export function Toasts(): VNode {
  const [shown, setShown] = useState<Toast | null>(null);
  show = setShown;
  useEffect(() => {
    const timer = shown && !shown.isError ? setTimeout(() => setShown(null), SHOWN_MS) : undefined;
    return () => clearTimeout(timer);
  }, [shown]);
  return (
    <div class="toasts" role="status">
      {shown && (
        <div class={`toast ${shown.isError ? "tone-bad" : "tone-good"}`}>
          <Icon name={shown.isError ? "alert" : "check"} />
          <p>
            <Sentence text={shown.text} />
          </p>
          <button type="button" class="quiet" aria-label="Dismiss" onClick={() => setShown(null)}>
            <Icon name="cross" />
          </button>
        </div>
      )}
    </div>
  );
}
