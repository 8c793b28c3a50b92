import { useEffect, useState } from "preact/hooks";
import { printable } from "../../../core/text.ts";
import { fetchWithToken } from "./api.ts";

/** Whether this is the page for all chambers. The server marks it. */
export const IS_ALL = "all" in document.body.dataset;

export const COMMAND = IS_ALL ? "cryo web --all" : "cryo web";

/** The id of the chamber whose own views are open on the page for all. */
export const OPEN_CHAMBER = IS_ALL ? new URLSearchParams(location.search).get("chamber") : null;

/** The open chamber's name in the list, which is longer than its own where two are alike. */
export function useListedName(): string | null {
  const [name, setName] = useState<string | null>(null);
  useEffect(() => {
    if (OPEN_CHAMBER === null) return;
    fetchWithToken(apiOf(OPEN_CHAMBER))
      .then(async (response) => response.ok && setName(printable((await response.json()).name)))
      // Its own name will do, and the page says elsewhere that the server is away.
      .catch(() => undefined);
  }, []);
  return name;
}

export function apiOf(id: string): string {
  return `/api/chambers/${encodeURIComponent(id)}`;
}

/** A view's address, such as "#chat", goes after it. */
export function pageOf(id: string): string {
  return `/?${new URLSearchParams({ chamber: id })}`;
}
