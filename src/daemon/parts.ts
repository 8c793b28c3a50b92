import { awaitedCondition } from "../core/main/condition.ts";
import { runChannels } from "./channels.ts";
import { runChecks } from "./checks/part.ts";
import type { Context } from "./context.ts";
import { notifyDesktop } from "./desktop.ts";
import { spendGrants } from "./grants.ts";
import { watchInbox } from "./inbox-watcher.ts";
import { watchIndexedFolders } from "./index-watcher.ts";
import { lazyPart } from "./lazy-part.ts";
import { followMachineZone } from "./machine-zone.ts";
import type { Part } from "./part.ts";
import { queueForPlaces } from "./places.ts";
import { pruneRecords } from "./pruning.ts";
import { serveRequestFiles } from "./request-files.ts";
import { followSharedSettings } from "./shared-settings.ts";
import { shrinkWhenAsleep } from "./shrink.ts";

/** The parts that need nothing but the context. One that not every chamber needs loads its code when it first has work. */
export function createParts(context: Context): Part[] {
  const { chamber } = context;
  return [
    followMachineZone(context),
    followSharedSettings(context),
    queueForPlaces(context),
    watchInbox(context),
    watchIndexedFolders(context),
    serveRequestFiles(context),
    notifyDesktop(context),
    spendGrants(context),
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
    lazyPart(context, { isWanted: () => false, takes: ["undo.recover"] }, async () => {
      const { finishUndo } = await import("../app/undo.ts");
      return { perform: () => void finishUndo(context) };
    }),
    runChannels(context),
    runChecks(context),
    pruneRecords(context),
    shrinkWhenAsleep(context),
  ];
}
