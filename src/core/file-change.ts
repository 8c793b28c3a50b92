import { escapeLine } from "./text.ts";

const MAX_NAMED = 20;
/** SQLite's and DuckDB's. A log beside any other state of its database corrupts it. */
const SIDES = ["-wal", "-shm", "-journal", ".wal"];

/** Why an undo leaves a file unless it is asked. */
export type Held = "yours" | "git" | "chamber" | "only_copy" | "database";

/** What became of one file. A rename is a removal and an addition. */
export interface FileChange {
  /** From the chamber's folder, or from the top of the worktree. */
  path: string;
  change: "added" | "changed" | "removed";
  held?: Held;
}

const TITLES: Record<Held, string> = {
  yours: "May be yours, since the session's tool calls don't account for it",
  git: "Came from git, by a pull, merge or checkout",
  chamber: "Belongs to another chamber",
  only_copy: "May be the only copy of something that is gone",
  database: "A database that was open, so stop its program first",
};

/** The files that an undo leaves unless it is asked, under the reason for each. */
export function heldGroups(changes: FileChange[]): { title: string; changes: FileChange[] }[] {
  return Object.entries(TITLES)
    .map(([why, title]) => ({ title, changes: changes.filter(({ held }) => held === why) }))
    .filter((group) => group.changes.length > 0);
}

/** A sentence for each kind of file that an undo does not simply reverse. */
export function remarksOn(changes: FileChange[], unrestorable: FileChange[]): string[] {
  const lost = unrestorable.map(({ path, change }) => `${path} (${change})`);
  return [
    ...heldGroups(changes).map((group) => `${group.title}: ${named(group.changes.map(({ path }) => path))}.`),
    ...(lost.length > 0 ? [`Can't be restored, since checkpoints leave it out: ${named(lost)}.`] : []),
  ];
}

/** The file that this one is a side file of, or else itself. */
export function databaseOf(path: string): string {
  const side = SIDES.find((suffix) => path.endsWith(suffix));
  return side && /[^/]$/.test(path.slice(0, -side.length)) ? path.slice(0, -side.length) : path;
}

/** The database first. */
export function filesOf(database: string): string[] {
  return [database, ...SIDES.map((suffix) => database + suffix)];
}

/** The paths that an undo is to take, once a person has ticked or unticked one. */
export function toggled(taken: FileChange[], path: string): string[] {
  const others = taken.map((change) => change.path).filter((other) => databaseOf(other) !== databaseOf(path));
  return others.length < taken.length ? others : [...others, path];
}

export function named(paths: string[]): string {
  const more = paths.length > MAX_NAMED ? `, and ${paths.length - MAX_NAMED} more` : "";
  return paths.slice(0, MAX_NAMED).map(escapeLine).join(", ") + more;
}

/** A unified diff's part for each file. A file whose name git had to quote is left out. */
export function diffsByFile(diff: string): Map<string, string> {
  const parts = new Map<string, string>();
  for (const part of diff.split(/(?<=\n)(?=diff --git )/)) {
    const path = /^diff --git a\/(.+) b\/\1\n/.exec(part)?.[1];
    // A change of permissions may come as a part of its own.
    if (path) parts.set(path, (parts.get(path) ?? "") + part);
  }
  return parts;
}
