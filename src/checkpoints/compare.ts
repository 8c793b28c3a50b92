import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { FileChange, Held } from "../core/file-change.ts";
import { gitFields, gitLine, inputOf, isWithin, type Name, type Repository, runGit, shown } from "./git.ts";
import { IGNORED } from "./scan.ts";
import type { Modes, Snapshot } from "./snapshot.ts";

/** A file as it is stored. A link has no `mode`, and its blob is where it leads. */
export interface StoredFile {
  blob: string;
  mode: number | null;
}

/** What becomes of one file. Null is no file. */
export interface Step {
  name: Name;
  from: StoredFile | null;
  to: StoredFile | null;
}

export function isSame(a: StoredFile | null, b: StoredFile | null): boolean {
  return a?.blob === b?.blob && a?.mode === b?.mode;
}

export function changeOf({ name, from, to }: Step, held?: Held): FileChange {
  const change = from === null ? "added" : to === null ? "removed" : "changed";
  return { path: shown(name), change, ...(held && { held }) };
}

export function reversed({ name, from, to }: Step): Step {
  return { name, from: to, to: from };
}

export async function readModes(repository: Repository, { modes }: Snapshot): Promise<Map<Name, number>> {
  return new Map(JSON.parse(await gitLine(repository, ["cat-file", "blob", modes])) as Modes);
}

/** The id of every file and folder in it. */
export async function readTree(repository: Repository, { tree }: Snapshot): Promise<Map<Name, string>> {
  const lines = await gitFields(repository, ["ls-tree", "-r", "-t", "-z", tree]);
  return new Map(lines.map((line) => [line.slice(line.indexOf("\t") + 1), line.split(/[ \t]/, 3)[2] ?? ""]));
}

export async function stepsBetween(repository: Repository, before: Snapshot, after: Snapshot): Promise<Step[]> {
  if (before.tree === after.tree && before.modes === after.modes) return [];
  const [fields, oldModes, newModes] = await Promise.all([
    gitFields(repository, ["diff-tree", "-r", "-z", "--no-renames", before.tree, after.tree]),
    readModes(repository, before),
    readModes(repository, after),
  ]);
  const steps = new Map<Name, Step>();
  const add = (name: Name, [oldKind, newKind, oldBlob, newBlob]: (string | undefined)[]): void => {
    const from = entryOf(oldKind, oldBlob, oldModes.get(name));
    steps.set(name, { name, from, to: entryOf(newKind, newBlob, newModes.get(name)) });
  };
  for (let at = 0; at < fields.length; at += 2) add(fields[at + 1] as Name, fields[at]?.slice(1).split(" ") ?? []);
  const isOnlyMode = (name: Name): boolean => !steps.has(name) && oldModes.get(name) !== newModes.get(name);
  if ([...oldModes.keys(), ...newModes.keys()].some((name) => !name.endsWith("/") && isOnlyMode(name))) {
    for (const line of await gitFields(repository, ["ls-tree", "-r", "-z", after.tree])) {
      const [, kind, blob, name = ""] = /^(\d+) \w+ (\w+)\t(.*)$/s.exec(line) ?? [];
      if (isOnlyMode(name)) add(name, [kind, kind, blob, blob]);
    }
  }
  return [...steps.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}

/**
 * Takes out of each snapshot what the other one left out. A file that was ignored or too large before the session
 * would otherwise pass for one that the session added, and an undo would delete it.
 */
export async function makeComparable(
  repository: Repository,
  before: Snapshot,
  after: Snapshot,
  always: Name[],
): Promise<{ before: Snapshot; after: Snapshot; steps: Step[] }> {
  const all = await stepsBetween(repository, before, after);
  const kept = new Set(always);
  const unseenIn = ({ leftOut }: Snapshot, side: "from" | "to"): Name[] => {
    const names = new Set(leftOut.map(([name]) => name));
    // A file that is always in is seen even inside an ignored folder.
    const firm = new Set(leftOut.flatMap(([name, why]) => (why === IGNORED ? [] : name)));
    return all.flatMap((step) =>
      step[side] === null && isWithin(step.name, isWithin(step.name, kept) ? firm : names) ? step.name : [],
    );
  };
  const [notAdded, notRemoved] = [unseenIn(before, "from"), unseenIn(after, "to")];
  const unseen = new Set([...notAdded, ...notRemoved]);
  return {
    before: await without(repository, before, notRemoved),
    after: await without(repository, after, notAdded),
    steps: all.filter(({ name }) => !unseen.has(name)),
  };
}

async function without(repository: Repository, snapshot: Snapshot, names: Name[]): Promise<Snapshot> {
  if (names.length === 0) return snapshot;
  const index = join(repository.gitDir, "index.scratch");
  await rm(`${index}.lock`, { force: true });
  await runGit(repository, ["read-tree", snapshot.tree], { index });
  await runGit(repository, ["update-index", "--force-remove", "-z", "--stdin"], { index, input: inputOf(names) });
  const tree = await gitLine(repository, ["write-tree"], { index });
  await rm(index);
  return { ...snapshot, tree };
}

function entryOf(kind: string | undefined, blob: string | undefined, mode: number | undefined): StoredFile | null {
  if (!kind || !blob || kind === "000000") return null;
  return { blob, mode: kind === "120000" ? null : (mode ?? Number.parseInt(kind, 8) & 0o777) };
}
