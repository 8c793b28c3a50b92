/** @jsxImportSource react */

import { escapeLine, oneLine, printable } from "../../core/text.ts";
import type { Attention, OpenQuestion, Status } from "../../protocol/status.ts";
import { markdown } from "../markdown.ts";
import { bold, cut, dim, firstLines, prose, wrap, yellow } from "../text.ts";
import type { Ui } from "../ui.ts";
import { action, type Control, control, type Pane } from "../view.ts";
import { Lines, Picker, POINTER_WIDTH, page, type Row } from "../widgets.tsx";
import { sessionPage } from "./session.tsx";

const WAYS: Partial<Record<Attention["kind"], string>> = {
  question: "Press c to answer it.",
  proposal: "Decide on it under Proposals.",
};

/** All that waits on the user, in full. The header has room only for the start of it. */
export function attentionPage(ui: Ui): Pane {
  return page(
    (status, width) => [
      bold(status.attention.length > 0 ? "Waiting on you" : "Nothing waits on you."),
      ...status.attention.flatMap((item) => [
        "",
        ...attentionLines(item, status, width - 2).map((line, index) => (index === 0 ? yellow("! ") : "  ") + line),
        ...wrap(WAYS[item.kind] ?? "", width - 2).flatMap((line) => (line ? `  ${dim(line)}` : [])),
      ]),
    ],
    (status) => [
      ...requestControls(ui, status),
      ...choicesControl(ui, "c", status),
      ...[...new Set(status.attention.flatMap(({ session }) => session ?? []))]
        .slice(0, 9)
        .map((session, index) =>
          control(`${index + 1}`, `session ${session}`, () => ui.open(sessionPage(ui, session))),
        ),
    ],
  );
}

/** Without the command to type, where a view has a key for it. */
export function attentionLines({ kind, text, session }: Attention, status: Status, width: number): string[] {
  if (kind === "permission") return requestLines(text, width);
  const hasKey = kind === "question" || kind === "proposal" || session !== undefined;
  const gist = hasKey ? text.replace(/\n[^\n]*$/, "") : text;
  if (kind === "question") return markdown(gist, width);
  return wrap(prose(kind === "proposal" ? gist.replace(/: `[^`]*`\.$/, ".") : gist, status), width);
}

/** Letter for letter, without the command to type. */
function requestLines(text: string, width: number): string[] {
  return wrap(printable(text.replace(/\n[^\n]*$/, "")), width);
}

/** The keys decide the oldest request, and name it. */
function requestControls(ui: Ui, { attention }: Status): Control[] {
  const { id: request, rule = "" } = attention.find(({ kind }) => kind === "permission") ?? {};
  const denial = attention.find((item) => item.denial)?.denial;
  const dismiss = (id: string): void => ui.confirm(`Dismiss ${id}?`, () => ui.store.call("tool.deny", { request: id }));
  if (request === undefined) return denial ? [control("d", `dismiss ${denial}`, () => dismiss(denial))] : [];
  const allow = (once: boolean): void =>
    ui.confirm(`Allow ${request}${once ? " once" : ""}: ${escapeLine(rule)}?`, () =>
      ui.store.call("tool.allow", { request, rule, once }),
    );
  const deny = (): void =>
    ui.prompt(
      `Deny ${request}: ${escapeLine(rule)}. Why (optional)?`,
      (reason) => ui.store.call("tool.deny", { request, reason }),
      true,
    );
  return [
    action("a", `allow ${request}`, rule, () => allow(false)),
    action("o", "allow once", `${request} ${rule}`, () => allow(true)),
    control("d", "deny", deny),
  ];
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
