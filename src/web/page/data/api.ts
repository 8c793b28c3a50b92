import { useEffect, useState } from "preact/hooks";
import { CryoError } from "../../../core/errors.ts";
import { printable } from "../../../core/text.ts";
import type { Call, Reply, Success } from "../../../protocol/requests.ts";
import { readStored, writeStored } from "./browser.ts";

/** Longer than the server waits for the daemon, so that its better message comes first. */
const TIMEOUT_MS = 45_000;

export const NO_ANSWER = "The web server did not answer. Is `cryo web` running?";

// Storage belongs to one port, whereas a cookie would go to every other server on this host.
const LINKED_TOKEN = new URLSearchParams(location.search).get("token") ?? "";
if (LINKED_TOKEN) writeStored("localStorage", "token", LINKED_TOKEN);

/** Read each time, so that a new link in one tab revives the others. "" if this browser has never had the link. */
export function pageToken(): string {
  return readStored("localStorage", "token") || LINKED_TOKEN;
}

export function fetchWithToken(address: string, request: RequestInit = {}): Promise<Response> {
  return fetch(address, { ...request, headers: { ...request.headers, Authorization: `Bearer ${pageToken()}` } });
}

/** From the answer to a HEAD request: an address that reads the same without a header, and opens nothing else. */
export function passOf(response: Response | null): string | null {
  return response?.ok ? response.headers.get("Content-Location") : null;
}

/** Sends requests to the chamber whose routes are under `api`, and rejects with a `CryoError` if one is refused. */
export function callerAt(api: string): Call {
  return ((cmd: string, params: object = {}) =>
    post(`${api}/call/${cmd}`, {
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify(params),
      signal: AbortSignal.timeout(TIMEOUT_MS),
    })) as Call;
}

/** Resolves to the file's path in the chamber. It has no time limit, since a phone may need minutes. */
export async function uploadFile(api: string, file: File, report: (share: number) => void): Promise<string> {
  // fetch can't tell how much it has sent.
  const request = new XMLHttpRequest();
  request.open("POST", `${api}/attachments?${new URLSearchParams({ name: file.name })}`);
  request.setRequestHeader("Authorization", `Bearer ${pageToken()}`);
  request.responseType = "json";
  request.upload.onprogress = ({ loaded, total }) => report(loaded / (total || 1));
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(file);
  });
  // The browser gives up in the same way on a file that it can't read as on a server that is away.
  if (!request.response && !(await file.arrayBuffer().catch(() => null))) {
    const why = "it is a folder, or it has changed since it was attached";
    throw new Error(
      `Nothing was sent. ${printable(file.name)} can't be read: ${why}. Remove it, and attach the file again.`,
    );
  }
  return (successOf(request.response).data as { path: string }).path;
}

/** `path` begins with "messages/attachments/". */
export function attachmentAddress(api: string, path: string): string {
  return `${api}/attachments/${path.split("/").slice(2).map(encodeURIComponent).join("/")}`;
}

export async function post(address: string, request: RequestInit): Promise<Success> {
  const reply = fetchWithToken(address, { method: "POST", ...request }).then((response) => response.json());
  return successOf(await reply.catch(() => null));
}

function successOf(reply: Reply | null): Success {
  if (!reply) throw new CryoError("disconnected", NO_ANSWER);
  if (!reply.ok) throw new CryoError(reply.code, reply.message);
  return reply;
}

/** Names one version of a text that is to be sent, so that sending it again delivers it once. */
export function newSendKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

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
