import { existsSync } from "node:fs";
import { isAbsolute, join, resolve } from "node:path";
import * as v from "valibot";
import { CryoError, messageOf } from "../../core/errors.ts";
import type { Shared } from "../../core/shared.ts";
import { readOwnFile } from "../../system/files.ts";
import { expandHome, xdgFolder } from "../../system/folders.ts";
import { replaceFile } from "../../system/safe-write.ts";
import { amount, duration, readBy, wholeNumber } from "../schema.ts";
import type { Remarks } from "../settings/remarks.ts";
import { type SettingsFile, SettingsSchema } from "../settings/schema.ts";
import { readSettingsText } from "../settings/sources.ts";
import { checkTable, parseTable } from "../settings/toml.ts";
import { setting, share } from "../settings/values.ts";
import { cachedByStamp, ensureSharedFolder, sharedFolder } from "./folder.ts";

const LAST_GOOD = "config.last-good.toml";
const LIMIT_KEY = /(?:cost|quota|parallel)[\w-]*/gi;

const LIMITS = {
  cost_per_day: setting(amount, {
    default: 0,
    about: "The cost in USD of all chambers together, in one of the machine's days. A chamber's own limits hold too.",
  }),
  cost_per_month: setting(amount, { default: 0, about: "The same for a month." }),
  quota_share: setting(share, { default: 0, about: "As in a chamber. Where both set it, the smaller share holds." }),
  parallel_sessions: setting(wholeNumber(0, 1000), {
    default: 0,
    about: "How many agents may run at once, up to 1,000. Shell commands and checks don't count.",
  }),
};

/** A relative path would depend on where the web server was started. */
const wholePath = readBy('a folder that begins with / or ~/, such as "~/jobs"', (input) => {
  const path = typeof input === "string" && !input.includes("\0") ? expandHome(input.trim()) : "";
  return isAbsolute(path) ? resolve(path) : null;
});

export const SharedSchema = v.object({
  limits: v.optional(v.object(LIMITS, "a [limits] table"), {}),
  notify: setting(SettingsSchema.entries.notify.wrapped, {
    about:
      "A [`[notify]`](#notifications) table, for chambers that have none. Each chamber fills in `${NAME}` from its own keys.",
  }),
  idle_exit: setting(duration(), { default: 0, about: "As in a chamber, for those that don't set it." }),
  chambers_folder: setting(wholePath, {
    about:
      "Where the page for all chambers [makes new jobs](../web.md#the-page-for-all). Without it, the page makes none.",
    example: '"~/jobs"',
  }),
});

export interface SharedConfig {
  limits: Shared["limits"];
  idleExitMs: number;
  chambersFolder: string | null;
  notify: SettingsFile["notify"] | undefined;
  /** What is wrong with the file. After a mistake, the rest is from the last version that had none. */
  problems: string[];
  /** Set when the mistake may be in a limit that the last good version lacks. */
  unreadable: string | null;
  /** The file's text, if it is sound. */
  text: string | null;
}

export function sharedConfigPath(): string {
  return join(xdgFolder("XDG_CONFIG_HOME", ".config"), "cryo", "config.toml");
}

const read = cachedByStamp((path): SharedConfig => {
  let text: string | null = null;
  try {
    text = existsSync(path) ? readSettingsText(path) : "";
    return parseShared(path, text);
  } catch (error) {
    const problem = error instanceof CryoError ? error.message : `${path} can't be read: ${messageOf(error)}`;
    const lastGood = readOwnFile(sharedFolder(LAST_GOOD));
    const meant = limitKeysIn(text ?? "");
    const standsIn = Boolean(lastGood) && meant.every((key) => limitKeysIn(lastGood ?? "").includes(key));
    const problems = [
      `${problem} Until it is mended, ${standsIn ? "its last good version holds" : "no agent starts"}.`,
    ];
    return { ...parseShared(path, lastGood ?? "", true), problems, unreadable: standsIn ? null : problem, text: null };
  }
});

/** It lies outside every chamber, so no agent can change it, and it needs no `cryo reload`. */
export function readSharedConfig(): SharedConfig {
  return read(sharedConfigPath());
}

/** So that a slip in the file lifts no limit, even for a daemon that starts afterwards. */
export function keepLastGood({ text }: SharedConfig): void {
  if (text === null || text === (readOwnFile(sharedFolder(LAST_GOOD)) ?? "")) return;
  replaceFile(join(ensureSharedFolder(), LAST_GOOD), text, 0o600);
}

/** Goes by the words alone, since the text may not parse. */
function limitKeysIn(text: string): string[] {
  return text.replace(/#.*/g, "").match(LIMIT_KEY) ?? [];
}

function parseShared(path: string, text: string, isLastGood: boolean = false): SharedConfig {
  const remarks: Remarks = { warnings: [], misplaced: [], unknown: [] };
  const { chambers_folder, idle_exit, limits, notify } = checkTable(
    path,
    parseTable(path, text),
    SharedSchema,
    remarks,
  );
  // A limit that is misspelt or in the wrong table was meant to hold.
  const lost = remarks.unknown.find(({ key }) => /limit|cost|quota|parallel/i.test(key));
  if (lost && !isLastGood) throw new CryoError("bad_settings", lost.refusal);
  return {
    limits: {
      costPerDay: limits.cost_per_day,
      costPerMonth: limits.cost_per_month,
      quotaShare: limits.quota_share,
      parallelSessions: limits.parallel_sessions,
    },
    idleExitMs: idle_exit,
    chambersFolder: chambers_folder ?? null,
    notify,
    problems: remarks.warnings,
    unreadable: null,
    text,
  };
}
