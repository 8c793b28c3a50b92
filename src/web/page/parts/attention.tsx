import { type ComponentChildren, Fragment, type VNode } from "preact";
import { printable } from "../../../core/text.ts";
import type { Success } from "../../../protocol/requests.ts";
import type { Attention, Button, OpenQuestion } from "../../../protocol/status.ts";
import { buttonsOf, isCalm, pressButton } from "../../../protocol/views.ts";
import { linkTo } from "../data/browser.ts";
import { useChamber } from "../data/live.ts";
import { ActionButton, AskButton } from "./controls.tsx";
import { Icon, type IconName } from "./layout.tsx";
import { Power } from "./status-bar.tsx";
import { Markdown, Sentence, withoutMarks } from "./text.tsx";

const ICONS: Partial<Record<Attention["kind"], IconName>> = {
  question: "question",
  proposal: "proposals",
  task: "tasks",
};

const NEEDS_TERMINAL: Partial<Record<Attention["kind"], string>> = {
  settings: "This takes a terminal. The page never loads edits to the files, since an agent may have made them.",
  worktrees: "This takes a terminal. The page can't remove worktrees.",
};

function asks(question: OpenQuestion | undefined): string {
  return `${question?.task ? `Task ${printable(question.task)}` : "The agent"} asks:`;
}

/** What waits on the user. It heads every view, folded to one line where it isn't `isOpen`. */
export function Waiting({ isOpen }: { isOpen: boolean }): VNode | null {
  const { status } = useChamber();
  const { attention, running, questions } = status;
  const [first] = attention;
  if (!first) {
    return isOpen && running && isCalm(status) ? (
      <p class="all-clear tone-good">
        <Icon name="check" /> Nothing waits on you.
      </p>
    ) : null;
  }
  return (
    <details class="attention tone-warn" open={isOpen}>
      <summary>
        <Icon name="chevron" />
        <strong>Waiting on you</strong>
        <b class="count">{attention.length}</b>
        <span class="gist">
          <Gist item={first} questions={questions} />
        </span>
      </summary>
      <ul>
        {attention.map((item) => (
          <li key={item.text}>
            <Icon name={ICONS[item.kind] ?? "alert"} />
            <Entry item={item} />
          </li>
        ))}
      </ul>
    </details>
  );
}

/** An item as one line. */
export function Gist({ item, questions }: { item: Attention; questions: OpenQuestion[] }): VNode {
  const question = questions.find(({ id }) => item.kind === "question" && id === item.id);
  // What is asked for is otherwise only in the exhibits, which a line has no room for.
  const asked = item.kind === "permission" && !item.untrusted && item.exhibits?.[0];
  if (asked)
    return (
      <>
        Allow <bdi>{printable(asked.text)}</bdi>?
      </>
    );
  return question ? (
    <>
      {asks(question)} <bdi>{withoutMarks(question.text)}</bdi>
    </>
  ) : (
    <Sentence text={item.matter ?? item.text} hasLinks={false} />
  );
}

/** What is the matter, and the ways to deal with it. `whose` names the chamber among several. */
export function Entry({
  item,
  whose,
  children,
}: {
  item: Attention;
  whose?: string;
  children?: ComponentChildren;
}): VNode {
  const { page, api } = useChamber();
  const [question, buttons] = [useQuestion(item), buttonsOf(item)];
  return (
    <>
      <Matter item={item} />
      <div class="actions">
        {children}
        {item.kind === "dead" && whose && <Power api={api} name={whose} isRunning={false} />}
        <Answer question={question} whose={whose} />
        {item.actions?.map((action) =>
          "cmd" in action ? (
            <Offered
              key={action.name}
              button={action}
              isPrimary={item.kind !== "task" && buttons.length > 1 && action === buttons[0]}
            />
          ) : (
            <a key={action.label} class="button" href={page + linkTo(action.view, action.id)}>
              {action.label}
            </a>
          ),
        )}
      </div>
    </>
  );
}

function Matter({ item }: { item: Attention }): VNode {
  const question = useQuestion(item);
  return question ? (
    <div class="matter">
      <p class="muted small">{asks(question)}</p>
      <Markdown text={question.text} />
      <Choices question={question} />
    </div>
  ) : (
    <div class="matter">
      <p>
        <Sentence text={item.matter ?? item.text} />
      </p>
      {NEEDS_TERMINAL[item.kind] && <p class="muted small">{NEEDS_TERMINAL[item.kind]}</p>}
      {item.exhibits?.map(({ heading, text }) => (
        <Fragment key={heading}>
          <p class="muted small">{heading}</p>
          <pre class="call">{printable(text)}</pre>
        </Fragment>
      ))}
    </div>
  );
}

function useQuestion(item: Attention): OpenQuestion | undefined {
  return useChamber().status.questions.find(({ id }) => item.kind === "question" && id === item.id);
}

export function Offered({ button, isPrimary }: { button: Button; isPrimary: boolean }): VNode {
  const { call } = useChamber();
  const { label, form, params } = button;
  const look = isPrimary ? "primary" : undefined;
  const send = (text?: string): Promise<Success> => pressButton(call, button, text);
  return form ? (
    <AskButton
      {...form}
      label={label}
      look={look}
      field={{ label: form.label, isRequired: form.required }}
      send={send}
    />
  ) : (
    <ActionButton label={label} look={look} subject={JSON.stringify(params)} send={send} />
  );
}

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
