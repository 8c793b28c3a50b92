import { useEffect, useState } from "preact/hooks";

export function useNow(everyMs: number): number {
  const [, tick] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => tick(Date.now()), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return Date.now();
}

type Area = "localStorage" | "sessionStorage";

/** Text that outlasts a reload, where the browser allows storage. */
export function useStored(area: Area, key: string): [string, (value: string) => void] {
  const [value, setValue] = useState(() => readStored(area, key));
  return [
    value,
    (next) => {
      setValue(next);
      writeStored(area, key, next);
    },
  ];
}

export function readStored(area: Area, key: string): string {
  return attempt(() => window[area].getItem(key)) ?? "";
}

export function writeStored(area: Area, key: string, value: string): void {
  attempt(() => window[area].setItem(key, value));
}

function attempt<Value>(action: () => Value): Value | null {
  try {
    return action();
  } catch {
    return null;
  }
}
