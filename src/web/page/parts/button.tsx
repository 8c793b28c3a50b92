import type { VNode } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { STEADY_MS } from "../../../protocol/presses.ts";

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
