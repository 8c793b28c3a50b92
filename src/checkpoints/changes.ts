import { resolve } from "node:path";
import type { Paths } from "../chamber/paths.ts";
import { CryoError, messageOf } from "../core/errors.ts";
import { type FileChange, named } from "../core/file-change.ts";
import { heldIn } from "./authorship.ts";
import { branchPatch, changesBetween, tipOf } from "./branch.ts";
import { changeOf, type Step, stepsBetween } from "./compare.ts";
import { partlyLeftOut } from "./databases.ts";
import { type Repository, shown } from "./git.ts";
import { patchOf } from "./patch.ts";
import {
  type BranchRecord,
  type CheckpointRecord,
  type EndedRecord,
  hasEnded,
  type Journal,
  readJournal,
  readRecord,
} from "./records.ts";
import { IGNORED } from "./scan.ts";
import { findStore } from "./store.ts";
import { branchLeft } from "./users-repository.ts";

const MAX_LEFT_OUT = 100;

export interface Difference {
  changes: FileChange[];
  diff: string;
  leftOut: string[];
  unrestorable: FileChange[];
  branch: string | null;
  /** Why there is no diff or no undo. Null when it can be undone. */
  reason: string | null;
}

type Form = "patch" | "stat" | "names";

/** The files that a session changed, or null if that is not known. */
export async function sessionChanges(paths: Paths, number: number): Promise<FileChange[] | null> {
  try {
    const store = await findStore(paths);
    const record = store && (await readRecord(store, number));
    return store && record?.after ? (await describe(store, number, record, "names")).changes : null;
  } catch {
    return null;
  }
}

export async function undoneSessions(paths: Paths): Promise<number[]> {
  try {
    const store = await findStore(paths);
    return store ? (await readJournal(store)).undone.map(({ session }) => session) : [];
  } catch {
    // The rest of a session's record is worth showing without its checkpoints.
    return [];
  }
}

/** With `only`, it has just those files and folders. */
export async function sessionDifference(
  paths: Paths,
  number: number,
  form: Form,
  only: string[] = [],
): Promise<Difference> {
  const store = await findStore(paths);
  const record = store && (await readRecord(store, number));
  return store && record ? describe(store, number, record, form, only) : nothing(whyNone(number, null));
}

export function whyNone(number: number, record: CheckpointRecord | null): string {
  if (record?.problem) return `Session ${number} has no checkpoint: ${record.problem}.`;
  if (record) return `Session ${number} has no checkpoint of its end.`;
  return `Session ${number} has no checkpoint. Either \`checkpoints\` was off (the default for a custom agent), none could be taken, it is no longer kept, or this chamber is a copy.`;
}

export function inWorktree(number: number, { branch }: BranchRecord): string {
  return `Session ${number} ran in a worktree, so it has no undo. Its work is on the branch ${branch}.`;
}

/** Why the session can't be undone or redone as things stand, if there is a reason. */
export async function whyNotNow(
  store: Repository,
  number: number,
  record: EndedRecord,
  journal: Journal | null,
): Promise<string | null> {
  if (journal?.undone.some(({ session, isPartial }) => session === number && !isPartial))
    return `Session ${number} has been undone. \`cryo undo ${number} --redo\` takes that back.`;
  const branch = await branchLeft(store, record.endHead ?? (record.movedHead ? "" : record.head));
  return branch && `Session ${number} worked on the branch ${branch}, which is not checked out. Switch to it first.`;
}

/** What changed during the session, and no undo brings back. */
export function unrestorableIn(record: EndedRecord, steps: Step[]): FileChange[] {
  const isPart = partlyLeftOut(record);
  const stored = new Set(steps.map(({ name }) => shown(name)));
  return [
    ...(record.unstored ?? []).filter(({ path, change }) => change !== "added" && !stored.has(path)),
    ...steps.flatMap((step) => (isPart(step.name) ? changeOf(step) : [])),
  ];
}

/** Refuses a path under which nothing changed, as it may be mistyped. */
function within<Item>(number: number, items: Item[], pathOf: (item: Item) => string, only: string[]): Item[] {
  const isIn = (item: Item, path: string): boolean => path === "." || `${pathOf(item)}/`.startsWith(`${path}/`);
  const stray = only.find((path) => !items.some((item) => isIn(item, path)));
  if (stray !== undefined)
    throw new CryoError(
      "not_found",
      `Session ${number} did not change ${named([stray])}. \`cryo diff ${number} --stat\` names the files.`,
    );
  return only.length === 0 ? items : items.filter((item) => only.some((path) => isIn(item, path)));
}

async function describe(
  store: Repository,
  number: number,
  record: CheckpointRecord,
  form: Form,
  only: string[] = [],
): Promise<Difference> {
  if (record.kind === "branch" && record.after)
    return describeBranch(resolve(store.dir, record.repo ?? ""), number, record, form, only);
  if (!hasEnded(record)) return nothing(whyNone(number, record));
  const { before, after } = record;
  const steps = await stepsBetween(store, before, after);
  const held = await heldIn(store, number, record, steps);
  const asked = within(number, steps, ({ name }) => shown(name), only);
  return {
    changes: asked.map((step) => changeOf(step, held.get(step.name))),
    diff:
      form === "names" ? "" : await patchOf(store, [before.tree, after.tree], asked, { stat: form === "stat", only }),
    leftOut: shortened(
      [...new Map([...before.leftOut, ...after.leftOut])].map(([name, why]) => `${shown(name)} (${why})`),
    ),
    unrestorable: unrestorableIn(record, steps),
    branch: null,
    reason:
      steps.length === 0 ? noChanges(number, record) : await whyNotNow(store, number, record, await readJournal(store)),
  };
}

export function noChanges(number: number, { unstored = [] }: EndedRecord): string {
  if (unstored.length === 0) return `Session ${number} changed no files.`;
  return `Session ${number} changed only what checkpoints leave out: ${named(unstored.map(({ path }) => path))}.`;
}

async function describeBranch(
  dir: string,
  number: number,
  record: BranchRecord,
  form: Form,
  only: string[],
): Promise<Difference> {
  const { branch, base, uncommitted = [] } = record;
  try {
    const tip = await tipOf(dir, record);
    const changes = await changesBetween(dir, base, tip);
    const committed = new Set(changes.map(({ path }) => path));
    return {
      changes: within(number, changes, ({ path }) => path, only),
      diff: form === "names" ? "" : await branchPatch(dir, base, tip, { stat: form === "stat", only }),
      leftOut: shortened(uncommitted.flatMap((path) => (committed.has(path) ? [] : `${path} (not committed)`))),
      unrestorable: [],
      branch,
      reason: inWorktree(number, record),
    };
  } catch (error) {
    if (error instanceof CryoError && error.code === "not_found") throw error;
    return { ...nothing(`The commits of ${branch} can't be read: ${messageOf(error)}`), branch };
  }
}

function nothing(reason: string): Difference {
  return { changes: [], diff: "", leftOut: [], unrestorable: [], branch: null, reason };
}

/** Ignored files come last, since they are the many and surprise nobody. */
function shortened(lines: string[]): string[] {
  const rank = (line: string): number => Number(line.endsWith(`(${IGNORED})`));
  const kept = lines.sort((a, b) => rank(a) - rank(b)).slice(0, MAX_LEFT_OUT);
  return lines.length > kept.length ? [...kept, `and ${lines.length - kept.length} more`] : kept;
}
