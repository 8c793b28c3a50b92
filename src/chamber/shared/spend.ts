import { join } from "node:path";
import * as v from "valibot";
import type { Shared, Stake } from "../../core/shared.ts";
import { DAY_MS, MINUTE_MS } from "../../core/time/duration.ts";
import { dayOf } from "../../core/time/format.ts";
import { addKnown } from "../../core/usage.ts";
import { listDirectory, readOwnFile, statOf } from "../../system/files.ts";
import { appendLines } from "../../system/lines.ts";
import { removeFile, replaceFile } from "../../system/safe-write.ts";
import { chamberId } from "../home.ts";
import type { Paths } from "../paths.ts";
import { cachedByStamp, ensureSharedFolder, sharedFolder } from "./folder.ts";

const FOLDER = "spend";
const KEPT_MS = 62 * DAY_MS;

/** Adds a session's cost to its day's file. Safe to repeat, since a reader counts each id once. */
export function addSharedSpend(id: string, costUsd: number, at: number): void {
  const folder = ensureSharedFolder(FOLDER);
  const path = join(folder, dayOf(at, null));
  const oldest = dayOf(at - KEPT_MS, null);
  if (!statOf(path)) for (const day of listDirectory(folder)) if (day < oldest) removeFile(join(folder, day));
  appendLines(path, [`${id} ${costUsd}`], { mode: 0o600, sync: true });
}

const costOfDay = cachedByStamp((path): number => {
  const lines = (readOwnFile(path) ?? "").split("\n").map((line) => line.split(" "));
  // A line that a crash tore is followed by the whole one, which wins.
  const costs = new Map(lines.map(([id, cost]) => [id, Math.max(0, Number(cost) || 0)]));
  return (
    addKnown(
      [...costs.values()].reduce((sum, cost) => sum + cost, 0),
      0,
    ) ?? 0
  );
});

/** The days of this month, or today alone. */
export function readSharedSpend(period: "day" | "month", now: number): Shared["days"] {
  const prefix = dayOf(now, null).slice(0, period === "day" ? 10 : 7);
  const days = listDirectory(sharedFolder(FOLDER)).filter((day) => day.startsWith(prefix));
  return days.map((day) => ({ day, costUsd: costOfDay(sharedFolder(FOLDER, day)) }));
}

const STAKES_FOLDER = "stakes";
const RENEW_MS = MINUTE_MS;
/** A reservation that no daemon renews must not hold the other chambers for good. */
const LAPSE_MS = 10 * MINUTE_MS;
/** A warning stands for a month at most, and a chamber that has been silent for longer needs no share. */
const FORGET_MS = 32 * DAY_MS;

const StakeSchema = v.object({ reservedUsd: v.number(), warnings: v.array(v.string()) });

/** Each chamber writes only its own file. */
export function publishStake(paths: Paths, stake: Stake, now: number): void {
  const [name, text] = [`${chamberId(paths)}.json`, `${JSON.stringify(stake)}\n`];
  const ageMs = Math.abs(now - (statOf(sharedFolder(STAKES_FOLDER, name))?.mtimeMs ?? 0));
  if (ageMs > (stake.reservedUsd > 0 ? RENEW_MS : DAY_MS) || readOwnFile(sharedFolder(STAKES_FOLDER, name)) !== text)
    replaceFile(join(ensureSharedFolder(STAKES_FOLDER), name), text, 0o600);
}

/** Those of the other chambers. */
export function readStakes(paths: Paths, now: number): Stake[] {
  return listDirectory(sharedFolder(STAKES_FOLDER)).flatMap((name) => {
    if (!/^\w.*\.json$/.test(name) || name === `${chamberId(paths)}.json`) return [];
    const ageMs = now - (statOf(sharedFolder(STAKES_FOLDER, name))?.mtimeMs ?? 0);
    const stake = ageMs < FORGET_MS && readStake(sharedFolder(STAKES_FOLDER, name));
    return stake ? { ...stake, reservedUsd: ageMs < LAPSE_MS ? stake.reservedUsd : 0 } : [];
  });
}

const readStake = cachedByStamp((path): Stake | null => {
  const result = v.safeParse(v.pipe(v.string(), v.parseJson(), StakeSchema), readOwnFile(path));
  return result.success ? result.output : null;
});
