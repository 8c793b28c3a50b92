import { chmodSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { listHomes } from "../../chamber/home.ts";
import { missingHooks } from "../../chamber/hooks.ts";
import { newPostmark, postLetter } from "../../chamber/mail/write.ts";
import type { Paths } from "../../chamber/paths.ts";
import { type Config, parseConfig } from "../../chamber/settings/config.ts";
import { readGrants, withGrants } from "../../chamber/settings/grants.ts";
import { keepSources, readApprovals, readKept, storedOverrides } from "../../chamber/settings/kept.ts";
import { secretsInSettings } from "../../chamber/settings/secrets.ts";
import {
  describeChanges,
  ENV_FILE,
  keepStopTime,
  type LoopEdit,
  readSources,
  type Sources,
} from "../../chamber/settings/sources.ts";
import { forgetDoubts, refuseUnseen } from "../../chamber/settings/unseen.ts";
import { CryoError } from "../../core/errors.ts";
import { hasSandbox } from "../../core/sandbox.ts";
import type { Overrides } from "../../core/state/state.ts";
import { markedIn } from "../../core/state/state.ts";
import { escapeLine } from "../../core/text.ts";
import { readOwnFile, statOf, throughLink, unless } from "../../system/files.ts";
import { removeFile, replaceFile } from "../../system/safe-write.ts";
import type { Chamber } from "../chamber.ts";
import type { Host } from "../host.ts";
import { preflight } from "./preflight.ts";

export interface Loaded {
  changes: string[];
  warnings: string[];
}

/** What `cryo start` was given. Only that command passes any, and only it reads `CRYO_PERMISSIONS` afresh. */
export type StartFlags = Partial<Overrides> | null;

/** A person's word that the folder's settings are to be used. If anything is wrong, the old ones stay. Overrides that aren't given stay too. */
export function loadSettings(host: Host, overrides: StartFlags = null, edit?: LoopEdit): Loaded {
  const { chamber } = host;
  const earlier = readableKept(chamber);
  const config = readFolderConfig(chamber, earlier, overrides, edit);
  const warnings = [...config.warnings, ...preflight(chamber.paths, config, process.env, edit?.text === null)];
  refuseUnseen(chamber.paths, earlier, config.sources, host.mask);
  const changes = earlier ? describeChanges(earlier, config.sources) : [];
  config.sources.replaced = replacedSecrets(chamber, config);
  if (edit) applyEdit(chamber, edit);
  keepSources(chamber.paths, config.sources);
  forgetDoubts(chamber.paths, hasSandbox(config.settings));
  makePrivate(join(chamber.paths.dir, ENV_FILE));
  chamber.config = config;
  chamber.ledgers.match(config);
  if (statOf(chamber.paths.timer)) host.dispatch({ type: "settings.loaded", overrides: config.sources.overrides });
  if (!earlier) warnings.push(...tellLeftBehind(chamber));
  return { changes: changes.map(host.mask), warnings };
}

/** What runs goes on with the keys that it was started with, so those must stay masked. */
function replacedSecrets(chamber: Chamber, fresh: Config): string[] | undefined {
  const { config, paths } = chamber;
  const current = secretsInSettings(fresh, process.env);
  const earlier = new Set([...(config.sources.replaced ?? []), ...secretsInSettings(config, process.env)]);
  const replaced = [...earlier].filter((secret) => !current.includes(secret));
  if (replaced.length === 0 || !statOf(paths.timer)) return undefined;
  return markedIn(chamber.state, "with jobs").length > 0 ? replaced : undefined;
}

/** What a load would take into use. Changes nothing. */
export function readFolderConfig(
  chamber: Chamber,
  earlier: Sources | null,
  flags: StartFlags = null,
  edit?: LoopEdit,
): Config {
  const sources = readSources(
    chamber.paths,
    { ...(earlier?.overrides ?? storedOverrides(chamber.paths)), ...flags },
    Date.now(),
    (earlier ?? readableKept(chamber))?.files,
    edit,
  );
  if (earlier && !flags) sources.permissions = earlier.permissions;
  const config = parseConfig(earlier ? keepStopTime(earlier, sources) : sources, readApprovals(chamber.paths));
  return withGrants(config, chamber.paths);
}

/** A damaged copy is as good as none, since a load replaces it. One from a newer cryo is still refused. */
export function readableKept({ paths }: Chamber): Sources | null {
  try {
    return readKept(paths);
  } catch (error) {
    if (error instanceof CryoError && error.code === "bad_settings") return null;
    throw error;
  }
}

/** `echo KEY=… >> .cryo/env` makes a file that anyone may read. One that is mounted or another user's stays as it is. */
function makePrivate(path: string): void {
  const stats = statOf(path);
  if (stats?.isFile() && stats.mode & 0o077) unless(["EPERM", "EROFS"], () => chmodSync(path, stats.mode & 0o700));
}

function applyEdit(chamber: Chamber, { file, text }: LoopEdit): void {
  const { dir, loops } = chamber.paths;
  // Read now, so that a damaged state refuses the edit before it is made.
  void chamber.state;
  if (text === null) {
    removeFile(join(dir, file));
  } else {
    mkdirSync(loops, { recursive: true });
    replaceFile(throughLink(join(dir, file)), text);
  }
}

/**
 * For the first load in a folder. Grants, hooks and checkpoints are kept outside it, so a chamber from another machine,
 * or a copy, comes without them. Posts what is missing, and returns it a line each.
 */
export function tellLeftBehind(chamber: Chamber): string[] {
  const { paths, zone } = chamber;
  const allowed = statOf(paths.timer) ? chamber.state.tools.requests.filter(({ status }) => status === "allowed") : [];
  const granted = readGrants(paths).map(({ rule }) => rule);
  const rules = allowed.flatMap(({ rule }) => (granted.includes(rule) ? [] : escapeLine(rule)));
  const hooks = missingHooks(paths);
  const lines = [
    rules.length > 0 &&
      `These grants did not come along with the folder: ${rules.join(", ")}. The agent must ask for them again.`,
    hooks.length > 0 &&
      `These hooks did not come along with the folder, so their senders get 404: ${hooks.join(", ")}. Add each again with \`cryo hook add\`.`,
    lacksCheckpoints(paths) &&
      "The checkpoints did not come along with the folder, so earlier sessions can't be undone.",
  ].filter((line) => line !== false);
  if (lines.length === 0) return lines;
  const letter = { from: "cryo", subject: "Left behind", body: lines.join("\n\n"), fields: {} };
  postLetter(paths, paths.outbox, letter, newPostmark(Date.now()), zone);
  return lines;
}

function lacksCheckpoints({ hidden }: Paths): boolean {
  const path = join(hidden, "checkpoints.id");
  const id = statOf(path)?.isFile() ? readOwnFile(path)?.trim() : null;
  return !!id && !listHomes().some((home) => statOf(join(home, "checkpoints", id)));
}
