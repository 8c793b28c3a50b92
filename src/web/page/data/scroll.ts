import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef } from "preact/hooks";
import { useKept } from "./live.ts";

const NEAR_END_PX = 60;
const STAY = "stay";

export function isAtEnd({ scrollHeight, clientHeight, scrollTop }: HTMLElement): boolean {
  return scrollHeight - clientHeight - scrollTop < NEAR_END_PX;
}

/** Where the reader is in a box, and how the box stood when that was noted. */
interface Place {
  follows: boolean;
  /** It may lie beyond the end for a while, until pictures have taken their room. */
  top: number;
  /** The first element with a `data-place` that is in sight, and how far down the content that was. */
  anchor: { key: string; top: number } | null;
  firstKey: unknown;
  scrollTop: number;
  height: number;
  roomPx: number;
}

/**
 * Keeps a scrolling box at its end until the reader scrolls away. It then keeps in place the element that is being read,
 * or else makes room when `firstKey` shows that older content came above. A box with a `name` is found as it was left.
 */
export function useTail(firstKey: unknown, name?: string): RefObject<HTMLElement | null> {
  const box = useRef<HTMLElement | null>(null);
  const start = { follows: true, top: 0, anchor: null, firstKey, scrollTop: 0, height: 0, roomPx: 0 };
  const place = useKept<Place>(name && `tail of ${name}`, start);
  useLayoutEffect(() => {
    place.scrollTop = box.current?.scrollTop ?? 0;
  }, []);
  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return;
    const settle = (): void => keepPlace(element, place, firstKey);
    settle();
    const done = new AbortController();
    const { signal } = done;
    element.addEventListener("scroll", () => element.scrollTop === place.scrollTop || settle(), { signal });
    element.addEventListener(STAY, () => Object.assign(place, { follows: false }), { signal });
    // A picture takes its room only once it has loaded.
    const sizes = new ResizeObserver(settle);
    const list = element.querySelector("[data-place]")?.parentElement;
    if (list) sizes.observe(list);
    return () => {
      done.abort();
      sizes.disconnect();
    };
  });
  return box;
}

function keepPlace(box: HTMLElement, place: Place, firstKey: unknown): void {
  const { scrollTop, scrollHeight, clientHeight } = box;
  const hasScrolled = scrollTop !== place.scrollTop;
  if (hasScrolled) {
    place.top = scrollTop;
    place.follows = isAtEnd(box) || place.height - place.roomPx - scrollTop < NEAR_END_PX;
  }
  const items = [...box.querySelectorAll<HTMLElement>("[data-place]")];
  const anchor = items.find(({ dataset }) => dataset.place === place.anchor?.key);
  const hasResized = scrollHeight !== place.height || clientHeight !== place.roomPx;
  if (place.follows) place.top = hasResized || !hasScrolled ? scrollHeight - clientHeight : scrollTop;
  else if (anchor && place.anchor) place.top += anchor.offsetTop - place.anchor.top;
  else if (firstKey !== place.firstKey) place.top += scrollHeight - place.height;
  // Setting it to what it is would stop a finger's fling.
  if (place.top !== scrollTop) box.scrollTop = place.top;
  const read =
    anchor && !hasScrolled && !place.follows
      ? anchor
      : items.find(({ offsetTop, offsetHeight }) => offsetTop + offsetHeight > place.top);
  place.anchor = read ? { key: read.dataset.place ?? "", top: read.offsetTop } : null;
  Object.assign(place, { firstKey, scrollTop: box.scrollTop, height: scrollHeight, roomPx: clientHeight });
}

/** For an element that is about to grow because the reader asked for more of it: its box does not run on to the end. */
export function stayAt(element: Element | null): void {
  element?.dispatchEvent(new Event(STAY, { bubbles: true }));
}

/** Names this step of the browser's history. It is the same after Back, and new after a link. */
export function historyStep(): string {
  if (!history.state?.step) history.replaceState({ step: `${Math.random()}` }, "");
  return history.state.step;
}

/** A view that the reader comes back to is scrolled as it was left, once it has loaded that far. Any other starts at its top. */
export function useViewScroll(name: string): void {
  const place = useKept(`scroll of ${name}`, { top: 0 });
  useLayoutEffect(() => {
    const main = document.getElementById("main");
    if (!main) return;
    let reached = 0;
    const growth = new MutationObserver(() => (main.scrollTop === reached ? restore() : growth.disconnect()));
    const restore = (): void => {
      main.scrollTop = place.top;
      reached = main.scrollTop;
      if (reached > place.top - 1) growth.disconnect();
    };
    const note = (): void => {
      if (main.scrollTop === reached) return;
      growth.disconnect();
      [place.top, reached] = [main.scrollTop, main.scrollTop];
    };
    growth.observe(main, { childList: true, subtree: true });
    restore();
    // The link that led here is gone, and the keyboard would have to start again from the top of the page.
    if (document.activeElement === document.body) main.focus({ preventScroll: true });
    main.addEventListener("scroll", note);
    return () => {
      growth.disconnect();
      main.removeEventListener("scroll", note);
    };
  }, [name]);
}

/** Brings the first marked text in an element into sight, once there is some. */
export function useFirstMark<Box extends HTMLElement>(given?: RefObject<Box | null>): RefObject<Box | null> {
  const own = useRef<Box | null>(null);
  const box = given ?? own;
  const wasShown = useRef(false);
  useEffect(() => {
    const mark = wasShown.current ? null : box.current?.querySelector("pre mark, p mark, li mark");
    if (!mark) return;
    wasShown.current = true;
    mark.scrollIntoView({ block: "center" });
  });
  return box;
}
