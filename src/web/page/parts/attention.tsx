import type { VNode } from "preact";
import { MAIN } from "../../../core/vocabulary.ts";
import type { Attention as Item } from "../../../protocol/status.ts";
import { linkTo, sessionLink } from "../data/address.ts";
import { useChamber } from "../data/live.ts";
import { ActionButton } from "./actions.tsx";
import { Answer, Choices } from "./choices.tsx";
import { Icon, type IconName } from "./icon.tsx";
import { Markdown, withoutMarks } from "./markdown.tsx";
import { Sentence } from "./text.tsx";
import { ToolChoices, ToolRequest } from "./tool-request.tsx";

const ICONS: Partial<Record<Item["kind"], IconName>> = { question: "question", proposal: "proposals" };
const ASKS = "The agent asks:";

/** What waits on the user. It heads every view, folded to one line where it isn't `isOpen`. */
export function Attention({ isOpen }: { isOpen: boolean }): VNode | null {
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
export function Entry({ item }: { item: Item }): VNode {
  return (
    <>
      {item.kind === "permission" ? <ToolRequest item={item} /> : <Matter item={item} />}
      <div class="actions">{item.kind === "permission" ? <ToolChoices item={item} /> : <Ways item={item} />}</div>
    </>
  );
}

export function Matter({ item }: { item: Item }): VNode {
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

function Ways({ item: { kind, id, session, denial } }: { item: Item }): VNode {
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
