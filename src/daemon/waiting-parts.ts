import { awaitedCondition } from "../core/main/condition.ts";
import { lazyPart } from "./lazy-part.ts";
import type { Context, Part } from "./part.ts";

/** The parts that wait for something outside a session: a job's end, or a change of files. */
export function waitingParts(context: Context): Part[] {
  const { chamber } = context;
  return [
    lazyPart(
      context,
      { isWanted: () => chamber.state.jobs.length > 0, takes: ["job.spawn", "job.release", "job.kill"] },
      async () => new (await import("./jobs/jobs.ts")).Jobs(context),
    ),
    lazyPart(
      context,
      { isWanted: () => chamber.settings.loops.some(({ trigger }) => trigger.kind === "watch") },
      async (wantedAt) => (await import("./watch/triggers.ts")).watchTriggers(context, wantedAt),
    ),
    lazyPart(
      context,
      { isWanted: () => !chamber.state.byTick && awaitedCondition(chamber.state)?.kind === "file" },
      async () => (await import("./watch/condition.ts")).watchCondition(context),
    ),
  ];
}
