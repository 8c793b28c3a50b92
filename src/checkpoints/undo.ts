import { createHash } from "node:crypto";
import type { Paths } from "../chamber/paths.ts";
import { CryoError, messageOf } from "../core/errors.ts";
import { databaseOf, type FileChange, filesOf, type Held, named } from "../core/file-change.ts";
import { applySteps, removeStagedSteps } from "./apply.ts";
import { heldIn } from "./authorship.ts";
import { inWorktree, noChanges, unrestorableIn, whyNone, whyNotNow } from "./changes.ts";
import { type Choice, choose, riskySteps } from "./choice.ts";
import { changeOf, readModes, reversed, type Step, stepsBetween } from "./compare.ts";
import { partlyLeftOut, tornDatabases } from "./databases.ts";
import { syncFolder } from "./disk.ts";
import { type Name, nameOf, type Repository, shown } from "./git.ts";
import { type Plan, planSteps } from "./plan.ts";
import {
  type EndedRecord,
  hasEnded,
  type Journal,
  type Operation,
  readJournal,
  readRecord,
  recordedSessions,
  writeJournal,
} from "./records.ts";
import { findStore, inTurn } from "./store.ts";

/** How many of the latest sessions are searched for the cause of a conflict. */
const LOOK_BACK = 100;

/** A redo with no `number` takes back the latest undo. */
export interface UndoRequest extends Choice {
  number: number | null;
  redo: boolean;
  /** The `plan` of the preview that the person saw. If the undo would now do anything else, it is refused. */
  plan?: string | null;
  /** What was remembered since is kept, and is no conflict. */
  memoryFile?: string;
}

export interface Undone {
  session: number;
  isRedo: boolean;
  changes: FileChange[];
  /** What it would do to the files that it leaves unless it is asked. */
  held: FileChange[];
  conflicts: string[];
  /** The later sessions that changed those files, the latest first. */
  conflictingSessions: number[];
  unrestorable: FileChange[];
  /** Stands for the session, the direction and the changes. */
  plan: string;
  movedHead: boolean;
  /** The session's end was recorded only by a later daemon. */
  isLate: boolean;
}

/** All that is left to undo of a session, or to redo of its latest undo. */
interface Wanted {
  store: Repository;
  journal: Journal;
  record: EndedRecord;
  operation: Operation;
  held: Map<Name, Held>;
  unrestorable: FileChange[];
}

/** What `undo` would do. */
export async function previewUndo(paths: Paths, request: UndoRequest): Promise<Undone> {
  return (await prepare(await resolve(paths, request), request, "merge")).result;
}

/** Changes every file that it means to or, if it throws, none. For the chamber's owner, while no session runs. */
export function undo(paths: Paths, request: UndoRequest): Promise<Undone> {
  return inTurn(paths, async () => {
    const wanted = await resolve(paths, request);
    const { store, journal } = wanted;
    if (journal.pending)
      throw new CryoError("not_allowed", "An earlier undo was cut short, and must be finished first.");
    const { operation, result } = await prepare(wanted, request, "merge-and-store");
    if (result.conflicts.length > 0 && !request.skipConflicts) throw new CryoError("not_allowed", conflictText(result));
    if (request.plan && request.plan !== result.plan)
      throw new CryoError(
        "not_allowed",
        "Nothing was changed, because the list that you saw is out of date. Look again.",
      );
    // One that changes nothing must not stand in the way of a later one that would.
    if (operation.steps.length === 0 && !operation.isRedo) return result;
    await writeJournal(store, { ...journal, pending: operation });
    await syncFolder(store.gitDir);
    try {
      await applySteps(store, operation);
    } catch (error) {
      await takeBack(store, journal, operation, error);
    }
    await writeJournal(store, finished(journal, operation));
    return result;
  });
}

/** Finishes an undo that was cut short, if there is one. A file that was edited since is left, and named as a conflict. */
export function recoverUndo(paths: Paths): Promise<Undone | null> {
  return inTurn(paths, async () => {
    const store = await findStore(paths);
    const journal = store && (await readJournal(store));
    if (!store || !journal?.pending) return null;
    const { pending } = journal;
    await removeStagedSteps(store.dir, pending.steps);
    const rest = await planSteps(store, pending.steps, "conflict");
    await applySteps(store, { ...pending, steps: rest.steps });
    await writeJournal(store, finished(journal, pending));
    const left = new Set(rest.conflicts);
    return describe(store, pending, { ...rest, steps: pending.steps.filter(({ name }) => !left.has(name)) });
  });
}

export function isAskedFor({ session, isRedo }: Pick<Operation, "session" | "isRedo">, request: UndoRequest): boolean {
  return isRedo === request.redo && (session === request.number || (isRedo && request.number === null));
}

export function conflictText({ conflicts, conflictingSessions: sessions }: Undone): string {
  const later = `${sessions.length === 1 ? "session" : "sessions"} ${named(sessions.map(String))}`;
  const mend = sessions.length > 0 ? `Undo ${later} first` : "Take those edits out";
  return `Nothing was changed, because later edits conflict in: ${named(conflicts)}. ${mend}, or leave those files as they are with \`--skip-conflicts\`.`;
}

async function resolve(paths: Paths, { number, redo }: UndoRequest): Promise<Wanted> {
  const store = await findStore(paths);
  const journal = store ? await readJournal(store) : { undone: [], pending: null };
  // One that was cut short is finished first, so a preview counts it as done, unless it is the one asked for.
  const { pending } = journal;
  const settled = pending && !isAskedFor(pending, { number, redo }) ? finished(journal, pending) : journal;
  const undone = settled.undone.filter(({ session }) => number === null || session === number);
  const latest = undone.at(-1);
  if (redo && (!store || !latest))
    throw new CryoError("not_found", `There is no undo${number === null ? "" : ` of session ${number}`} to take back.`);
  const session = (redo ? latest?.session : number) ?? null;
  if (session === null) throw new CryoError("bad_request", "Say which session to undo. `cryo history` lists them.");
  const record = store && (await readRecord(store, session));
  if (record?.kind === "branch") throw new CryoError("not_allowed", inWorktree(session, record));
  if (!store || !hasEnded(record)) throw new CryoError("not_found", whyNone(session, record));
  const refusal = await whyNotNow(store, session, record, redo ? null : settled);
  if (refusal) throw new CryoError("not_allowed", refusal);

  const modes = await readModes(store, redo ? record.after : record.before);
  const folders = [...modes].filter(([name]) => name.endsWith("/"));
  const reversing = (steps: Step[]): Omit<Wanted, "held" | "unrestorable"> => {
    const operation = { session, isRedo: redo, steps: steps.map(reversed), folders, sinceAt: record.startedAt };
    return { store, journal, record, operation };
  };
  if (redo) return { ...reversing(latest?.steps ?? []), held: new Map(), unrestorable: [] };
  const steps = await stepsBetween(store, record.before, record.after);
  if (steps.length === 0) throw new CryoError("not_allowed", noChanges(session, record));
  const done = new Set(undone.flatMap((operation) => operation.steps.map(({ name }) => name)));
  const isPart = partlyLeftOut(record);
  return {
    ...reversing(steps.filter(({ name }) => !done.has(name) && !isPart(name))),
    held: await heldIn(store, session, record, steps),
    unrestorable: unrestorableIn(record, steps),
  };
}

/** Narrows what is wanted to what the person chose, and fits that to the files as they are now. */
async function prepare(
  wanted: Wanted,
  request: UndoRequest,
  laterEdits: "merge" | "merge-and-store",
): Promise<{ operation: Operation; result: Undone }> {
  const { store, record, operation: whole } = wanted;
  const { steps, held, asked } = choose(whole.steps, wanted.held, request);
  const conflicts = new Set(await tornDatabases(store, record, steps));
  const list = request.memoryFile && nameOf(request.memoryFile);
  const isTaken = ({ name }: Step): boolean => !conflicts.has(name) && !held.has(name);
  const all = new Set(steps.map(({ name }) => name));
  const withSides = (names: Name[]): Name[] =>
    names.flatMap((name) => filesOf(databaseOf(name))).filter((name) => all.has(name));
  let plan: Plan;
  // A file that stays may be in the way of another, whose staying away puts a third at risk.
  for (;;) {
    plan = await planSteps(store, steps.filter(isTaken), laterEdits, list);
    for (const name of withSides(plan.conflicts)) conflicts.add(name);
    if (conflicts.size > 0 && !request.skipConflicts) break;
    const taken = new Set(steps.filter(isTaken));
    // What git took away is safe in git.
    const untaken = whole.steps.filter((step) => !taken.has(step) && wanted.held.get(step.name) !== "git");
    const changing = new Set(plan.steps.map(({ name }) => name));
    const doing = [...taken].filter(({ name }) => changing.has(name));
    const risky = (await riskySteps(store, doing, untaken)).filter((name) => !asked.has(name));
    for (const name of withSides(risky)) held.set(name, "only_copy");
    if (risky.length + plan.conflicts.length === 0) break;
  }
  const isPartial = steps.filter(isTaken).length < whole.steps.length;
  const operation = { ...whole, steps: plan.steps, isPartial };
  const result = {
    ...(await describe(store, operation, { steps: plan.steps, conflicts: [...conflicts].sort() })),
    held: whole.steps.flatMap((step) => (held.has(step.name) ? changeOf(step, held.get(step.name)) : [])),
    conflictingSessions: await sessionsThatChanged(wanted, conflicts),
    unrestorable: wanted.unrestorable,
  };
  return { operation, result };
}

async function sessionsThatChanged({ store, journal, operation }: Wanted, names: Set<Name>): Promise<number[]> {
  const later = names.size === 0 ? [] : (await recordedSessions(store)).filter((one) => one > operation.session);
  const found: number[] = [];
  for (const number of later.slice(-LOOK_BACK).reverse()) {
    const record = await readRecord(store, number);
    if (!hasEnded(record)) continue;
    const undone = journal.undone.flatMap(({ session, steps }) => (session === number ? steps : []));
    const notIts = new Set([...undone.map(({ name }) => name), ...(record.held ?? []).map(([name]) => name)]);
    const steps = await stepsBetween(store, record.before, record.after);
    if (steps.some(({ name }) => names.has(name) && !notIts.has(name))) found.push(number);
  }
  return found;
}

/** Puts back what a failed operation had changed, and throws. */
async function takeBack(store: Repository, journal: Journal, operation: Operation, cause: unknown): Promise<never> {
  try {
    const { steps } = await planSteps(store, operation.steps.map(reversed), "conflict");
    await applySteps(store, { ...operation, steps });
    await writeJournal(store, journal);
  } catch {
    throw new CryoError(
      "failed",
      `It stopped partway: ${messageOf(cause)}. Nothing is lost. Mend that and run it again, which finishes it.`,
    );
  }
  throw new CryoError("failed", `Nothing was changed: ${messageOf(cause)}.`);
}

function finished({ undone }: Journal, operation: Operation): Journal {
  if (!operation.isRedo) return { undone: [...undone, operation], pending: null };
  const takenBack = undone.findLast(({ session }) => session === operation.session);
  const redone = new Set(operation.steps.map(({ name }) => name));
  const rest = undone.flatMap((one) => {
    if (one !== takenBack) return one;
    const steps = one.steps.filter(({ name }) => !redone.has(name));
    return operation.isPartial ? { ...one, steps, isPartial: true } : [];
  });
  return { undone: rest, pending: null };
}

async function describe(
  store: Repository,
  { session, isRedo }: Operation,
  { steps, conflicts }: Plan,
): Promise<Undone> {
  const record = await readRecord(store, session);
  const changes = steps.map((step) => changeOf(step));
  return {
    session,
    isRedo,
    changes,
    held: [],
    conflicts: conflicts.map(shown),
    conflictingSessions: [],
    unrestorable: [],
    plan: createHash("sha1")
      .update(JSON.stringify([session, isRedo, changes]))
      .digest("hex"),
    movedHead: record?.movedHead === true,
    isLate: record?.kind === "folder" && record.isLate === true,
  };
}
