import type { VNode } from "preact";
import { printable } from "../../../core/text.ts";
import { MAIN } from "../../../core/vocabulary.ts";
import type { Attention, OpenQuestion } from "../../../protocol/status.ts";
import { linkTo, sessionLink } from "../data/browser.ts";
import { useChamber } from "../data/live.ts";
import { ActionButton, AskButton } from "./controls.tsx";
import { Icon, type IconName } from "./layout.tsx";
import { Markdown, Sentence, withoutMarks } from "./text.tsx";

const ICONS: Partial<Record<Attention["kind"], IconName>> = { question: "question", proposal: "proposals" };
const ASKS = "The agent asks:";

/** What waits on the user. It heads every view, folded to one line where it isn't `isOpen`. */
export function Waiting({ isOpen }: { isOpen: boolean }): VNode | null {
  const { attention, running, questions } = useChamber().status;
  const [first] = attention;
  if (!first) {
    return isOpen && running ? (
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
          {first.kind === "question" ? (
            <>
              {ASKS} <bdi>{withoutMarks(questions.find(({ id }) => id === first.id)?.text ?? "")}</bdi>
            </>
          ) : (
            <Sentence text={first.text} hasLinks={false} />
          )}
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

/** What is the matter, and the ways to deal with it. */
export function Entry({ item }: { item: Attention }): VNode {
  return (
    <>
      {item.kind === "permission" ? <ToolRequest item={item} /> : <Matter item={item} />}
      <div class="actions">{item.kind === "permission" ? <ToolChoices item={item} /> : <Ways item={item} />}</div>
    </>
  );
}

export function Matter({ item }: { item: Attention }): VNode {
  const question = useChamber().status.questions.find(({ id }) => item.kind === "question" && id === item.id);
  return question ? (
    <div class="matter">
      <p class="muted small">{ASKS}</p>
      <Markdown text={question.text} />
      <Choices question={question} />
    </div>
  ) : (
    <p class="matter">
      <Sentence text={item.text} />
    </p>
  );
}

function Ways({ item: { kind, id, session, denial } }: { item: Attention }): VNode {
  const { call, status, page } = useChamber();
  const isPaused =
    id === MAIN ? status.main_status === "paused" : status.loops.some(({ name, paused }) => name === id && paused);
  const isLoop = kind === "tripped" || kind === "failing" || (kind === "stuck" && id !== MAIN);
  const link = (label: string, href: string): VNode => (
    <a class="button" href={page + href}>
      {label}
    </a>
  );
  return (
    <>
      {kind === "question" && <Answer question={status.questions.find((one) => one.id === id)} />}
      {denial && <ActionButton label="Dismiss" send={() => call("tool.deny", { request: denial })} />}
      {kind === "proposal" && link("Review", linkTo("proposals", id))}
      {session === undefined ? isLoop && link("See loops", linkTo("loops")) : link("See why", sessionLink(session))}
      {kind === "long_wait" || (kind === "stuck" && id === MAIN) ? link("Write to it", linkTo("chat")) : null}
      {(kind === "tripped" || (kind === "stuck" && isPaused)) && (
        <ActionButton label="Resume" send={() => call("loop.resume", { name: id ?? MAIN })} />
      )}
    </>
  );
}

/** The call and its rule letter for letter, since that is what a person decides on. */
function ToolRequest({ item: { text, tool, command, rule } }: { item: Attention }): VNode {
  return (
    <div class="matter">
      <p>{text.split("\n")[0]}</p>
      <p class="muted small">The call</p>
      <pre class="call">{printable(`${tool} ${command}`)}</pre>
      <p class="muted small">The rule that allows it</p>
      <pre class="call">{printable(rule ?? "")}</pre>
    </div>
  );
}

function ToolChoices({ item: { id: request = "", rule } }: { item: Attention }): VNode {
  const { call } = useChamber();
  return (
    <>
      <ActionButton label="Allow" subject={rule} look="primary" send={() => call("tool.allow", { request, rule })} />
      <ActionButton label="Allow once" subject={rule} send={() => call("tool.allow", { request, rule, once: true })} />
      <AskButton
        label="Deny"
        title={`Deny request ${request}?`}
        detail="The agent is told, and you are not asked for this rule again."
        confirm="Deny it"
        field={{ label: "Why (optional)", isRequired: false }}
        send={(reason) => call("tool.deny", { request, reason })}
      />
    </>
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
