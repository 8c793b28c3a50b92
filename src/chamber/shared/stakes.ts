import { join } from "node:path";
import * as v from "valibot";
import type { Stake } from "../../core/shared.ts";
import { DAY_MS, MINUTE_MS } from "../../core/time/duration.ts";
import { listDirectory, readOwnFile, statOf } from "../../system/files.ts";
import { replaceFile } from "../../system/safe-write.ts";
import { chamberId } from "../home.ts";
import type { Paths } from "../paths.ts";
import { cachedByStamp, ensureSharedFolder, sharedFolder } from "./folder.ts";

const FOLDER = "stakes";
const RENEW_MS = MINUTE_MS;
/** A reservation that no daemon renews must not hold the other chambers for good. */
const LAPSE_MS = 10 * MINUTE_MS;
/** A warning stands for a month at most, and a chamber that has been silent for longer needs no share. */
const FORGET_MS = 32 * DAY_MS;

const StakeSchema = v.object({ reservedUsd: v.number(), warnings: v.array(v.string()) });

/** Each chamber writes only its own file. */
export function publishStake(paths: Paths, stake: Stake, now: number): void {
  const [name, text] = [`${chamberId(paths)}.json`, `${JSON.stringify(stake)}\n`];
  const ageMs = Math.abs(now - (statOf(sharedFolder(FOLDER, name))?.mtimeMs ?? 0));
  if (ageMs > (stake.reservedUsd > 0 ? RENEW_MS : DAY_MS) || readOwnFile(sharedFolder(FOLDER, name)) !== text)
    replaceFile(join(ensureSharedFolder(FOLDER), name), text, 0o600);
}

/** Those of the other chambers. */
export function readStakes(paths: Paths, now: number): Stake[] {
  return listDirectory(sharedFolder(FOLDER)).flatMap((name) => {
    if (!/^\w.*\.json$/.test(name) || name === `${chamberId(paths)}.json`) return [];
    const ageMs = now - (statOf(sharedFolder(FOLDER, name))?.mtimeMs ?? 0);
    const stake = ageMs < FORGET_MS && readStake(sharedFolder(FOLDER, name));
    return stake ? { ...stake, reservedUsd: ageMs < LAPSE_MS ? stake.reservedUsd : 0 } : [];
  });
}

const readStake = cachedByStamp((path): Stake | null => {
  const result = v.safeParse(v.pipe(v.string(), v.parseJson(), StakeSchema), readOwnFile(path));
  return result.success ? result.output : null;
});
