import { escapeLine } from "../core/text.ts";
import type { Step } from "./compare.ts";
import { type Repository, runGit, shown } from "./git.ts";

const MAX_DIFF_BYTES = 512 * 1024;
/** Room for the largest file that a checkpoint holds, with every line changed. */
const MAX_NAMED_BYTES = 32 * 1024 * 1024;
const CUT = /(?:^|\n)\[The diff is cut here, at .*\n$/;

/** Files that are asked for by name are given whole. */
export function roomFor(only: string[] = []): number {
  return only.length > 0 ? MAX_NAMED_BYTES : MAX_DIFF_BYTES;
}

export function isCut(diff: string): boolean {
  return CUT.test(diff.slice(-200));
}

export interface PatchOptions {
  stat?: boolean;
  maxBytes?: number;
  only?: string[];
}

export function diffArguments(from: string, to: string, { stat, only = [] }: PatchOptions): string[] {
  const form = stat ? "--stat=100" : "--patch";
  return ["diff-tree", "-r", form, "--no-renames", "--no-ext-diff", "--no-textconv", from, to, "--", ...only];
}

/** The diff of two trees, and of the permissions that trees don't hold. */
export async function patchOf(
  store: Repository,
  [from, to]: [string, string],
  steps: Step[],
  options: PatchOptions,
): Promise<string> {
  const { maxBytes = roomFor(options.only) } = options;
  const { stdout } = await runGit(store, diffArguments(from, to, options), { maxBytes: maxBytes + 1 });
  const modes = steps.map((step) => modeLines(step, options.stat === true)).join("");
  return bounded(Buffer.concat([Buffer.from(modes), stdout]), maxBytes);
}

export function bounded(diff: Buffer, maxBytes: number): string {
  if (diff.length <= maxBytes) return diff.toString();
  const kept = diff.subarray(0, diff.lastIndexOf("\n", maxBytes - 1) + 1).toString();
  return `${kept}[The diff is cut here, at ${maxBytes / 1024} KiB. \`cryo diff --stat\` names the files, and \`cryo diff N -- PATH\` gives one whole.]\n`;
}

function modeLines({ name, from, to }: Step, isStat: boolean): string {
  const [old, now] = [from?.mode ?? null, to?.mode ?? null];
  if (old === null || now === null || old === now || (old ^ now) & 0o100) return "";
  const path = escapeLine(shown(name));
  if (isStat) return ` ${path} | mode ${old.toString(8)} => ${now.toString(8)}\n`;
  const [before, after] = [old, now].map((mode) => (0o100000 | mode).toString(8));
  return `diff --git a/${path} b/${path}\nold mode ${before}\nnew mode ${after}\n`;
}
