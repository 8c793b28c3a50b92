import { Fragment, type VNode } from "preact";
import { MAIN } from "../../../core/vocabulary.ts";
import type { ChatMessage } from "../../../protocol/messages.ts";
import { useChamber, useKeptState } from "../data/live.ts";
import { usePages } from "../data/query.ts";
import { useTail } from "../data/scroll.ts";
import { dayName } from "../format.ts";
import { Composer } from "../parts/composer.tsx";
import { Empty, Loaded, More } from "../parts/layout.tsx";
import { Message } from "../parts/message.tsx";
import { LiveSession } from "../parts/output.tsx";

const PAGE = 50;

export function Chat(): VNode {
  const { status, revision, call } = useChamber();
  const { current, chat_cleared_at: clearedAt } = status;
  const [shownClearing, showClearing] = useKeptState<string | null>("shown clearing", null);
  const all = clearedAt === shownClearing;
  const pages = usePages(
    PAGE,
    keyOf,
    async (before) => (await call("messages", { limit: PAGE, before: before?.name, all })).data,
    [revision],
    `chat ${clearedAt} ${all}`,
    ({ direction, archived }) => direction === "inbox" && !archived,
  );
  const box = useTail(pages.data?.items[0]?.name, "chat");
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
                  <Fragment key={keyOf(message)}>
                    {isNewDay(message, items[index - 1]) && <h2 class="day">{dayName(message.timestamp)}</h2>}
                    <Message message={message} />
                  </Fragment>
                ))}
              </div>
            </>
          )}
        </Loaded>
        {/* Main's is last, beside the box that writes to it. */}
        {status.sessions
          .toSorted((a, b) => Number(a.loop === MAIN) - Number(b.loop === MAIN))
          .map((running) => (
            <LiveSession key={running.session} running={running} />
          ))}
      </section>
      <Composer onSent={onSent} />
    </>
  );
}

function isNewDay({ timestamp }: ChatMessage, previous: ChatMessage | undefined): boolean {
  return !previous || dayName(previous.timestamp) !== dayName(timestamp);
}

function keyOf({ direction, name }: ChatMessage): string {
  return `${direction}/${name}`;
}
