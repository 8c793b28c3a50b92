import type { VNode } from "preact";
import { oneLine, printable } from "../../../core/text.ts";
import { answeredBy } from "../../../protocol/message-text.ts";
import type { ChatMessage } from "../../../protocol/messages.ts";
import { linkTo } from "../data/address.ts";
import { useChamber } from "../data/live.ts";
import { clockTime } from "../format.ts";
import { inBrowserWords } from "../words.ts";
import { Attachment } from "./attachment.tsx";
import { Answer, Choices } from "./choices.tsx";
import { Markdown } from "./markdown.tsx";

export function Message({ message }: { message: ChatMessage }): VNode {
  const { direction, from, subject, body, timestamp, archived, fields, name, attachments = [], choices = [] } = message;
  const question = useChamber().status.questions.find(({ file }) => file === name);
  const answered = answeredBy(message);
  const side = from === "cryo" ? "notice" : direction;
  const flag = fields.fallback_action ? "flagged tone-bad" : fields.question ? "flagged tone-warn" : "";
  return (
    <article class={`message ${side} ${flag}`}>
      <header>
        <b>{printable(from)}</b> <time dateTime={timestamp}>{clockTime(timestamp)}</time>
        {fields.question && <span class="toned">asks you</span>}
        {direction === "inbox" && !archived && <span>in the inbox</span>}
      </header>
      <div class="bubble">
        {answered && (
          <p class="answered" dir="auto" title={printable(answered)}>
            Re: {printable(answered)}
          </p>
        )}
        {!fields.proposal && !answered && body !== "" && addsToBody(subject, body ?? "") && (
          <strong class="subject" dir="auto">
            {printable(subject)}
          </strong>
        )}
        <Body message={message} />
        {attachments.map((path) => (
          <Attachment key={path} path={path} />
        ))}
        <Choices question={question} />
        {question && (
          <div class="choices">
            <Answer question={question} />
          </div>
        )}
        {!question && choices.length > 0 && <p class="muted small">Choices: {printable(choices.join(" · "))}</p>}
        {fields.proposal && (
          <a class="button" href={linkTo("proposals", fields.proposal)}>
            Open the proposal
          </a>
        )}
      </div>
    </article>
  );
}

export function Body({ message: { direction, from, body, name, fields } }: { message: ChatMessage }): VNode {
  if (body === null) return <p class="muted">A file, given by its path: {printable(name)}</p>;
  if (from === "cryo" || fields.proposal) return <Markdown text={inBrowserWords(body)} isNotice />;
  // People type paths, globs and code with no thought of Markdown, which would take characters out of them.
  if (direction === "inbox") return <p class="verbatim">{printable(body.trimEnd())}</p>;
  return <Markdown text={body} />;
}

/** Most subjects are only the body's first words. */
function addsToBody(subject: string, body: string): boolean {
  return (
    !["Reply", "Message", "Question"].includes(subject) &&
    !oneLine(body.slice(0, 2000)).includes(subject.replace(/…$/, ""))
  );
}
