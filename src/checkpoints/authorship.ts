import { chamberPaths } from "../chamber/paths.ts";
import { sessionFolder } from "../chamber/sessions/folder.ts";
import { readTranscript } from "../chamber/sessions/transcript.ts";
import { databaseOf, filesOf, type Held } from "../core/file-change.ts";
import { readBlobs } from "./blobs.ts";
import { Calls } from "./calls.ts";
import { readTree, type Step, type StoredFile } from "./compare.ts";
import { forEach, statOrNull } from "./disk.ts";
import { type Name, parentsOf, pathOf, type Repository, shown } from "./git.ts";
import { innerChambersIn } from "./ignore-rules.ts";
import type { EndedRecord } from "./records.ts";

const WORD = /[\p{L}\p{N}]+/gu;

/** What tells the session's changes from other people's. */
export interface Evidence {
  /** Null for an agent that shows no tool calls. */
  calls: Calls | null;
  fromGit?: Name[];
  /** Something that the checkpoints leave out has vanished. */
  hasLost: boolean;
  /** The files are still as the session left them, so their times can be trusted. */
  hasJustEnded?: boolean;
}

export function readCalls(dir: string, number: number, showsCalls: boolean, memoryFile?: string): Calls | null {
  const { items } = readTranscript(sessionFolder(chamberPaths(dir), number));
  return showsCalls || items.some(({ kind }) => kind === "tool_call") ? new Calls(dir, items, memoryFile) : null;
}

/** It is worked out as a session ends. A record that lacks it is judged by what evidence is left. */
export async function heldIn(
  store: Repository,
  number: number,
  record: EndedRecord,
  steps: Step[],
): Promise<Map<Name, Held>> {
  if (record.held) return new Map(record.held);
  const stillThere = new Set(record.after.leftOut.map(([name]) => name));
  const hasLost = record.before.leftOut.some(([name]) => !stillThere.has(name));
  return new Map(await findHeld(store, record, steps, { calls: readCalls(store.dir, number, false), hasLost }));
}

/** The files that changed during a session, and that an undo must not reverse unasked. */
export async function findHeld(
  store: Repository,
  record: EndedRecord,
  steps: Step[],
  { calls, fromGit, hasLost, hasJustEnded }: Evidence,
): Promise<[Name, Held][]> {
  if (steps.length === 0) return [];
  const [before, after] = await Promise.all([readTree(store, record.before), readTree(store, record.after)]);
  const stored = new Set(before.values());
  const pulled = new Set(fromGit);
  const innerChamberOf = innerChambersIn(store.dir);
  const held = new Map<Name, Held>();

  // A folder stands for its files only where that can cost nobody's work: `rm -r old`, or `mv old new`.
  const placesOf = ({ name, to }: Step): string[] =>
    [name, ...parentsOf(name).filter((folder) => to === null || !before.has(folder))].map(shown);
  const isNamed = (step: Step): boolean => placesOf(step).some((place) => calls?.names(place));
  // A move or `gzip` keeps a file's time, so an old file with contents that are new here was brought from elsewhere.
  const wasBrought = async ({ name, to }: Step): Promise<boolean> => {
    const stats = hasJustEnded && to && !stored.has(to.blob) ? await statOrNull(pathOf(store.dir, name)) : null;
    // Its own two times must agree, since a file server's clock may be behind.
    return stats !== null && stats.mtimeMs < Math.min(record.startedAt, stats.ctimeMs);
  };
  const why = async (step: Step): Promise<Held | null> => {
    const { name } = step;
    if (pulled.has(name)) return "git";
    const sideFiles = filesOf(databaseOf(name)).slice(1);
    if (after.has(databaseOf(name)) && sideFiles.some((side) => after.has(side))) return "database";
    if (innerChamberOf(name) !== null && !isNamed(step)) return "chamber";
    if (calls && !isNamed(step)) return "yours";
    return (hasLost && step.from === null) || (await wasBrought(step)) ? "only_copy" : null;
  };
  await forEach(steps, async (step) => {
    const reason = await why(step);
    if (reason) held.set(step.name, reason);
  });
  // A file that has gained words which no call put there was written in by someone else too.
  let movedWords: Promise<Set<string>> | undefined;
  await forEach(steps, async (step) => {
    const { name, from, to } = step;
    const put = !held.has(name) && calls?.textFor(placesOf(step));
    if (!put || !to || stored.has(to.blob)) return;
    const known = [new Set(put.text.match(WORD)), await wordsIn(store, [from])];
    if (put.isMoved) {
      movedWords ??= wordsIn(
        store,
        steps.map((one) => one.from),
      );
      known.push(await movedWords);
    }
    const isNew = (word: string): boolean => !known.some((words) => words.has(word));
    if ([...(await wordsIn(store, [to]))].some(isNew)) held.set(name, "yours");
  });
  return [...held].sort();
}

async function wordsIn(store: Repository, files: (StoredFile | null)[]): Promise<Set<string>> {
  const words = new Set<string>();
  for await (const blobs of readBlobs(
    store,
    files.flatMap((file) => file?.blob ?? []),
  ))
    for (const bytes of blobs.values()) for (const word of bytes.toString().match(WORD) ?? []) words.add(word);
  return words;
}
