import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { oneLine, printable } from "../../../core/text.ts";
import type { ChatMessage } from "../../../protocol/status.ts";
import { call } from "../data/api.ts";
import { useTail } from "../data/hooks.ts";
import { useChamber } from "../data/live.ts";
import { usePages } from "../data/query.ts";
import { clockTime, dayName } from "../format.ts";
import { Composer } from "../parts/composer.tsx";
import { LiveSession } from "../parts/live-session.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Empty, Loaded, More } from "../parts/states.tsx";

const PAGE = 50;
/** The end of a proposal's notice, which a button replaces. */
const TERMINAL_ADVICE = /\n\nRead it with `cryo preview.*$/;

export function Chat(): VNode {
  const { status, revision } = useChamber();
  const { current, chat_cleared_at: clearedAt } = status;
  const [shownClearing, showClearing] = useState<string | null>(null);
  const all = clearedAt === shownClearing;
  const pages = usePages(
    PAGE,
    keyOf,
    async (before) => (await call("messages", { limit: PAGE, before: before?.name, all })).data,
    [revision],
    `${clearedAt} ${all}`,
  );
  const box = useTail(pages.data?.items[0]?.name);
  function onSent(): void {
    pages.refresh();
    box.current?.scrollTo(0, box.current.scrollHeight);
  }
  return (
    <>
      <section class="conversation" aria-label="Messages" ref={box}>
        <Loaded query={pages}>
          {({ items, hasOlder }) => (
            <>
              {hasOlder && <More label="Show earlier messages" load={pages.loadOlder} />}
              {!hasOlder && !all && <More label="Show what was cleared" load={() => showClearing(clearedAt)} />}
              {items.length === 0 && !current && (
                <Empty
                  icon="chat"
                  title="No messages"
                  hint="What you write goes to the agent's inbox, and its answer shows here."
                />
              )}
              <div class="messages" role="log">
                {items.map((message, index) => (
                  <Message key={keyOf(message)} message={message} previous={items[index - 1]} />
                ))}
              </div>
            </>
          )}
        </Loaded>
        <LiveSession />
      </section>
      <Composer onSent={onSent} />
    </>
  );
}

function Message({ message, previous }: { message: ChatMessage; previous: ChatMessage | undefined }): VNode {
  const { direction, from, subject, body, timestamp, archived, fields, name } = message;
  const side = from === "cryo" ? "notice" : direction;
  const day = dayName(timestamp);
  return (
    <>
      {(!previous || dayName(previous.timestamp) !== day) && <h2 class="day">{day}</h2>}
      <article
        class={`message ${side} ${fields.fallback_action ? "flagged tone-bad" : fields.question ? "flagged tone-warn" : ""}`}
      >
        <header>
          <b>{printable(from)}</b> <time dateTime={timestamp}>{clockTime(timestamp)}</time>
          {fields.question && <span class="toned">asks you</span>}
          {direction === "inbox" && !archived && <span>in the inbox</span>}
        </header>
        <div class="bubble">
          {!fields.proposal && addsToBody(subject, body ?? "") && <strong class="subject">{printable(subject)}</strong>}
          {body === null ? (
            <p class="muted">A file, given by its path: {printable(name)}</p>
          ) : (
            <Markdown text={fields.proposal ? body.replace(TERMINAL_ADVICE, "") : body} />
          )}
          {fields.proposal && (
            <a class="button" href="#proposals">
              Open the proposal
            </a>
          )}
        </div>
      </article>
    </>
  );
}

/** Most subjects are only the body's first words. */
function addsToBody(subject: string, body: string): boolean {
  return !["Reply", "Question"].includes(subject) && !oneLine(body.slice(0, 2000)).includes(subject.replace(/…$/, ""));
}

function keyOf({ direction, name }: ChatMessage): string {
  return `${direction}/${name}`;
}
