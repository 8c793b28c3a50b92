import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { attachmentName } from "../../../core/attachments.ts";
import { printable } from "../../../core/text.ts";
import type { ChatMessage } from "../../../protocol/messages.ts";
import { addsToBody, answeredBy, currentBody } from "../../../protocol/views.ts";
import { noticeOnPage } from "../commands.ts";
import { attachmentAddress, fetchWithToken, passOf } from "../data/api.ts";
import { linkTo } from "../data/browser.ts";
import { useChamber } from "../data/live.ts";
import { stayAt } from "../data/scroll.ts";
import { clockTime } from "../format.ts";
import { Answer, Choices } from "./attention.tsx";
import { useAction } from "./controls.tsx";
import { Icon, More } from "./layout.tsx";
import { Markdown, Marked } from "./text.tsx";

/** With `find`, that text is marked, and a long message is shown whole. */
export function Message({ message, find = "" }: { message: ChatMessage; find?: string }): VNode {
  const { direction, from, subject, body, timestamp, archived, fields, name, choices = [] } = message;
  const { status, call } = useChamber();
  const question = status.questions.find(({ file }) => file === name);
  const article = useRef<HTMLElement | null>(null);
  const [whole, setWhole] = useState<ChatMessage | null>(null);
  const [, run] = useAction();
  async function showRest(): Promise<void> {
    const { data } = await call("message", { direction, name });
    stayAt(article.current);
    setWhole(data);
  }
  useEffect(() => {
    if (find && message.is_cut) run(showRest);
  }, [find]);
  const answered = answeredBy(message);
  const side = from === "cryo" ? "notice" : direction;
  const flag = fields.fallback_action ? "flagged tone-bad" : fields.question ? "flagged tone-warn" : "";
  return (
    <article class={`message ${side} ${flag}`} data-place={`${direction}/${name}`} ref={article}>
      <header>
        <b>{printable(from)}</b> <time dateTime={timestamp}>{clockTime(timestamp)}</time>
        {fields.question && <span class="toned">asks you</span>}
        {direction === "inbox" && !archived && <span>in the inbox</span>}
      </header>
      <div class="bubble">
        {answered && (
          <p class="answered" dir="auto" title={printable(answered)}>
            {/* Set apart, so that the quote's own first letter gives the direction. */}
            <bdi>Re:</bdi> {printable(answered)}
          </p>
        )}
        {!fields.proposal && !answered && body !== "" && addsToBody(subject, body) && (
          <strong class="subject" dir="auto">
            <Marked text={subject} find={find} />
          </strong>
        )}
        <Body message={whole ?? message} find={find} />
        {message.is_cut && !whole && <More label="Show the rest of this message" load={() => run(showRest)} />}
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

export function Body({ message, find = "" }: { message: ChatMessage; find?: string }): VNode {
  const body = currentBody(message, useChamber().status);
  return (
    <>
      <Words message={{ ...message, body }} find={find} />
      {message.attachments?.map((path) => (
        <Attachment key={path} path={path} />
      ))}
    </>
  );
}

function Words({ message, find }: { message: ChatMessage; find: string }): VNode {
  const { direction, from, body, name, fields } = message;
  if (body === null) return <p class="muted">A file, given by its path: {printable(name)}</p>;
  if (from === "cryo" || fields.proposal) return <Markdown text={noticeOnPage(body)} isNotice find={find} />;
  // People type paths, globs and code with no thought of Markdown, which would take characters out of them.
  if (direction === "inbox")
    return (
      <p class="verbatim">
        <Marked text={body.trimEnd()} find={find} />
      </p>
    );
  return <Markdown text={body} find={find} />;
}

type Found = { address: string; isImage: boolean; bytes: number } | "gone" | null;

/** The server says from a file's bytes whether it is a picture. Its name decides nothing. */
function Attachment({ path }: { path: string }): VNode {
  const { api, connection } = useChamber();
  const name = printable(attachmentName(path));
  const [found, setFound] = useState<Found>(null);
  useEffect(() => {
    fetchWithToken(attachmentAddress(api, path), { method: "HEAD" }).then(
      (response) => {
        const { status, headers } = response;
        const address = passOf(response);
        const isImage = headers.get("Content-Type")?.startsWith("image/") ?? false;
        if (address) setFound({ address, isImage, bytes: Number(headers.get("Content-Length")) });
        else if (status === 404) setFound("gone");
      },
      // The page says elsewhere that the server is away, and this asks again when it is back.
      () => undefined,
    );
  }, [api, path, connection]);
  if (found === "gone") {
    return (
      <p class="file muted">
        <Icon name="clip" /> <bdi>{name}</bdi> <span>no longer there</span>
      </p>
    );
  }
  return (
    <div class="attachment">
      {found?.isImage && (
        <a href={found.address} target="_blank" rel="noreferrer">
          <img src={found.address} alt={name} loading="lazy" onError={() => setFound({ ...found, isImage: false })} />
        </a>
      )}
      <a class="file" href={found?.address} download>
        <Icon name="clip" /> <bdi>{name}</bdi> {found && <span class="muted">{fileSize(found.bytes)}</span>}
      </a>
    </div>
  );
}

export function fileSize(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 1024 ** 2 ? `${Math.round(bytes / 1024)} kB` : `${(bytes / 1024 ** 2).toFixed(1)} MB`;
}
