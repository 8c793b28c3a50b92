import type { VNode } from "preact";
import { printable } from "../../../core/text.ts";
import type { OpenQuestion } from "../../../protocol/status.ts";
import { useChamber } from "../data/live.ts";
import { ActionButton, AskButton } from "./actions.tsx";
import { Markdown } from "./markdown.tsx";

/** A button for each choice of a question that is open. */
export function Choices({ question }: { question: OpenQuestion | undefined }): VNode | null {
  const { call } = useChamber();
  if (!question?.choices.length) return null;
  return (
    <fieldset class="choices" aria-label="Choices">
      {question.choices.map((text) => (
        <ActionButton
          key={text}
          label={printable(text)}
          subject={question.id}
          send={() => call("answer", { question: question.id, text })}
        />
      ))}
    </fieldset>
  );
}

/** Answers this question and no other, as a message in the chat would not. `whose` names the chamber among several. */
export function Answer({ question, whose }: { question: OpenQuestion | undefined; whose?: string }): VNode | null {
  const { call } = useChamber();
  if (!question) return null;
  return (
    <AskButton
      key={question.id}
      label="Answer"
      title={`Answer ${printable(whose ?? "the agent")}`}
      detail="The agent gets this question with your answer."
      field={{ label: "Your answer", isRequired: true }}
      confirm="Send the answer"
      send={(text) => call("answer", { question: question.id, text })}
    >
      <Markdown text={question.text} />
    </AskButton>
  );
}
