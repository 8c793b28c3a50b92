/** @jsxImportSource react */
import { oneLine } from "../../core/text.ts";
import type { OpenQuestion, Status } from "../../protocol/status.ts";
import { cut, firstLines, wrap } from "../text.ts";
import { bold } from "../theme.ts";
import type { Ui } from "../ui.ts";
import { action, type Control, control, type Pane } from "../view.ts";
import { Lines } from "../widgets/lines.tsx";
import { Picker, POINTER_WIDTH, type Row } from "../widgets/picker.ts";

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
