import { chmodSync, constants, fstatSync, linkSync, lutimesSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { codeOf, listDirectory, openRegular, readOwnFile, statOf, unless, withFile } from "./files.ts";
import { identify, isAlive, isCheckable, type Location, ownLocation, type ProcessId } from "./processes.ts";
import { randomId } from "./random-id.ts";
import { removeFile } from "./safe-write.ts";

/** A `command` holds a chamber only for a moment, so it is worth waiting for. */
export type Role = "daemon" | "tick" | "command";

export interface Owner extends ProcessId {
  role: Role;
  /** The folder's inode, so that a copy of a running chamber is not taken for the chamber. */
  home: number;
  user?: string;
  /** cryo 0.2.0 wrote none, and its owners are judged by their pid. */
  claim?: Location & { lengthMs: number };
}

export interface Ownership {
  /** The last owner's file came from another folder. */
  wasCopied: boolean;
  /** The last owner ran elsewhere and stopped renewing its claim. It may only be frozen. */
  hadLapsed: boolean;
  renewals: Renewals;
  isHeld(): boolean;
  /** Its file is gone, and another process has put its own there. */
  isTaken(): boolean;
  /** A later owner has come, and may have gone again. */
  isLost(): boolean;
  release(): void;
}

/** `isElsewhere` says that the owner's pid means nothing here. */
export interface OtherOwner {
  owner: Owner;
  isElsewhere: boolean;
}

const LOOK_MS = 100;
const watches = new Map<string, ClaimWatch>();

/**
 * Takes `directory` by linking `owner.N+1` once owner N is dead, or returns the owner that is alive. Numbers only rise,
 * so of any racers exactly one wins. An owner that can be checked by pid stays the owner, even frozen, unless
 * `ousts` frozen ones. Any other is dead once calls of this function have found its claim unrenewed for its whole length.
 */
export async function takeOwnership(
  directory: string,
  role: Role,
  ousts: "dead" | "frozen" = "dead",
): Promise<{ ownership: Ownership } | OtherOwner> {
  const self = await identify(process.pid);
  if (!self) throw new Error("cryo can't read its own process details. On Linux, /proc must be mounted.");
  const claim = { ...ownLocation(), lengthMs: claimLengthMs() };
  const user = userName(process.getuid?.());
  const record = JSON.stringify({ ...self, role, home: statSync(directory).ino, user, claim });
  const watch = watches.get(directory) ?? new ClaimWatch();
  for (;;) {
    const latest = ownerNumbers(directory)[0] ?? 0;
    const [lastPath, path] = [ownerPath(directory, latest), ownerPath(directory, latest + 1)];
    const owner = readOwner(directory, latest);
    const isElsewhere = owner !== null && (await runsElsewhere(owner));
    const isHere = owner !== null && !isElsewhere && (await lives(directory, owner));
    const isWatched = isElsewhere || (isHere && ousts === "frozen");
    if (isWatched) watches.set(directory, watch);
    if (owner && (isWatched ? watch.look(lastPath) < (owner.claim?.lengthMs ?? Infinity) : isHere))
      return { owner, isElsewhere };
    const renewals = new Renewals(claim.lengthMs, () => renew(directory, latest + 1, record));
    let isOurs = false;
    try {
      if (!linkRecord(path, record)) continue;
      const [highest, ...older] = ownerNumbers(directory);
      // An owner renews and then looks for a successor, so at least one of the two sees the other.
      isOurs = highest === latest + 1 && (!isWatched || renewalMark(lastPath) === watch.mark);
      for (const number of isOurs ? older : [latest + 1]) removeFile(ownerPath(directory, number));
    } finally {
      if (!isOurs) renewals.stop();
    }
    if (!isOurs) continue;
    watches.delete(directory);
    const wasCopied = owner !== null && !isElsewhere && isFromAnotherFolder(directory, owner);
    return { ownership: { wasCopied, hadLapsed: isWatched, ...hold(directory, latest + 1, record, renewals) } };
  }
}

/** The same, but an owner elsewhere is watched until it renews its claim or the claim lapses. */
export async function awaitOwnership(directory: string, role: Role): Promise<{ ownership: Ownership } | OtherOwner> {
  for (let isFirst = true; ; isFirst = false) {
    const result = await takeOwnership(directory, role);
    const watch = watches.get(directory);
    if ("ownership" in result || !result.isElsewhere || !watch) return result;
    // A change since some earlier call says nothing about now.
    if (watch.hasChanged && !isFirst) return result;
    watch.hasChanged = false;
    await delay(LOOK_MS);
  }
}

/** The living owner, if it runs where this process does. Its pid may be signalled. */
export async function currentOwner(directory: string): Promise<Owner | null> {
  const owner = readOwner(directory, ownerNumbers(directory)[0] ?? 0);
  return owner && !(await runsElsewhere(owner)) && (await lives(directory, owner)) ? owner : null;
}

function hold(
  directory: string,
  number: number,
  record: string,
  renewals: Renewals,
): Omit<Ownership, "wasCopied" | "hadLapsed"> {
  const path = ownerPath(directory, number);
  const isHeld = (): boolean => holds(path, record);
  return {
    renewals,
    isHeld,
    isTaken: () => !isHeld() && ownerNumbers(directory).some((other) => statOf(ownerPath(directory, other))?.size),
    isLost: () => hasSuccessor(directory, number),
    release(): void {
      renewals.stop();
      // Emptied, not removed: the number must stay taken. That also works on a full disk.
      if (isHeld()) withFile(openRegular(path, constants.O_WRONLY | constants.O_TRUNC), () => null);
    },
  };
}

/** Only the file's time changes, which takes no room and no sync. */
function renew(directory: string, number: number, record: string): boolean {
  const path = ownerPath(directory, number);
  try {
    if (!holds(path, record)) return false;
    lutimesSync(path, new Date(), new Date());
    return !hasSuccessor(directory, number);
  } catch {
    // Storage that is out of reach may come back before the claim lapses.
    return false;
  }
}

function holds(path: string, record: string): boolean {
  return statOf(path)?.isFile() === true && unless(["EACCES"], () => readOwnFile(path)) === record;
}

function hasSuccessor(directory: string, number: number): boolean {
  return (ownerNumbers(directory)[0] ?? 0) > number;
}

async function runsElsewhere(owner: Owner): Promise<boolean> {
  if (!owner.claim || isCheckable(owner.claim, ownLocation())) return false;
  // A Mac has no boot id, and changes its name with its network.
  return owner.claim.boot !== "" || !(await isAlive(owner));
}

async function lives(directory: string, owner: Owner): Promise<boolean> {
  return !isFromAnotherFolder(directory, owner) && (await isAlive(owner));
}

/** Only for an owner of this machine: two that mount one folder may see different inodes. */
function isFromAnotherFolder(directory: string, owner: Owner): boolean {
  return owner.home !== statOf(`${directory}/.`)?.ino;
}

/** Null for a file that was released or torn. One that can't be read may be a living owner's, so that throws. */
function readOwner(directory: string, number: number): Owner | null {
  const path = ownerPath(directory, number);
  const stats = statOf(path);
  if (!stats?.isFile() || stats.size === 0) return null;
  try {
    return JSON.parse(readOwnFile(path) ?? "");
  } catch (error) {
    if (error instanceof SyntaxError) return null;
    const user = userName(stats.uid);
    const advice = `Have ${user} run \`cryo stop\` here. If no cryo is running, remove that file.`;
    throw new Error(
      `This chamber is owned by a process of ${user}, and ${path} can't be read (${codeOf(error)}). ${advice}`,
    );
  }
}

function userName(uid: number | undefined): string {
  return uid === 0 ? "root" : `user ${uid}`;
}

function linkRecord(path: string, record: string): boolean {
  // Not named for the pid, which a racer in another namespace may have too.
  const staged = `${path}.${randomId()}`;
  try {
    writeFileSync(staged, record, { flag: "wx" });
    // Whatever the umask: the folder's own user must be able to see that root has it.
    chmodSync(staged, 0o644);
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

const USUAL_SECONDS = 120;

/** How long a claim stands with no renewal. */
function claimLengthMs(): number {
  const text = process.env.CRYO_CLAIM_SECONDS || String(USUAL_SECONDS);
  if (Number(text) >= 1 && Number(text) <= 86_400) return Number(text) * 1000;
  throw new Error(`CRYO_CLAIM_SECONDS is "${text}". Set it to a number from 1 to 86400, or unset it.`);
}

/** Changes with each renewal. It is never compared with a clock, since another machine's clock has set it. */
function renewalMark(path: string): string {
  // Opened, because NFS answers a plain stat from its cache.
  const stats = unless(["ENOENT"], () => withFile(openRegular(path), (fd) => fstatSync(fd)));
  return `${path}:${stats?.mtimeMs}`;
}

/** What this process has seen of another's claim, timed by its own clock alone. */
class ClaimWatch {
  mark = "";
  /** Whether it has seen a renewal, or a new claim. */
  hasChanged = false;
  #sinceMs = 0;

  /** How long the claim in `path` has gone unrenewed, at least. */
  look(path: string): number {
    const beforeMs = performance.now();
    const mark = renewalMark(path);
    if (mark === this.mark) return beforeMs - this.#sinceMs;
    this.hasChanged = this.mark !== "";
    this.mark = mark;
    this.#sinceMs = performance.now();
    return 0;
  }
}

/** Keeps one claim renewed. */
class Renewals {
  readonly lengthMs: number;
  readonly #renew: () => boolean;
  #timer: NodeJS.Timeout | undefined;
  #lastMs = performance.now();
  #lastAt = Date.now();
  /** Called after each try, with whether it worked. */
  onTry: (isRenewed: boolean) => void = () => undefined;

  constructor(lengthMs: number, renew: () => boolean) {
    this.lengthMs = lengthMs;
    this.#renew = renew;
    this.#timer = setTimeout(() => this.#try(), lengthMs / 4).unref();
  }

  get ageMs(): number {
    return performance.now() - this.#lastMs;
  }

  /** Comes a little before the timer, so that a process which wakes anyway is never woken for this. */
  renewIfDue(): void {
    // Only the wall clock counts a suspend.
    if (Math.max(this.ageMs, Date.now() - this.#lastAt) >= this.lengthMs / 6) this.#try();
  }

  stop(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
  }

  #try(): void {
    if (!this.#timer) return;
    this.#timer.refresh();
    const [beforeMs, beforeAt] = [performance.now(), Date.now()];
    const isRenewed = this.#renew();
    if (isRenewed) [this.#lastMs, this.#lastAt] = [beforeMs, beforeAt];
    this.onTry(isRenewed);
  }
}
