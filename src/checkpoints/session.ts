import { relative, resolve } from "node:path";
import type { Paths } from "../chamber/paths.ts";
import { messageOf } from "../core/errors.ts";
import type { CheckpointResult } from "../core/events.ts";
import { oneLine } from "../core/text.ts";
import { findHeld, readCalls } from "./authorship.ts";
import { branchAtEnd, branchAtStart } from "./branch.ts";
import { changeOf, makeComparable } from "./compare.ts";
import { type Name, nameOf, type Repository, shown } from "./git.ts";
import { patchOf } from "./patch.ts";
import { forgetSessions } from "./prune.ts";
import { type CheckpointRecord, type FolderRecord, readRecord, writeRecord } from "./records.ts";
import { type Snapshot, takeSnapshot } from "./snapshot.ts";
import { adoptStore, ensureStore, findStore, inTurn, storesAt } from "./store.ts";
import { surveyAfter, surveyBefore } from "./survey.ts";
import { broughtByGit, headOf } from "./users-repository.ts";

const LIMIT_MS = 30_000;
const SETTINGS = ["plan.md", "cryo.toml", "loops"];
const SETTINGS_FILE = /^(plan\.md|cryo\.toml|loops(\/.*)?)$/s;
const MAX_SETTINGS_DIFF_BYTES = 16 * 1024;

interface SessionId {
  number: number;
  mark: string;
}

interface Limits {
  /** Its reason is given as the problem. */
  signal?: AbortSignal;
  limitMs?: number;
}

export interface BeforeOptions extends Limits {
  /** Files that are in whatever git ignores, besides the plan and the settings. */
  alwaysIn: string[];
  worktree?: { dir: string; branch: string } | null;
  /** The repository of that worktree. */
  repo?: string;
  /** Other folders in which the agent may work. */
  folders?: string[];
}

export interface AfterOptions extends Limits {
  /** For the session of a daemon that died. */
  isLate?: boolean;
  /** The agent is one whose transcript has its tool calls. */
  showsCalls?: boolean;
  memoryFile?: string;
}

/** Records the files as a session is about to find them. It never throws, but gives the reason why it could not. */
export function checkpointBefore(
  paths: Paths,
  { number, mark }: SessionId,
  options: BeforeOptions,
): Promise<{ problem: string } | null> {
  return withinLimits(paths, options, async (signal) => {
    const store = { ...(await ensureStore(paths, signal)), signal };
    // The numbers have begun again, as they do when the state and the history are deleted.
    if (await readRecord(store, number)) await forgetSessions(store, (other) => other >= number);
    const common = { runId: mark, startedAt: Date.now() };
    const outside = (options.folders ?? []).filter((folder) => !`${folder}/`.startsWith(`${paths.dir}/`)).map(nameOf);
    if (options.worktree) {
      await surveyBefore(store, outside, []);
      const repo = relative(paths.dir, options.repo ?? paths.dir);
      await writeRecord(store, number, { ...common, repo, ...(await branchAtStart(store, number, options.worktree)) });
      return null;
    }
    const always = [...SETTINGS, ...options.alwaysIn]
      .map((path) => nameOf(relative(paths.dir, resolve(paths.dir, path))))
      .filter((name) => !/^(\.\.(\/|$)|$)/.test(name));
    const record: FolderRecord = { ...common, kind: "folder", always, head: "" };
    await notingFailure(store, number, record, async () => {
      const head = headOf(store).catch(() => "");
      const before = await takeSnapshot(store, always, true);
      await surveyBefore(store, [...leftOutOf(before), ...outside], always);
      await writeRecord(store, number, { ...record, head: await head, before });
    });
    return null;
  });
}

/** Records what a session left, and never throws. */
export function checkpointAfter(
  paths: Paths,
  session: SessionId,
  options: AfterOptions = {},
): Promise<CheckpointResult> {
  return withinLimits(paths, options, async (signal) => {
    const found = await findSession(paths, session);
    if (!found) return { problem: "the files were not recorded before the session" };
    const { record } = found;
    const store = { ...found.store, signal };
    if (record.problem) return { problem: record.problem };
    return notingFailure(store, session.number, record, async () => {
      if (record.kind === "folder") return finishFolder(store, session.number, record, options);
      const ended = await branchAtEnd(store, record);
      await writeRecord(store, session.number, ended.record);
      const movedHead = ended.record.after !== record.before;
      const { hasWork } = await surveyAfter(store, [], []);
      const unstored = unstoredWork(hasWork);
      return { filesChanged: ended.paths.length, paths: ended.paths, movedHead, settingsDiff: null, ...unstored };
    });
  });
}

async function finishFolder(
  store: Repository,
  number: number,
  record: FolderRecord,
  { isLate = false, showsCalls = false, memoryFile }: AfterOptions,
): Promise<CheckpointResult> {
  if (!record.before) throw new Error("the files were not recorded before the session");
  // It is there already if a daemon died between this and saving the session's end.
  const latest = record.after ?? (await takeSnapshot(store, record.always, false));
  const { before, after, steps } = await makeComparable(store, record.before, latest, record.always);
  const endHead = record.endHead ?? (await headOf(store));
  const movedHead = record.movedHead ?? endHead !== record.head;
  const calls = readCalls(store.dir, number, showsCalls, memoryFile);
  const { changes: unstored, hasLost, hasWork } = await surveyAfter(store, leftOutOf(after), record.always);
  const ended = { ...record, before, after, movedHead, endHead, isLate, unstored };
  const fromGit = await broughtByGit(store, record.head, endHead);
  const held = record.held ?? (await findHeld(store, ended, steps, { calls, fromGit, hasLost, hasJustEnded: true }));
  if (!record.after) await writeRecord(store, number, { ...ended, held });
  const settings = steps.filter(({ name }) => SETTINGS_FILE.test(name));
  const settingsDiff =
    settings.length === 0
      ? null
      : await patchOf(store, [before.tree, after.tree], settings, {
          only: SETTINGS,
          maxBytes: MAX_SETTINGS_DIFF_BYTES,
        });
  const reasons = new Map(held);
  return {
    filesChanged: steps.length,
    paths: steps.map(({ name }) => shown(name)),
    byOthers: held.flatMap(([name, why]) => (why === "yours" ? shown(name) : [])),
    movedHead,
    settingsDiff,
    settings: settings.map((step) => changeOf(step, reasons.get(step.name))),
    ...unstoredWork(hasWork || (calls?.wroteOutside ? null : hasWork)),
  };
}

function leftOutOf({ leftOut }: Snapshot): Name[] {
  return leftOut.map(([name]) => name);
}

function unstoredWork(hasWork: boolean | null): { unstored?: "changed" | "unknown" } {
  return hasWork === false ? {} : { unstored: hasWork ? "changed" : "unknown" };
}

/** The session may have deleted `.cryo/`, and the name of the store with it, as `git clean -x` does. */
async function findSession(
  paths: Paths,
  { number, mark }: SessionId,
): Promise<{ store: Repository; record: CheckpointRecord } | null> {
  for (const store of [await findStore(paths), ...(await storesAt(paths))]) {
    const record = store && (await readRecord(store, number));
    if (!store || record?.runId !== mark) continue;
    adoptStore(paths, store);
    return { store, record };
  }
  return null;
}

/** Keeps the reason with the session, for `cryo diff` to give. */
async function notingFailure<Value>(
  store: Repository,
  number: number,
  record: CheckpointRecord,
  work: () => Promise<Value>,
): Promise<Value> {
  try {
    return await work();
  } catch (error) {
    const stored = await readRecord(store, number);
    if (!stored?.after)
      await writeRecord(store, number, { ...record, problem: problemOf(error) }).catch(() => undefined);
    throw error;
  }
}

async function withinLimits<Value>(
  paths: Paths,
  { signal, limitMs = LIMIT_MS }: Limits,
  work: (signal: AbortSignal) => Promise<Value>,
): Promise<Value | { problem: string }> {
  const limit = new AbortController();
  const tooSlow = `it would take over ${limitMs / 1000} s; name what need not be kept in a .gitignore`;
  const timer = setTimeout(() => limit.abort(new Error(tooSlow)), limitMs);
  const pass = (): void => limit.abort(signal?.reason);
  if (signal?.aborted) pass();
  signal?.addEventListener("abort", pass);
  try {
    return await inTurn(paths, () => work(limit.signal), limit.signal);
  } catch (error) {
    return { problem: problemOf(error) };
  } finally {
    clearTimeout(timer);
    signal?.removeEventListener("abort", pass);
  }
}

function problemOf(error: unknown): string {
  const text = oneLine(messageOf(error));
  return /no space left|out of diskspace|quota exceeded/i.test(text) ? "the disk is full" : text;
}
