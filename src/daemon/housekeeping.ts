import { statSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { stakeClaims } from "../app/shared.ts";
import { pruneHookBodies } from "../chamber/hooks.ts";
import type { Paths } from "../chamber/paths.ts";
import type { PruneOrder } from "../chamber/sessions/prune.ts";
import { pruneSessions } from "../chamber/sessions/prune.ts";
import { keepLastGood, readSharedConfig, type SharedConfig } from "../chamber/shared/config.ts";
import { freeableSize, pruneCheckpoints } from "../checkpoints/prune.ts";
import { messageOf } from "../core/errors.ts";
import type { State } from "../core/state/state.ts";
import { currentSession } from "../core/state/state.ts";
import { HOUR_MS } from "../core/time/duration.ts";
import { askersOf } from "../core/tool-requests.ts";
import { releaseMemory } from "../system/footprint.ts";
import type { Context } from "./context.ts";
import type { Part } from "./part.ts";

/** A pass waits this long, so that it meets neither a session's end nor the start of one that was queued. */
const DELAY_MS = 2000;

/** Keeps the sessions' records and the hooks' bodies within their limits, beside the daemon's other work. `cryo tick` waits for it. */
export function pruneRecords({ chamber, engine, log, mode }: Context): Part {
  const isTick = mode === "tick";
  const stop = new AbortController();
  const { signal } = stop;
  let last = { upTo: 0, keepMs: chamber.settings.keepSessionsMs, calls: "", nextAt: Infinity };
  let pass: Promise<void> | null = null;
  const wanted = (): { upTo: number; keepMs: number; calls: string } => ({
    upTo: latestComplete(chamber.state),
    keepMs: chamber.settings.keepSessionsMs,
    // A delivery that `when` passes over leaves a body and no session.
    calls: chamber.state.loops.flatMap(({ hookCallIds }) => hookCallIds.at(-1) ?? []).join(),
  });

  const prune = async (): Promise<void> => {
    try {
      await delay(isTick ? 0 : DELAY_MS, null, { signal });

      const limits = wanted();
      const crowdedOut = (keptFrom: number): void => void engine.report({ type: "sessions.crowded_out", keptFrom });
      const order = { ...limits, now: Date.now(), checkpoints: checkpointsOf(chamber.paths), crowdedOut, signal };
      const bodiesAt = await pruneHookBodies(chamber.paths, { ...order, inUse: bodiesInUse(chamber.state) });
      last = { ...limits, nextAt: Math.min(bodiesAt, await pruneSessions(chamber.paths, order)) };
    } catch (error) {
      if (signal.aborted) return;
      last = { ...wanted(), nextAt: Date.now() + HOUR_MS };
      log(`old sessions could not be removed: ${messageOf(error)}`);
    }
    pass = null;
    if (isTick && !signal.aborted) engine.reconcileSoon();
  };

  return {
    sync(): void {
      const { upTo, keepMs, calls } = wanted();
      if (upTo !== last.upTo || keepMs !== last.keepMs || calls !== last.calls || Date.now() >= last.nextAt)
        pass ??= prune();
    },
    isChecking: () => isTick && pass !== null,
    isTidying: () => pass !== null,
    async close(): Promise<void> {
      stop.abort();
      await pass;
    },
  };
}

function checkpointsOf(paths: Paths): PruneOrder["checkpoints"] {
  return {
    size: () => freeableSize(paths),
    prune: (keepFrom) => pruneCheckpoints(paths, keepFrom),
  };
}

function bodiesInUse(state: State): string[] {
  const waiting = [
    ...state.loops,
    ...state.tools.requests.filter(({ status, takeUpAt }) => status === "open" || takeUpAt).flatMap(askersOf),
  ].flatMap(({ hookCalls }) => hookCalls);
  return [...waiting, ...state.runs.flatMap(({ hookCall }) => hookCall ?? [])].map(({ file }) => file);
}

/** A run's `validate` and `publish` still write to its session's folder. */
function latestComplete({ sessionNumber, runs }: State): number {
  const open = runs.filter(({ session, stage }) => session || stage === "validate" || stage === "publish");
  return Math.min(sessionNumber + 1, ...open.flatMap(({ lastSession }) => lastSession ?? [])) - 1;
}

const WORTH_RELEASING_BYTES = 1024 * 1024;
const AFTER_MS = 15_000;

/** A daemon may sleep for weeks, so it first gives back the memory that its last work took. */
export function shrinkWhenAsleep({ chamber }: Context): Part {
  let shrunkBytes = 0;
  let timer: NodeJS.Timeout | undefined;
  const shrink = async (): Promise<void> => {
    if (!currentSession(chamber.state)) {
      // Node can be built without its inspector.
      await releaseMemory().catch(() => undefined);
      shrunkBytes = process.memoryUsage().heapTotal;
    }
    timer = undefined;
  };
  return {
    sync(): void {
      if (timer || currentSession(chamber.state)) return;
      if (process.memoryUsage().heapTotal > shrunkBytes + WORTH_RELEASING_BYTES) timer = setTimeout(shrink, AFTER_MS);
    },
    close: () => clearTimeout(timer),
  };
}

/** Node reads the machine's zone once, and a laptop's changes as it travels. */
export function followMachineZone({ engine, log }: Context): Part {
  let known = zoneStamp();
  return {
    sync(): void {
      if (process.env.TZ !== undefined || known === zoneStamp()) return;
      known = zoneStamp();
      // Any change to this variable, even its removal, makes Node look again.
      process.env.TZ = "UTC";
      delete process.env.TZ;
      log("the machine's time zone has changed");
      engine.reconcileSoon();
    },
  };
}

function zoneStamp(): string {
  const stats = statSync("/etc/localtime", { throwIfNoEntry: false });
  return `${stats?.ino} ${stats?.mtimeMs}`;
}

/** Follows the shared `config.toml`, which takes effect with no `cryo reload`. */
export function followSharedSettings({ chamber, log }: Context): Part {
  let known: SharedConfig | undefined;
  return {
    sync(): void {
      // A reservation lapses unless it is renewed.
      stakeClaims(chamber, chamber.state, Date.now());
      const config = readSharedConfig();
      if (config === known) return;
      const isChange = known !== undefined;
      known = config;
      for (const problem of config.problems) log(problem);
      if (isChange) chamber.ledgers.match(chamber.config);
      keepLastGood(config);
    },
  };
}
