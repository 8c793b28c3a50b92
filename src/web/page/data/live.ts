import { createContext } from "preact";
import { useContext, useEffect, useMemo, useRef, useState } from "preact/hooks";
import { DAY_MS } from "../../../core/time/duration.ts";
import type { OutputItem } from "../../../core/vocabulary.ts";
import type { Call } from "../../../protocol/requests.ts";
import type { Status } from "../../../protocol/status.ts";
import { withoutRepeats } from "../../../protocol/views.ts";
import { OUTPUT_ITEMS, PING_MS, shortened, type WebEvents } from "../../wire.ts";
import { callerAt, fetchWithToken, passOf } from "./api.ts";

/** Events come in bursts, and the page is drawn once for each. */
const DRAW_MS = 50;
const MAX_KEPT = 60;

type NumberedOutput = OutputItem & { number: number };

export interface Live {
  status: Status | null;
  connection: Connection;
  /** Why the chamber can't be read. */
  trouble: string | null;
  /** Rises whenever what was fetched may be out of date. */
  revision: number;
  /** The end of what each running session has printed. */
  output: Record<number, NumberedOutput[]>;
}

/** All that a view has of its chamber. Nothing in the page reaches a chamber by another way. */
export interface Handle {
  call: Call;
  /** Where its routes are, for files, which are no requests. */
  api: string;
  /** What goes before the address of one of its views. It is empty within them. */
  page: string;
  /** What the views have loaded and where they were scrolled, for when the reader comes back. */
  kept: Map<string, unknown>;
}

type LiveChamber = Live & Handle & { status: Status };

export const ChamberContext = createContext<LiveChamber | null>(null);

export function useChamber(): LiveChamber {
  const chamber = useContext(ChamberContext);
  if (!chamber) throw new Error("useChamber needs a ChamberContext around it.");
  return chamber;
}

/** An object that outlasts its view. With no name it lasts as long as the component. */
export function useKept<Value extends object>(name: string | undefined, initial: Value): Value {
  const { kept } = useChamber();
  const own = useRef(initial).current;
  if (name === undefined) return own;
  const value = (kept.get(name) as Value | undefined) ?? initial;
  // A map keeps its order, so the first is the one that was used longest ago.
  kept.delete(name);
  kept.set(name, value);
  for (const oldest of [...kept.keys()].slice(0, -MAX_KEPT)) kept.delete(oldest);
  return value;
}

export function useKeptState<Value>(name: string | undefined, initial: Value): [Value, (value: Value) => void] {
  const slot = useKept(name, { value: initial });
  const [, redraw] = useState({});
  function set(value: Value): void {
    if (value === slot.value) return;
    slot.value = value;
    redraw({});
  }
  return [slot.value, set];
}

export const NOTHING_YET: Live = {
  status: null,
  connection: "open",
  trouble: null,
  revision: 0,
  output: {},
};

/** The chamber whose routes are under `api`, as its event stream tells it. */
export function useLive(api: string): Live & Handle {
  const [shown, show] = useState(NOTHING_YET);
  const handle = useMemo((): Handle => ({ call: callerAt(api), api, page: "", kept: new Map() }), [api]);
  useEffect(() => follow(api, handle.call, show), [api]);
  return { ...shown, ...handle };
}

/** How long until the chamber's day ends or its limit does. Neither is an event. */
function msUntilNewPeriod({ now, limit }: Status): number {
  const midnight = Date.parse(now.replace(/T[\d:]+/, "T00:00:00")) + DAY_MS;
  return Math.max(1000, Math.min(midnight, Date.parse(limit?.until ?? "") || midnight) - Date.parse(now));
}

function follow(api: string, call: Call, show: (live: Live) => void): () => void {
  let live = NOTHING_YET;
  let isDrawDue = false;
  let outputCount = 0;
  let periodTimer: number | undefined;

  function update(change: Partial<Live>): void {
    live = { ...live, ...change };
    if (change.status) {
      live.status = { ...change.status, attention: withoutRepeats(change.status.attention) };
      const { sessions, session: latest } = change.status;
      // Output can come before the status that tells of its session.
      const isLive = (number: number): boolean => number > latest || sessions.some(({ session }) => session === number);
      live.output = Object.fromEntries(Object.entries(live.output).filter(([number]) => isLive(Number(number))));
      clearTimeout(periodTimer);
      periodTimer = setTimeout(refreshStatus, msUntilNewPeriod(change.status));
    }
    if (isDrawDue) return;
    isDrawDue = true;
    setTimeout(() => {
      isDrawDue = false;
      show(live);
    }, DRAW_MS);
  }
  function addOutput(session: number, earlier: NumberedOutput[], items: OutputItem[]): void {
    const numbered = items.map((item) => ({ ...shortened(item), number: outputCount++ }));
    const ended = earlier.filter((item) => !(item.kind === "text" && item.begun));
    update({ output: { ...live.output, [session]: [...ended, ...numbered].slice(-OUTPUT_ITEMS) } });
  }
  const outdate = (): void => update({ revision: live.revision + 1 });
  /** Some of status changes with no event, as when a settings file is edited. */
  async function refreshStatus(): Promise<void> {
    const before = live.status;
    const reply = await call("status").catch(() => null);
    if (reply && live.status === before) update({ status: reply.data });
  }

  const close = openStream(
    api,
    {
      status: (status) => update({ status, revision: live.revision + 1 }),
      "session.output": ({ session, ...item }) => addOutput(session, live.output[session] ?? [], [item]),
      "session.progress": ({ session, text }) =>
        addOutput(session, live.output[session] ?? [], text ? [{ kind: "text", text, begun: true }] : []),
      "session.backlog": ({ session, items }) => items.length > 0 && addOutput(session, [], items),
      message: outdate,
      log: outdate,
      stale: outdate,
      "proposal.updated": outdate,
      trouble: ({ message }) => update({ trouble: message }),
      ping: refreshStatus,
    },
    (connection) => update({ connection, trouble: null }),
  );
  return () => {
    clearTimeout(periodTimer);
    close();
  };
}

const RETRY_MS = 1000;

export type Connection = "open" | "lost" | "refused" | "gone";
type Listeners = { [Name in keyof WebEvents]: (data: WebEvents[Name]) => void };

/**
 * Follows the server's events, and comes back by itself. Returns a function that ends it.
 * A hidden tab lets go, since a browser allows a host only six connections, and catches up when it is shown.
 */
function openStream(api: string, listeners: Listeners, changed: (connection: Connection) => void): () => void {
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
