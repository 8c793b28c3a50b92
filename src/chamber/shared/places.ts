import { writeFileSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import type { ProcessId } from "../../core/state/run.ts";
import { DAY_MS } from "../../core/time/duration.ts";
import { listDirectory, readOwnFile, statOf } from "../../system/files.ts";
import { takeOwnership } from "../../system/ownership.ts";
import { endTree, runTree } from "../../system/process-tree.ts";
import { randomId } from "../../system/random-id.ts";
import { removeFile, replaceFile } from "../../system/safe-write.ts";
import { ensureSharedFolder, sharedFolder } from "./folder.ts";

/** A waiting daemon touches its ticket far more often. One that has died or frozen is passed over after this. */
const STALE_MS = 3000;
const ABANDONED_MS = DAY_MS;
const AGENT_FILE = "agent.json";

const NoteSchema = v.pipe(
  v.string(),
  v.parseJson(),
  v.object({ root: v.nullable(v.object({ pid: v.number(), birth: v.string() })), tags: v.array(v.string()) }),
);

/** The right to run one agent, under `parallel_sessions`. */
export interface Place {
  /** Notes what runs in it, for whoever takes it after this process's death. */
  note(mark: string, process: ProcessId | null): void;
  release(): void;
}

/** A turn in the queue of chambers that wait for a place. Its name sorts by when it was drawn. */
export class Ticket {
  readonly #name = `${String(Date.now()).padStart(15, "0")}-${randomId()}`;

  /** Shows that its holder still waits, and returns how many others are ahead. */
  renew(): number {
    const folder = ensureSharedFolder("queue");
    writeFileSync(join(folder, this.#name), `${process.pid}\n`);
    const ahead = listDirectory(folder).filter((name) => name < this.#name);
    return ahead.filter((name) => {
      const ageMs = Math.abs(Date.now() - (statOf(join(folder, name))?.mtimeMs ?? 0));
      if (ageMs > ABANDONED_MS) removeFile(join(folder, name));
      return ageMs < STALE_MS;
    }).length;
  }

  drop(): void {
    removeFile(sharedFolder("queue", this.#name));
  }
}

/**
 * A place is owned as a chamber is, so it is free the moment that its daemon dies. A frozen daemon loses it with its claim,
 * or it would stall every other chamber. Null while all are taken.
 */
export async function takePlace(count: number): Promise<Place | null> {
  for (let number = 1; number <= count; number += 1) {
    const folder = ensureSharedFolder("places", String(number));
    const result = await takeOwnership(folder, "daemon", "frozen");
    if (!("ownership" in result)) continue;
    const path = join(folder, AGENT_FILE);
    let isFree = false;
    try {
      isFree = await endOrphan(path);
    } finally {
      if (!isFree) result.ownership.release();
    }
    if (!isFree) continue;
    const { isHeld, release } = result.ownership;
    return {
      note(mark, process): void {
        if (isHeld()) replaceFile(path, JSON.stringify(runTree(mark, process)), 0o600);
      },
      release(): void {
        if (isHeld()) removeFile(path);
        release();
      },
    };
  }
  return null;
}

/** The agent of a daemon that died or froze would otherwise run beside ours. Its own next daemon would end it too. */
async function endOrphan(path: string): Promise<boolean> {
  // A damaged note names nobody, and must not close the place for good.
  const note = v.safeParse(NoteSchema, readOwnFile(path));
  if (note.success && (await endTree(note.output)).length > 0) return false;
  removeFile(path);
  return true;
}
