import { relative, resolve } from "node:path";
import { isatty } from "node:tty";
import { CryoError } from "../../core/errors.ts";
import { heldGroups, remarksOn } from "../../core/file-change.ts";
import { escapeLine, printable } from "../../core/text.ts";
import type { FileChange, UndoResult } from "../../protocol/changes.ts";
import { confirm } from "../input.ts";
import type { Invocation } from "../invocation.ts";
import { sessionNamed } from "../invocation.ts";
import { print, printJson, printStyled, write } from "../output.ts";
import { bold, cyan, green, plain, red } from "../style.ts";

const VERBS: Record<FileChange["change"], string> = { added: "put back", changed: "change  ", removed: "remove  " };

export async function diff(invocation: Invocation): Promise<void> {
  const stat = invocation.flag("stat");
  // With no session, the first word is a path.
  const number = /[^#\d]/.test(invocation.args[0] ?? "") ? null : sessionNamed(invocation);
  const paths = invocation.args.slice(number === null ? 0 : 1).map((word) => fromChamber(invocation, word));
  const { data } = await invocation.call("diff", { number, stat, paths });
  if (invocation.flag("json")) return printJson(data);
  // In a file or a pipe, a patch keeps its line ends and is the only thing there.
  const isPatch = !stat && data.diff !== "" && !isatty(1);
  if (isPatch) write(1, data.diff.split("\r\n").map(printable).join("\r\n"));
  else if (data.diff) printStyled(data.diff.replace(/\n$/, "").split(/\r?\n/).map(coloured).join("\n"));
  const remarks = [
    ...(data.reason && (data.diff === "" || data.branch) ? [data.reason] : []),
    ...remarksOn(data.changes, data.unrestorable),
    ...(data.left_out.length > 0 ? [`Left out: ${data.left_out.join(", ")}.`] : []),
  ];
  for (const remark of remarks) write(isPatch ? 2 : 1, `${escapeLine(remark)}\n`);
}

export async function undo(invocation: Invocation): Promise<void> {
  const redo = invocation.flag("redo");
  const [isJson, isSure] = [invocation.flag("json"), invocation.flag("yes")];
  // A redo needs no session, so its first word may be a path.
  const number = redo && /[^#\d]/.test(invocation.args[0] ?? "") ? null : sessionNamed(invocation);
  const words = invocation.args.slice(number === null ? 0 : 1);
  const choice = {
    redo,
    paths: words.length === 0 ? null : words.map((word) => fromChamber(invocation, word)),
    all: invocation.flag("all"),
    skip_conflicts: invocation.flag("skipConflicts"),
  };
  const { message, data: plan } = await invocation.call("undo", { ...choice, number, preview: true });
  const isRefused = plan.conflicts.length > 0 && !choice.skip_conflicts;
  if (isJson && (isRefused || !isSure)) printJson(plan);
  if (isRefused) throw new CryoError("not_allowed", message);
  if (isJson && !isSure) return;
  if (!isJson) print([message, ...planLines(plan)].join("\n"));
  const needsAnswer = !isSure && plan.changes.length > 0;
  if (needsAnswer && !(await confirm(`${redo ? "Redo" : "Undo"} session ${plan.session}?`, "--yes")))
    return print("Nothing was changed.");
  const done = await invocation.call("undo", { ...choice, number: plan.session, plan: isSure ? null : plan.plan });
  invocation.show(done.data, () => done.message);
}

/** A path is from the current folder if that is in the chamber, and otherwise from the chamber's. */
function fromChamber({ paths: { dir } }: Invocation, word: string): string {
  const isInside = `${process.cwd()}/`.startsWith(`${dir}/`);
  return relative(dir, resolve(isInside ? process.cwd() : dir, word)) || ".";
}

function planLines({ session, redo, changes, held, conflicts, unrestorable }: UndoResult): string[] {
  const line = ({ path, change }: FileChange): string => `  ${VERBS[change]}  ${escapeLine(path)}`;
  const command = `cryo undo ${session}${redo ? " --redo" : ""}`;
  return [
    ...changes.map(line),
    ...conflicts.map((path) => `  skip      ${escapeLine(path)}`),
    ...heldGroups(held).flatMap((group) => [
      `${group.title}:`,
      ...group.changes.map(({ path }) => `  leave     ${escapeLine(path)}`),
    ]),
    ...(held.length > 0 ? [`To reverse those too, add --all, or pick some with \`${command} -- PATH\`.`] : []),
    ...remarksOn([], unrestorable),
  ];
}

function coloured(line: string): string {
  if (/^(diff |--- |\+\+\+ )/.test(line)) return bold(line);
  return (line.startsWith("+") ? green : line.startsWith("-") ? red : line.startsWith("@@") ? cyan : plain)(line);
}
