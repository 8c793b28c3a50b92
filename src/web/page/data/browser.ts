import { useEffect, useState } from "preact/hooks";

/** A place in the page, written as `#view/id?option=value`. */
export interface Address {
  view: string;
  id: string;
  options: Record<string, string>;
}

/** Empty options are left out. */
export function linkTo(view: string, id: string | number = "", options: Address["options"] = {}): string {
  const query = `${new URLSearchParams(Object.entries(options).filter(([, value]) => value))}`;
  return `#${view}${id === "" ? "" : `/${encodeURIComponent(id)}`}${query && `?${query}`}`;
}

export function sessionLink(session: number): string {
  return linkTo("session", session);
}

export function latestSessionLink(loop: string): string {
  return linkTo("session", "", { loop });
}

/** Changes the address without adding a step to the browser's history. */
export function replaceAddress(link: string): void {
  location.replace(link);
}

export function useAddress(): Address {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  const [, view = "", id = "", query] = /^#([^/?]*)\/?([^?]*)\??(.*)$/.exec(hash) ?? [];
  return {
    view,
    id: attempt(() => decodeURIComponent(id)) ?? id,
    options: Object.fromEntries(new URLSearchParams(query)),
  };
}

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

/** A chamber's drafts, stored as "draft … DIR", end with the tab. So the browser asks first, whichever view is open. */
export function useDraftWarning(dir: string | undefined): void {
  useEffect(() => {
    const isDraft = ([key, text]: [string, string]): boolean =>
      key.startsWith("draft ") && key.endsWith(` ${dir}`) && text.trim() !== "";
    const warn = (event: Event): void => {
      if (attempt(() => Object.entries(sessionStorage).some(isDraft))) event.preventDefault();
    };
    addEventListener("beforeunload", warn);
    return () => removeEventListener("beforeunload", warn);
  }, [dir]);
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
