import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";

const NEAR_END_PX = 60;

export function useNow(everyMs: number): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return Date.now();
}

/** Text that outlasts a reload, where the browser allows storage. */
export function useStored(area: "localStorage" | "sessionStorage", key: string): [string, (value: string) => void] {
  const [value, setValue] = useState(() => attempt(() => window[area].getItem(key)) ?? "");
  return [
    value,
    (next) => {
      setValue(next);
      attempt(() => window[area].setItem(key, next));
    },
  ];
}

/** Keeps a scrolling box at its end until the reader scrolls away, and in place when `firstKey` shows that older content came above. */
export function useTail(firstKey: unknown): RefObject<HTMLElement | null> {
  const box = useRef<HTMLElement | null>(null);
  const last = useRef({ firstKey, height: 0, roomPx: 0 });
  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return;
    const { height, roomPx } = last.current;
    if (height - roomPx - element.scrollTop < NEAR_END_PX) element.scrollTop = element.scrollHeight;
    else if (firstKey !== last.current.firstKey) element.scrollTop += element.scrollHeight - height;
    last.current = { firstKey, height: element.scrollHeight, roomPx: element.clientHeight };
  });
  return box;
}

function attempt<Value>(action: () => Value): Value | null {
  try {
    return action();
  } catch {
    return null;
  }
}
