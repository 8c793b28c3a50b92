import { constants, linkSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { listDirectory, openRegular, readOwnFile, statOf, unless, withFile } from "./files.ts";
import { identify, isAlive, type ProcessId } from "./processes.ts";
import { removeFile } from "./safe-write.ts";

/** A `command` holds a chamber only for a moment, so it is worth waiting for. */
export type Role = "daemon" | "tick" | "command";

export interface Owner extends ProcessId {
  role: Role;
  /** The folder's inode, so that a copy of a running chamber is not taken for the chamber. */
  home: number;
}

export interface Ownership {
  isHeld(): boolean;
  release(): void;
}

/**
 * Takes `directory` by linking `owner.N+1` once owner N is dead, or returns the owner that is alive.
 * No timeout is involved, so a frozen owner stays the owner. Numbers only rise, so of any racers exactly one wins.
 */
export async function takeOwnership(
  directory: string,
  role: Role,
): Promise<{ ownership: Ownership } | { owner: Owner }> {
  const self = await identify(process.pid);
  if (!self) throw new Error("cryo can't read its own process details. On Linux, /proc must be mounted.");
  const record = JSON.stringify({ ...self, role, home: statSync(directory).ino });
  for (;;) {
    const latest = ownerNumbers(directory)[0] ?? 0;
    const owner = await livingOwner(directory, latest);
    if (owner) return { owner };
    const path = ownerPath(directory, latest + 1);
    if (!linkRecord(path, record)) continue;
    const [highest, ...older] = ownerNumbers(directory);
    if (highest !== latest + 1) {
      removeFile(path);
      continue;
    }
    for (const number of older) removeFile(ownerPath(directory, number));
    const isHeld = (): boolean => statOf(path)?.isFile() === true && readOwnFile(path) === record;
    // Emptied, not removed: the number must stay taken. That also works on a full disk.
    const release = (): void => {
      if (isHeld()) withFile(openRegular(path, constants.O_WRONLY | constants.O_TRUNC), () => null);
    };
    return { ownership: { isHeld, release } };
  }
}

export function currentOwner(directory: string): Promise<Owner | null> {
  return livingOwner(directory, ownerNumbers(directory)[0] ?? 0);
}

async function livingOwner(directory: string, number: number): Promise<Owner | null> {
  try {
    const owner: Owner = JSON.parse(readOwnFile(ownerPath(directory, number)) ?? "");
    return owner.home === statSync(directory).ino && (await isAlive(owner)) ? owner : null;
  } catch {
    return null;
  }
}

function linkRecord(path: string, record: string): boolean {
  const staged = `${path}.${process.pid}`;
  removeFile(staged);
  try {
    writeFileSync(staged, record, { flag: "wx", mode: 0o600 });
    return unless(["EEXIST"], () => linkSync(staged, path)) !== null;
  } finally {
    removeFile(staged);
  }
}

function ownerNumbers(directory: string): number[] {
  return listDirectory(directory)
    .flatMap((name) => (/^owner\.\d{1,15}$/.test(name) ? Number(name.slice("owner.".length)) : []))
    .sort((a, b) => b - a);
}

function ownerPath(directory: string, number: number): string {
  return join(directory, `owner.${number}`);
}
