import { join } from "node:path";
import type { FileChange, Held } from "../core/file-change.ts";
import type { Step } from "./compare.ts";
import { namesIn, readJson, writeJson } from "./disk.ts";
import type { Name, Repository } from "./git.ts";
import type { Modes, Snapshot } from "./snapshot.ts";

/** What the store keeps about one session. */
export type CheckpointRecord = FolderRecord | BranchRecord;

interface Common {
  /** The mark of its session. */
  runId: string;
  startedAt: number;
  /** Why there is nothing to show for it. */
  problem?: string;
  movedHead?: boolean;
}

export interface FolderRecord extends Common {
  kind: "folder";
  always: Name[];
  head: string;
  before?: Snapshot;
  after?: Snapshot;
  /** `after` was taken by a later daemon, so it may hold other people's edits too. */
  isLate?: boolean;
  /** As `head`, at the session's end. */
  endHead?: string;
  held?: [Name, Held][];
  /** What changed among the things that the snapshots leave out. */
  unstored?: FileChange[];
}

export type EndedRecord = FolderRecord & { before: Snapshot; after: Snapshot };

export function hasEnded(record: CheckpointRecord | null): record is EndedRecord {
  return record?.kind === "folder" && record.before !== undefined && record.after !== undefined;
}

export interface BranchRecord extends Common {
  kind: "branch";
  branch: string;
  worktree: string;
  /** The way to its repository from the chamber. */
  repo?: string;
  /** Commits: where the run began, and where this session began and ended. */
  base: string;
  before: string;
  after?: string;
  uncommitted?: string[];
}

/** One undo or redo, with each file that it touches as it was and as it will be. */
export interface Operation {
  session: number;
  isRedo: boolean;
  steps: Step[];
  /** The permissions of folders that it may have to make. */
  folders: Modes;
  /** A folder that is left empty goes too, unless it is older than this. */
  sinceAt: number;
  /** It leaves some of the files for a later one. */
  isPartial?: boolean;
}

/** In one file, so that an operation passes from `pending` to `undone` in one step. */
export interface Journal {
  /** Oldest first. */
  undone: Operation[];
  pending: Operation | null;
}

export function recordPath({ gitDir }: Repository, number: number): string {
  return join(gitDir, "sessions", `${number}.json`);
}

export function readRecord(store: Repository, number: number): Promise<CheckpointRecord | null> {
  return readJson(recordPath(store, number));
}

export function writeRecord(store: Repository, number: number, record: CheckpointRecord): Promise<void> {
  return writeJson(recordPath(store, number), record);
}

/** Lowest first. */
export async function recordedSessions({ gitDir }: Repository): Promise<number[]> {
  const names = await namesIn(join(gitDir, "sessions"));
  return names.flatMap((name) => (/^\d+\.json$/.test(name) ? Number.parseInt(name, 10) : [])).sort((a, b) => a - b);
}

export async function readJournal({ gitDir }: Repository): Promise<Journal> {
  return (await readJson<Journal>(join(gitDir, "undo.json"))) ?? { undone: [], pending: null };
}

export function writeJournal({ gitDir }: Repository, journal: Journal): Promise<void> {
  return writeJson(join(gitDir, "undo.json"), journal);
}
