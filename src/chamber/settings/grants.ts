import { join } from "node:path";
import * as v from "valibot";
import type { ToolGrant } from "../../core/settings.ts";
import { readOwnFile } from "../../system/files.ts";
import { randomId } from "../../system/random-id.ts";
import { removeFile, replaceFile } from "../../system/safe-write.ts";
import { ensureHome, homeOf, listHomes } from "../home.ts";
import { chamberPaths, type Paths } from "../paths.ts";
import { parseJson } from "../schema.ts";
import type { Config } from "./config.ts";

const GRANTS_FILE = "grants.json";

const GrantsSchema = v.object({
  dir: v.string(),
  mark: v.string(),
  grants: v.array(v.object({ id: v.string(), rule: v.string(), once_for: v.nullable(v.string()) })),
});
export type GrantsFile = v.InferOutput<typeof GrantsSchema>;

export function withGrants(config: Config, paths: Paths): Config {
  return { ...config, settings: { ...config.settings, grants: readGrants(paths) } };
}

/** Only those that were given to this very chamber, and not to an earlier one at its path. */
export function readGrants(paths: Paths): ToolGrant[] {
  const kept = readGrantsFile(homeOf(paths));
  if (!kept || kept.mark !== readMark(paths)) return [];
  return kept.grants.map(({ id, rule, once_for }) => ({ id, rule, onceFor: once_for }));
}

/** The grants that a moved chamber left at its old path, and has yet to take over. A copy has none. */
export function findLeftGrants(paths: Paths): { home: string; left: GrantsFile } | null {
  const mark = readMark(paths);
  if (mark === null || readGrantsFile(homeOf(paths))?.mark === mark) return null;
  for (const home of listHomes()) {
    const left = readGrantsFile(home);
    if (left?.mark === mark && readMark(chamberPaths(left.dir)) !== mark) return { home, left };
  }
  return null;
}

/** A file that can't be read grants nothing, and the agent's next denied call asks again. */
function readGrantsFile(home: string): GrantsFile | null {
  try {
    const text = readOwnFile(join(home, GRANTS_FILE));
    return text === null ? null : parseJson(GrantsSchema, text);
  } catch {
    return null;
  }
}

/** A random word that goes where the folder goes. Neither a path nor an inode would do, since both are used again. */
function markPath({ hidden }: Paths): string {
  return join(hidden, "grants.mark");
}

function readMark(paths: Paths): string | null {
  try {
    return readOwnFile(markPath(paths))?.trim() || null;
  } catch {
    return null;
  }
}

export function keepGrants(paths: Paths, grants: ToolGrant[]): void {
  const found = readMark(paths);
  const mark = found ?? randomId();
  if (found === null) replaceFile(markPath(paths), `${mark}\n`, 0o600);
  write(paths, { mark, grants: grants.map(({ id, rule, onceFor }) => ({ id, rule, once_for: onceFor })) });
}

/** Takes over the grants that a moved chamber left at its old path. A copy gets none. Returns whether there were any. */
export function fetchGrants(paths: Paths): boolean {
  const found = findLeftGrants(paths);
  if (!found) return false;
  write(paths, found.left);
  // Or a grant that is revoked here would be back when the folder is.
  removeFile(join(found.home, GRANTS_FILE));
  return true;
}

function write(paths: Paths, { mark, grants }: Omit<GrantsFile, "dir">): void {
  const file: GrantsFile = { dir: paths.dir, mark, grants };
  replaceFile(join(ensureHome(paths), GRANTS_FILE), `${JSON.stringify(file, null, 2)}\n`, 0o600);
}
