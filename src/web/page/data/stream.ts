import { PING_MS, type WebEvents } from "../../wire.ts";
import { fetchWithToken, passOf } from "./api.ts";

const RETRY_MS = 1000;

export type Connection = "open" | "lost" | "refused" | "gone";
export type Listeners = { [Name in keyof WebEvents]: (data: WebEvents[Name]) => void };

/**
 * Follows the server's events, and comes back by itself. Returns a function that ends it.
 * A hidden tab lets go, since a browser allows a host only six connections, and catches up when it is shown.
 */
export function openStream(api: string, listeners: Listeners, changed: (connection: Connection) => void): () => void {
  let source: EventSource | undefined;
  let timer: number | undefined;
  /** Counts the tries, so that one which was overtaken while it waited does nothing. */
  let tries = 0;

  function connectIn(delayMs: number): void {
    clearTimeout(timer);
    timer = setTimeout(connect, delayMs);
  }

  function hangUp(): void {
    tries++;
    clearTimeout(timer);
    source?.close();
  }

  function retry(connection: Connection): void {
    hangUp();
    changed(connection);
    connectIn(RETRY_MS);
  }

  async function connect(): Promise<void> {
    hangUp();
    if (document.hidden && source) return;
    const thisTry = tries;
    const request = { method: "HEAD", signal: AbortSignal.timeout(PING_MS) };
    const probe = await fetchWithToken(`${api}/events`, request).catch(() => null);
    if (thisTry !== tries) return;
    const address = passOf(probe);
    if (!address) return retry(probe?.status === 401 ? "refused" : probe?.status === 404 ? "gone" : "lost");
    const opened = new EventSource(address);
    source = opened;
    // A connection can die without a word, as over a suspend.
    const heard = (): void => connectIn(PING_MS * 2.5);
    heard();
    opened.onopen = () => changed("open");
    opened.onerror = () => retry("lost");
    for (const [name, listener] of Object.entries(listeners)) {
      opened.addEventListener(name, ({ data }) => {
        heard();
        listener(JSON.parse(data));
      });
    }
  }

  void connect();
  document.addEventListener("visibilitychange", connect);
  return () => {
    document.removeEventListener("visibilitychange", connect);
    hangUp();
  };
}
