import { execa } from "execa";
import { CryoError } from "../core/errors.ts";

/** A repository of cryo's own, and the folder that it records. */
export interface Repository {
  gitDir: string;
  dir: string;
  signal?: AbortSignal;
}

interface RunOptions {
  input?: Uint8Array | string;
  /** Another index than the one that follows the folder. */
  index?: string;
  /** Output past this is dropped, and `isCut` says so. */
  maxBytes?: number;
  mayFail?: boolean;
}

export interface Output {
  stdout: Buffer;
  stderr: string;
  exitCode: number | null;
  isCut: boolean;
}

const SETTINGS = [
  "core.hooksPath=/dev/null",
  "core.excludesFile=/dev/null",
  "core.attributesFile=/dev/null",
  "core.fileMode=true",
  "core.symlinks=true",
  "core.quotePath=false",
  "core.precomposeUnicode=false",
  "core.protectNTFS=false",
  "core.logAllRefUpdates=false",
  // An object that a power cut left empty would pass for stored ever after.
  "core.fsync=objects",
  "core.fsyncMethod=batch",
  "user.name=cryo",
  "user.email=cryo@localhost",
].flatMap((setting) => ["-c", setting]);

/** Runs git with nothing of the user's: no variable but PATH, and no settings. */
export async function runGit(repository: Repository, args: string[], options: RunOptions = {}): Promise<Output> {
  const { gitDir, dir, signal } = repository;
  signal?.throwIfAborted();
  const result = await execa("git", [...SETTINGS, ...args], {
    cwd: dir,
    env: {
      PATH: process.env.PATH,
      LC_ALL: "C",
      GIT_DIR: gitDir,
      GIT_WORK_TREE: dir,
      GIT_INDEX_FILE: options.index,
      // HEAD is written as a file, which a repository in the reftable format would not read.
      GIT_DEFAULT_REF_FORMAT: "files",
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_ATTR_NOSYSTEM: "1",
      GIT_OPTIONAL_LOCKS: "0",
      GIT_LITERAL_PATHSPECS: "1",
    },
    extendEnv: false,
    encoding: "buffer",
    stripFinalNewline: false,
    reject: false,
    forceKillAfterDelay: 1000,
    ...(options.input === undefined ? { stdin: "ignore" } : { input: options.input }),
    ...(options.maxBytes && { maxBuffer: { stdout: options.maxBytes } }),
    ...(signal && { cancelSignal: signal }),
  });
  signal?.throwIfAborted();
  if (result.code === "ENOENT") throw new CryoError("failed", "git was not found on PATH");
  const stderr = bufferOf(result.stderr).toString("latin1");
  const isCut = result.isMaxBuffer && options.maxBytes !== undefined;
  if (result.failed && !isCut && !options.mayFail)
    throw new Error(`git ${args[0]} failed: ${shown(stderr).trim().slice(-400) || result.shortMessage}`);
  return { stdout: bufferOf(result.stdout), stderr, exitCode: result.exitCode ?? null, isCut };
}

/** For a command that prints one line, such as an object's id. */
export async function gitLine(repository: Repository, args: string[], options?: RunOptions): Promise<string> {
  return (await runGit(repository, args, options)).stdout.toString().trim();
}

/** For a command that was given `-z`. */
export async function gitFields(repository: Repository, args: string[]): Promise<Name[]> {
  return fieldsOf((await runGit(repository, args)).stdout);
}

/** A path below the folder, with one character for each byte, since a file's name need not be UTF-8. */
export type Name = string;

export function nameOf(path: string): Name {
  return Buffer.from(path).toString("latin1");
}

export function shown(name: Name): string {
  return Buffer.from(name, "latin1").toString();
}

export function pathOf(dir: string, name: Name): Buffer {
  return Buffer.concat([Buffer.from(`${dir}/`), Buffer.from(name, "latin1")]);
}

/** The folders above it, outermost first. */
export function parentsOf(name: Name): Name[] {
  return [...name.matchAll(/\/(?=.)/gs)].map(({ index }) => name.slice(0, index));
}

export function isWithin(name: Name, others: ReadonlySet<Name>): boolean {
  return others.has(name) || parentsOf(name).some((parent) => others.has(parent));
}

export function fieldsOf(output: Buffer): Name[] {
  return output.toString("latin1").split("\0").slice(0, -1);
}

export function inputOf(names: Name[]): Buffer {
  return Buffer.from(names.map((name) => `${name}\0`).join(""), "latin1");
}

function bufferOf(bytes: Uint8Array | undefined): Buffer {
  return bytes ? Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length) : Buffer.alloc(0);
}
