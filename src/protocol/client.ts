import { resolve as resolvePath } from "node:path";
import { CryoError } from "../core/errors.ts";
import type { ChamberEvent } from "./events.ts";
import type { Call, Reply } from "./requests.ts";
import { converse, DEFAULT_TIMEOUT_MS, sendRequest, timedOut, unwrap } from "./socket.ts";

export interface Client {
  call: Call;
  /** Resolves once the daemon has accepted it. */
  subscribe(listener: (event: ChamberEvent) => void): Promise<Subscription>;
  /** Ends every subscription. */
  close(): void;
}

export interface Subscription {
  /** Resolves when the stream ends, from either side. */
  closed: Promise<void>;
  close(): void;
}

/** A client for the daemon of the chamber in `dir`. Each call connects anew, so one client outlasts any number of restarts. */
export function connect(dir: string, { timeoutMs = DEFAULT_TIMEOUT_MS }: { timeoutMs?: number } = {}): Client {
  const chamber = resolvePath(dir);
  const open = new Set<Subscription>();
  return {
    call: (async (cmd: string, params?: object) =>
      unwrap(await sendRequest(chamber, { ...params, cmd }, timeoutMs))) as Call,
    async subscribe(listener: (event: ChamberEvent) => void): Promise<Subscription> {
      const subscription = await subscribe(chamber, listener, timeoutMs);
      open.add(subscription);
      void subscription.closed.then(() => open.delete(subscription));
      return subscription;
    },
    close(): void {
      for (const subscription of open) subscription.close();
    },
  };
}

function subscribe(dir: string, listener: (event: ChamberEvent) => void, timeoutMs: number): Promise<Subscription> {
  return new Promise((resolve, reject) => {
    const fail = (error: CryoError): void => {
      clearTimeout(timer);
      reject(error);
      socket.destroy();
    };
    const timer = setTimeout(() => fail(timedOut(timeoutMs)), timeoutMs);
    const socket = converse(
      dir,
      { cmd: "subscribe" },
      {
        line(value: unknown): void {
          const line = value as Reply | ChamberEvent;
          clearTimeout(timer);
          if ("event" in line) listener(line);
          else if (line.ok) resolve({ closed, close: () => void socket.destroy() });
          else fail(new CryoError(line.code, line.message));
        },
        closed: fail,
      },
    );
    const closed = new Promise<void>((done) => socket.on("close", () => done()));
  });
}
