/** @jsxImportSource react */
import { heldGroups, named, remarksOn, toggled } from "../../core/file-change.ts";
import { escapeLine, plural } from "../../core/text.ts";
import type { FileChange, SessionDiff, UndoResult } from "../../protocol/changes.ts";
import { bold, cut, cyan, dim, green, hang, memoize, red, type Style, wrap, yellow } from "../text.ts";
import type { Ui } from "../ui.ts";
import { control, type Pane } from "../view.ts";
import { Lines, Picker, POINTER_WIDTH, page, type Row, section } from "../widgets.tsx";

const CHANGE_STYLES: Record<FileChange["change"], Style> = { added: green, changed: yellow, removed: red };
const DIFF_STYLES: Record<string, Style> = { "+": green, "-": red, "@": cyan, d: bold };

export function changeLines(changes: FileChange[], width: number): string[] {
  const lines = (some: FileChange[]): string[] =>
    some.flatMap(({ path, change }) => hang(CHANGE_STYLES[change](change.padEnd(9)), escapeLine(path), width));
  return [
    ...lines(changes.filter(({ held }) => !held)),
    ...heldGroups(changes).flatMap((group) => [...wrap(yellow(`${group.title}:`), width), ...lines(group.changes)]),
  ];
}

export async function openDiff(ui: Ui, number: number): Promise<void> {
  const { data } = await ui.store.call("diff", { number });
  const undo = control("u", "undo", () => ui.load(openUndo(ui, number, false)));
  const files = control("f", "one file", () => ui.open(filesPage(ui, data)));
  const controls = [...(data.can_undo ? [undo] : []), ...(data.changes.length > 1 || data.is_cut ? [files] : [])];
  ui.open(page((_status, width) => diffLines(data, width), controls));
}

/** Each file opens by itself, and whole, though the session's diff is cut. */
function filesPage(ui: Ui, { session: number, changes }: SessionDiff): Pane {
  const picker = new Picker();
  const ids = changes.map(({ path }) => path);
  const open = async (path: string): Promise<void> => {
    const { data } = await ui.store.call("diff", { number, paths: [path] });
    ui.open(page((_status, width) => coloured(data.diff, width)));
  };
  return {
    render: (_status, { width, height }) => {
      const rows = changes.map(({ path, change }) => ({
        id: path,
        line: () => cut(CHANGE_STYLES[change](change.padEnd(9)) + escapeLine(path), width - POINTER_WIDTH),
      }));
      return <Lines lines={picker.window(rows, height)} />;
    },
    controls: () => [picker.control(ids), control("enter", "diff", () => ui.load(open(picker.picked(ids) ?? "")))],
  };
}

/** Lists what would change, and lets files be ticked. Only a `y` on that list changes them, and only as listed. */
export async function openUndo(ui: Ui, number: number, redo: boolean): Promise<void> {
  const what = { number, redo, skip_conflicts: true };
  const listed = (await ui.store.call("undo", { ...what, preview: true })).data;
  let [data, choice]: [UndoResult, { paths?: string[]; all?: boolean }] = [listed, {}];
  const look = async (next: typeof choice): Promise<void> => {
    [data, choice] = [(await ui.store.call("undo", { ...what, ...next, preview: true })).data, next];
  };
  const accept = (): void => {
    ui.back();
    void ui.act(
      ui.store.call("undo", { ...what, ...choice, skip_conflicts: data.conflicts.length > 0, plan: data.plan }),
    );
  };
  const picker = new Picker();
  const ids = [listed.changes, ...heldGroups(listed.held).map(({ changes }) => changes)].flat().map(({ path }) => path);
  const tick = (): void => ui.load(look({ paths: toggled(data.changes, picker.picked(ids) ?? "") }));
  const verb = redo ? "redo" : "undo";
  ui.open({
    render: (_status, { width, height }) => (
      <Lines lines={picker.window(undoRows(data, listed, width - POINTER_WIDTH), height)} />
    ),
    controls: () =>
      [
        data.changes.length > 0 &&
          (data.conflicts.length > 0
            ? control("s", `skip those, ${verb} the rest`, accept)
            : control("y", `yes, ${verb}`, accept)),
        control("n", "no", () => ui.back()),
        ids.length > 0 && control("x", "tick", tick),
        listed.held.length > 0 && control("a", "tick all", () => ui.load(look({ all: true }))),
        picker.control(ids),
      ].filter((offered) => offered !== false),
  });
}

/** `listed` is the first answer, whose files stay in their places as they are ticked. */
function undoRows(data: UndoResult, listed: UndoResult, width: number): Row[] {
  const { session, redo, changes, conflicts, conflicting_sessions: later } = data;
  const text = (words: string): Row[] => wrap(words, width).map((line) => ({ line: () => line }));
  const ticked = new Set(changes.map(({ path }) => path));
  const files = (some: FileChange[]): Row[] =>
    some.flatMap(({ path, change }) => {
      const lead = `[${ticked.has(path) ? "x" : " "}] ${CHANGE_STYLES[change](change.padEnd(9))}`;
      return hang(lead, escapeLine(path), width).map((line, index) => ({
        line: () => line,
        ...(index === 0 && { id: path }),
      }));
    });
  const heading =
    conflicts.length > 0
      ? `Can't ${redo ? "redo" : "undo"} session ${session} in full: later edits to these files are in the way.`
      : `${redo ? "Redo" : "Undo"} session ${session}? It changes ${plural(changes.length, "file")}, and keeps later edits.`;
  return [
    ...text(bold(heading)),
    ...(conflicts.length > 0 ? text(red("✗ ") + named(conflicts)) : []),
    ...(later.length > 0 ? text(`Undo session ${later.join(" and ")} first, or skip those files.`) : []),
    ...(data.moved_head ? text(yellow("Git's HEAD also moved during the session, and stays where it is.")) : []),
    ...remarksOn([], data.unrestorable).flatMap((remark) => text(yellow(remark))),
    { line: () => "" },
    ...files(listed.changes),
    ...heldGroups(listed.held).flatMap((group) => [...text(yellow(`${group.title}:`)), ...files(group.changes)]),
  ];
}

function diffLines(
  { session, changes, diff, branch, reason, left_out, unrestorable }: SessionDiff,
  width: number,
): string[] {
  return [
    ...wrap(bold(`What session ${session} changed${branch ? `, on the branch ${branch}` : ""}`), width),
    ...(reason ? wrap(yellow(reason), width) : diff ? [] : ["No file changed."]),
    ...remarksOn(changes, unrestorable).flatMap((remark) => wrap(yellow(remark), width)),
    "",
    ...coloured(diff, width),
    ...section(
      "Left out",
      left_out.flatMap((line) => wrap(dim(escapeLine(line)), width)),
    ),
  ];
}

export const coloured = memoize((diff, width) =>
  diff
    .trimEnd()
    .split("\n")
    .flatMap((line) => wrap(line, width).map((part) => DIFF_STYLES[line.charAt(0)]?.(part) ?? part)),
);
