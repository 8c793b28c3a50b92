/** @jsxImportSource react */

import { oneLine } from "../../core/text.ts";
import type { Attention, OpenQuestion, Status } from "../../protocol/status.ts";
import { buttonsOf, exhibitLine, isCalm } from "../../protocol/views.ts";
import { markdown } from "../markdown.ts";
import { bold, cut, dim, firstLines, prose, wrap, yellow } from "../text.ts";
import type { Ui } from "../ui.ts";
import { action, type Control, control, type Pane } from "../view.ts";
import { Lines, Picker, POINTER_WIDTH, page, type Row } from "../widgets.tsx";
import { buttonControl } from "./buttons.ts";
import { sessionPage } from "./session.tsx";
import { taskPage } from "./tasks.tsx";

const WAYS: Partial<Record<Attention["kind"], string>> = {
  question: "Press c to answer it.",
  proposal: "Decide on it under Proposals.",
};

/** All that waits on the user, in full. The header has room only for the start of it. */
export function attentionPage(ui: Ui): Pane {
  return page(
    (status, width) => [
      bold(
        status.attention.length > 0
          ? "Waiting on you"
          : isCalm(status)
            ? "Nothing waits on you."
            : "Nothing is left to decide.",
      ),
      ...status.attention.flatMap((item) => [
        "",
        ...attentionLines(item, status, width - 2).map((line, index) => (index === 0 ? yellow("! ") : "  ") + line),
        ...wrap(WAYS[item.kind] ?? "", width - 2).flatMap((line) => (line ? `  ${dim(line)}` : [])),
      ]),
    ],
    (status) => [
      ...buttonControls(ui, status),
      ...choicesControl(ui, "c", status),
      ...status.attention
        .flatMap(({ kind, id }) => (kind === "task" && id ? [id] : []))
        .slice(0, 1)
        .map((id) => control("t", `open task ${id}`, () => ui.open(taskPage(ui, id)))),
      ...[...new Set(status.attention.flatMap(({ session }) => session ?? []))]
        .slice(0, 9)
        .map((session, index) =>
          control(`${index + 1}`, `session ${session}`, () => ui.open(sessionPage(ui, session))),
        ),
    ],
  );
}

/** Without the command to type, where a view has a key for it. */
export function attentionLines(item: Attention, status: Status, width: number): string[] {
  const { kind, text, matter = text, exhibits = [] } = item;
  if (kind === "question") return markdown(matter, width);
  // Only the page has Settings.
  return wrap([prose(kind === "held" ? text : matter, status), ...exhibits.map(exhibitLine)].join("\n"), width);
}

/** A key works the button of the first item that wants it, and names that item. */
function buttonControls(ui: Ui, { attention }: Status): Control[] {
  const controls: Control[] = [];
  for (const item of attention) {
    const buttons = buttonsOf(item);
    if (buttons.some(({ name }) => controls.some(({ hint }) => hint === name.charAt(0)))) continue;
    for (const [index, button] of buttons.entries()) {
      const subject = index === 0 ? ` ${item.id ?? item.denial ?? ""}`.trimEnd() : "";
      controls.push(buttonControl(ui, button, button.label.toLowerCase() + subject));
    }
  }
  return controls;
}

const QUESTION_LINES = 4;

/** Opens the ways to answer one of the open questions. */
export function choicesControl(ui: Ui, key: string, { questions }: Status): Control[] {
  return questions.length > 0 ? [control(key, "answer", () => ui.open(choicesPage(ui)))] : [];
}

/** Asks for an answer to this question and no other, as a message in the chat would not be. */
export function promptAnswer(ui: Ui, { id, text }: OpenQuestion): void {
  ui.prompt(`Answer ${id}: ${oneLine(text)}`, (answer) => ui.store.call("answer", { question: id, text: answer }));
}

/** `text` is null for an answer that is to be typed. */
function choicesOf(question: OpenQuestion): { id: string; question: OpenQuestion; text: string | null }[] {
  return [...question.choices, null].map((text) => ({ id: `${question.id} ${text ?? ""}`, question, text }));
}

function choicesPage(ui: Ui): Pane {
  const picker = new Picker();
  return {
    render(status, size) {
      const width = size.width - POINTER_WIDTH;
      const rows = status.questions.flatMap((question): Row[] => {
        const heading = firstLines(wrap(bold(oneLine(question.text)), width), QUESTION_LINES, width);
        return [
          ...heading.map((line) => ({ line: () => line })),
          ...choicesOf(question).map(({ id, text }) => ({
            id,
            line: () => cut(text === null ? "Type an answer…" : `[ ${text} ]`, width),
          })),
          { line: () => "" },
        ];
      });
      const lines = rows.length > 0 ? picker.window(rows, size.height) : ["No question is open."];
      return <Lines lines={lines} height={size.height} />;
    },
    controls(status) {
      const choices = status.questions.flatMap(choicesOf);
      const ids = choices.map(({ id }) => id);
      const picked = choices.find(({ id }) => id === picker.picked(ids));
      if (!picked) return [];
      const answer = (): void => {
        ui.back();
        if (picked.text === null) promptAnswer(ui, picked.question);
        else void ui.act(ui.store.call("answer", { question: picked.question.id, text: picked.text }));
      };
      return [action("enter", "answer", picked.id, answer), picker.control(ids)];
    },
  };
}
