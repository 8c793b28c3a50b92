import { setTimeout as delay } from "node:timers/promises";
import type { ChannelName, Direction, Ledger } from "../chamber/channels/ledger.ts";
import { describeFailure, detailsOf } from "../channels/failure.ts";
import { CryoError, messageOf } from "../core/errors.ts";
import { backoffMs } from "../core/settings.ts";
import { DAY_MS, formatDuration, MINUTE_MS } from "../core/time/duration.ts";
import { formatExactTime, formatTime } from "../core/time/format.ts";
import type { RelayContext } from "./context.ts";

const BACKOFF_CAP_MS = 5 * MINUTE_MS;
/** A post that is cut off may have arrived, and would then be repeated, so a stop gives it a moment. */
const CLOSE_GRACE_MS = 1000;

export interface Work {
  /** Resolves to the time until it is due again, or null if only a `nudge` makes it so. */
  run(signal: AbortSignal): Promise<number | null>;
  secrets(): string[];
}

/** Runs one direction of one channel, a try at a time: backs off after a failure, obeys `Retry-After`, and keeps the fault on record. */
export class Worker {
  readonly #context: RelayContext;
  readonly #name: ChannelName;
  readonly #direction: Direction;
  readonly #work: Work;
  readonly #ledger: Ledger;
  readonly #abort = new AbortController();
  #running: Promise<void> | null = null;
  #timer: NodeJS.Timeout | undefined;
  #failures = 0;
  #isClosed = false;

  constructor(context: RelayContext, name: ChannelName, direction: Direction, work: Work) {
    this.#context = context;
    this.#name = name;
    this.#direction = direction;
    this.#work = work;
    this.#ledger = context.chamber.ledgers.of(name);
  }

  get isRunning(): boolean {
    return this.#running !== null;
  }

  /** Runs the work, unless it is running or is waiting for its time. */
  nudge(): void {
    if (this.#running || this.#timer || this.#isClosed) return;
    this.#running = this.#attempt().then((nextMs) => {
      this.#running = null;
      if (nextMs !== null && !this.#isClosed) this.#timer = setTimeout(() => this.hurry(), Math.min(nextMs, DAY_MS));
      this.#context.changed();
    });
  }

  /** Cuts a backoff or a pause short. */
  hurry(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.nudge();
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    clearTimeout(this.#timer);
    if (this.#direction === "send") await Promise.race([this.#running, delay(CLOSE_GRACE_MS, null, { ref: false })]);
    this.#abort.abort();
    await this.#running;
  }

  async #attempt(): Promise<number | null> {
    if (heldMs(this.#ledger) > 0) return heldMs(this.#ledger);
    try {
      const nextMs = await this.#work.run(this.#abort.signal);
      this.#failures = 0;
      this.#record(null, 0);
      return nextMs;
    } catch (error) {
      if (this.#isClosed) return null;
      this.#failures += 1;
      const { baseMs, capMs } = this.#context.chamber.settings.backoff;
      const holdMs = detailsOf(error).holdMs ?? 0;
      const waitMs = Math.max(holdMs, backoffMs(this.#failures, { baseMs, capMs: Math.min(capMs, BACKOFF_CAP_MS) }));
      this.#record(describeFailure(error, this.#work.secrets()), waitMs, holdMs);
      return waitMs;
    }
  }

  #record(error: string | null, waitMs: number, holdMs: number = 0): void {
    const { faults, hold_until } = this.#ledger.entries;
    const earlier = faults[this.#direction];
    if (!error && !earlier) return;
    const { zone } = this.#context.chamber;
    const what = `${this.#name}: ${this.#direction === "send" ? "sending" : "reading"}`;
    if (!error) this.#context.log(`${what} works again`);
    else if (error !== earlier?.error) this.#context.log(`${what} failed, and will be retried: ${error}`);
    try {
      this.#ledger.update({
        faults: { ...faults, [this.#direction]: error && { error, retry_at: formatTime(Date.now() + waitMs, zone) } },
        hold_until: holdMs > 0 ? formatExactTime(Date.now() + holdMs, zone) : hold_until,
      });
    } catch (unsaved) {
      this.#context.log(`${this.#name}: its record can't be saved: ${messageOf(unsaved)}`);
    }
  }
}

/** How much longer the service wants to be left alone. */
export function heldMs({ entries }: Ledger): number {
  return Math.max(0, Date.parse(entries.hold_until ?? "") - Date.now() || 0);
}

/** One try that a person asked for. It fails aloud, and is not retried. */
export async function tryOnce<Result>(
  ledger: Ledger,
  secrets: () => string[],
  run: () => Promise<Result>,
): Promise<Result> {
  if (heldMs(ledger) > 0)
    throw new CryoError("failed", `The service asked for a pause. Try again in ${formatDuration(heldMs(ledger))}.`);
  try {
    return await run();
  } catch (error) {
    throw new CryoError("failed", describeFailure(error, secrets()));
  }
}
