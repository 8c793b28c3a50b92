// Copies of a chamber's files as they were at some moment, kept outside it, and how to compare and restore them.

import * as fs from "node:fs";
import { basename, dirname, join, relative, resolve } from "node:path";
import * as v from "valibot";
import { DOTENV } from "../../core/cli-files.ts";
import { escapeLine } from "../../core/text.ts";
import { listDirectory, statOf, unless } from "../../system/files.ts";
import { realPathOf } from "../../system/folders.ts";
import { tryGit } from "../../system/git.ts";
import { hashOf } from "../../system/hash.ts";
import { ensureHome, homeOf } from "../home.ts";
import type { Paths } from "../paths.ts";
import { MIB } from "../size-limits.ts";

/** `copy` names the file's bytes, or a link's target, in the folder of copies. */
export const VersionSchema = v.object({ copy: v.string(), mode: v.number() });
export const AsideSchema = v.array(
  v.object({
    mark: v.string(),
    name: v.string(),
    before: v.optional(VersionSchema),
    after: v.optional(VersionSchema),
  }),
);
export type Version = v.InferOutput<typeof VersionSchema>;
/** `name` is the path from the chamber. A version is absent where there was no file. */
export type AsideChange = v.InferOutput<typeof AsideSchema>[number];

const COPIES = "cli-files";
/** A CLI or a skill's script fills these by itself. */
const CACHES = ["node_modules", "__pycache__", ".git", ".DS_Store", ".venv"];
const MAX_HASHED_BYTES = 8 * MIB;
/** OpenCode adds this to its own settings when it starts. */
const SCHEMA_LINE = /^\s*\{(?:\s*"\$schema": "https:\/\/opencode\.ai\/config\.json",?)?\s*/;

/** Every file and link at or below the names. A link is followed if `follows` says so and it stays inside its folder. */
export function findFiles(
  paths: Paths,
  { roots, names }: { roots: string[]; names: string[] },
  follows: (name: string, link: Version) => boolean,
): Record<string, Version> {
  const files: Record<string, Version> = {};
  // All the names go down together, so that a folder which is missing costs one look, and not one for each.
  const visit = (root: string, name: string, ways: string[][], links: string[]): void => {
    const path = join(paths.dir, name);
    if (statOf(path)?.isDirectory()) {
      // A folder of that name is a Python environment.
      if (basename(name) === DOTENV) return;
      const all = (): string[] => listDirectory(path).filter((child) => !CACHES.includes(child));
      const below = new Map<string, string[][]>();
      for (const [next, ...rest] of ways)
        for (const child of next ? [next] : all()) below.set(child, [...(below.get(child) ?? []), rest]);
      for (const [child, rests] of below) visit(root, join(name, child), rests, links);
      return;
    }
    const version = versionOf(paths, name);
    if (!version) return;
    files[name] = version;
    if (!isLink(version) || links.includes(name) || !follows(name, version)) return;
    const target = resolve(dirname(path), fs.readlinkSync(path));
    const way = relative(join(paths.dir, root), target).split("/");
    if (way[0] === ".." || path.startsWith(`${target}/`)) return;
    const onward = ways.map((rest) => [...way, ...rest]);
    visit(root, root, onward, [...links, name]);
  };
  const ways = names.map((name) => name.split("/"));
  if (ways.length > 0) for (const root of roots) visit(root, root, ways, []);
  return files;
}

/** Keeps a copy as it goes. A folder, a pipe or a socket is no version of a file. */
export function versionOf(paths: Paths, name: string): Version | undefined {
  const path = join(paths.dir, name);
  const stats = unless(["ELOOP"], () => statOf(path));
  if (!stats?.isFile() && !stats?.isSymbolicLink()) return undefined;
  const read = (): Buffer => (stats.isFile() ? fs.readFileSync(path) : fs.readlinkSync(path, "buffer"));
  const content = stats.size > MAX_HASHED_BYTES ? null : read();
  const version = { copy: hashOf(content ?? `${path} ${stats.size} ${stats.ctimeMs}`), mode: stats.mode };
  const copy = copyOf(paths, version);
  if (statOf(copy)?.size === stats.size) return version;
  ensureHome(paths, COPIES);
  if (content) fs.writeFileSync(copy, content, { mode: 0o600, flush: true });
  else fs.copyFileSync(path, copy);
  return version;
}

export function isSame(paths: Paths, one: Version | undefined, other: Version | undefined): boolean {
  if (!one || !other || one.mode !== other.mode) return one === other;
  if (one.copy === other.copy) return true;
  const [first, second] = [one, other].map((version) => {
    const copy = copyOf(paths, version);
    return fs.statSync(copy).size > MIB ? copy : fs.readFileSync(copy, "latin1").replace(SCHEMA_LINE, "{");
  });
  return first === second;
}

/** All are removed first, outermost first, so that nothing is written through a link that is about to go. */
export function place(paths: Paths, changes: AsideChange[], side: "before" | "after"): void {
  const sorted = changes.toSorted((a, b) => a.name.length - b.name.length);
  // A link that is not among the changes could lead anywhere.
  const isInPlace = (name: string): boolean => !isBehindLink(join(realPathOf(paths.dir) ?? paths.dir, name));
  for (const { name } of sorted)
    if (isInPlace(name)) unless(["ENOTDIR"], () => fs.rmSync(join(paths.dir, name), { recursive: true, force: true }));
  for (const { name, [side]: version } of sorted) {
    if (!version || !isInPlace(name)) continue;
    const [path, copy] = [join(paths.dir, name), copyOf(paths, version)];
    fs.mkdirSync(dirname(path), { recursive: true });
    if (isLink(version)) {
      fs.symlinkSync(fs.readFileSync(copy), path);
    } else {
      fs.copyFileSync(copy, path, fs.constants.COPYFILE_EXCL);
      fs.chmodSync(path, version.mode & 0o7777);
    }
  }
}

export function isLink({ mode }: Version): boolean {
  return (mode & fs.constants.S_IFMT) === fs.constants.S_IFLNK;
}

export function isBehindLink(path: string): boolean {
  const folder = dirname(path);
  return statOf(folder) ? realPathOf(folder) !== folder : isBehindLink(folder);
}

export function copyOf(paths: Paths, { copy }: Version): string {
  return join(homeOf(paths), COPIES, copy);
}

export function headingOf({ name, before, after }: AsideChange): string {
  const what = !after ? "removed" : isLink(after) ? "now a link" : before ? "changed" : "added";
  return `=== ${escapeLine(name)} (${what})`;
}

export async function diffOf(paths: Paths, { before, after }: AsideChange): Promise<string> {
  const sides = [before, after].map((version) => (version ? copyOf(paths, version) : "/dev/null"));
  const args = ["diff", "--no-index", "--no-color", "--no-ext-diff", "--no-textconv", "--text", "-U1", "--", ...sides];
  const { stdout, stderr } = await tryGit(args, { cwd: "/" });
  return /^@@.*/ms.exec(stdout)?.[0] ?? (stderr && `No diff of ${sides.join(" and ")}: ${stderr}`);
}
