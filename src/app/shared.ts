import { isDeepStrictEqual } from "node:util";
import type { Paths } from "../chamber/paths.ts";
import type { Config } from "../chamber/settings/config.ts";
import { resolveEnvironment } from "../chamber/settings/environment.ts";
import { SETTINGS_FILE } from "../chamber/settings/sources.ts";
import { hasAccounts, readAccounts } from "../chamber/shared/accounts.ts";
import { readSharedConfig, type SharedConfig, sharedConfigPath } from "../chamber/shared/config.ts";
import { publishStake, readSharedSpend, readStakes } from "../chamber/shared/spend.ts";
import { messageOf } from "../core/errors.ts";
import type { Settings } from "../core/settings.ts";
import type { Shared } from "../core/shared.ts";
import { stakeOf } from "../core/shared.ts";
import type { State } from "../core/state/state.ts";
import type { View } from "../core/transaction.ts";
/** What the core may know of the user's other chambers. It reads only what this chamber's rules ask about. */
export function readShared(paths: Paths, settings: Settings, hasPlace: boolean, now: number): Shared {
  const { limits, unreadable } = readSharedConfig();
  const hasBudget = limits.costPerDay + limits.costPerMonth > 0;
  return {
    limits,
    problem: unreadable,
    // Read first: a chamber records a cost before it gives up its reservation, so the cost is in one or the other.
    stakes: hasBudget ? readStakes(paths, now) : [],
    days: hasBudget ? readSharedSpend(limits.costPerMonth > 0 ? "month" : "day", now) : [],
    ...(hasAccounts(settings) ? readAccounts(paths) : { rests: [], windows: [] }),
    hasPlace: hasPlace || limits.parallelSessions === 0,
  };
}

/** Another chamber took the same share at the same moment, so the decision must be made again. */
export class Outrun extends Error {}

/**
 * Shows the other chambers what `next` takes, before it is saved. Of two that take something at once, at least one then
 * finds that its decision rested on old news, and withdraws. That needs no lock, which a dying daemon could keep.
 */
export function stakeClaims(
  { paths, state, settings, shared }: Omit<View, "now"> & { paths: Paths },
  next: State,
  now: number,
): void {
  if (shared.limits.costPerDay + shared.limits.costPerMonth === 0) return;
  const [before, after] = [stakeOf(state), stakeOf(next)];
  publishStake(paths, after, now);
  if (next.sessionNumber === state.sessionNumber && after.warnings.length <= before.warnings.length) return;
  const { stakes, days } = readShared(paths, settings, true, now);
  if (isDeepStrictEqual([stakes, days], [shared.stakes, shared.days])) return;
  publishStake(paths, before, now);
  throw new Outrun();
}

/** The shared `[notify]` serves a chamber that has none. What is wrong with the shared file stays in its status. */
export function withSharedConfig(own: Config, { notify, problems }: SharedConfig): Config {
  const config = problems.length > 0 ? { ...own, misplaced: [...own.misplaced, ...problems] } : own;
  const { webhook, command, heartbeat_url } = config.file.notify;
  if (!notify || webhook || command || heartbeat_url) return config;
  const merged = { ...config, file: { ...config.file, notify } };
  try {
    resolveEnvironment(merged, process.env);
    return merged;
  } catch (error) {
    const problem = messageOf(error).replace(SETTINGS_FILE, sharedConfigPath());
    return { ...config, misplaced: [...config.misplaced, problem] };
  }
}
