import { readFileSync, rmSync, statSync } from "node:fs";
import { basename, join } from "node:path";
import type { Adapter } from "../../agents/adapter.ts";
import { isPlainText } from "../../chamber/decode.ts";
import { repositoryRoot } from "../../chamber/git/repository.ts";
import { ensureHome, homeOf } from "../../chamber/home.ts";
import type { Paths } from "../../chamber/paths.ts";
import { MAX_ATTACHMENT_BYTES } from "../../core/attachments.ts";
import type { Session } from "../../core/state/run.ts";
import { statOf } from "../../system/files.ts";
import { writeFresh } from "./files.ts";

/** A file tool gives the first 2,000 characters of a line. */
const LONG_LINE = /^.{2001}/m;
/** Breaks after a comma or a space where there is one. */
const LINE_PART = /.{1000}(?=.{501})(?:.{0,500}?[, ])?/gu;

/** How a prompt is to name one of cryo's files, so that the session can read it whole. */
export type HandOver = (path: string) => string;

/** A file that the CLI can't read where it lies is copied into `folder`, which the session may use. */
export function handOver(
  paths: Paths,
  { loop, resumes, isKnown }: Session,
  cannotRead: Adapter["cannotRead"],
  workDir: string,
): { hand: HandOver; folders(): string[] } {
  const below = ["handed", loop.replace(/\W/g, "_")];
  const folder = join(homeOf(paths), ...below);
  // A resumed conversation still names the earlier copies.
  if (!resumes) rmSync(folder, { recursive: true, force: true });
  const { ignoredByGit = false, longLines = false } = cannotRead ?? {};
  const isOutOfReach = workDir !== paths.dir || (ignoredByGit && repositoryRoot(workDir) !== null);

  const hand = (path: string): string => {
    if (!isKnown || !(isOutOfReach || longLines)) return path;
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size > MAX_ATTACHMENT_BYTES) return path;
    const bytes = readFileSync(path);
    const copy = (name: string, content: string | Buffer): string => {
      writeFresh(join(ensureHome(paths, ...below), name), content);
      return join(folder, name);
    };
    const whole = isOutOfReach ? copy(basename(path), bytes) : path;
    const text = longLines && isPlainText(bytes) ? bytes.toString() : "";
    if (!LONG_LINE.test(text)) return whole;
    const broken = copy(`lines-${basename(path)}`.slice(0, 200), text.replace(LINE_PART, "$&\n"));
    return `${broken} (a copy for reading, with its long lines broken; give a program ${whole} instead)`;
  };
  return { hand, folders: () => (statOf(folder)?.isDirectory() ? [folder] : []) };
}
