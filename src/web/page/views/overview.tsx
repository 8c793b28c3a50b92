import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { outcomeOf, ownerOf, sinceFailure } from "../../../core/record-text.ts";
import { clip, plural, printable } from "../../../core/text.ts";
import { DAY_MS, formatDuration } from "../../../core/time/duration.ts";
import { totalTokens } from "../../../core/usage.ts";
import { type HistoryRecord, isFailure } from "../../../core/vocabulary.ts";
import type { ChatMessage } from "../../../protocol/messages.ts";
import type { Totals } from "../../../protocol/metrics.ts";
import { linkTo, sessionLink } from "../data/browser.ts";
import { useChamber } from "../data/live.ts";
import { useQuery } from "../data/query.ts";
import { chamberDay, compact, cost, dayAndTime, UNKNOWN } from "../format.ts";
import { Activity, upcoming } from "../parts/activity.tsx";
import { AskButton } from "../parts/controls.tsx";
import { Card, Empty, Loaded, More, Tile } from "../parts/layout.tsx";
import { Body } from "../parts/message.tsx";
import { HowFar } from "../parts/progress.tsx";
import { Relative, toneOf } from "../parts/text.tsx";
import { Limits } from "./spend.tsx";

const READ_SESSIONS = 200;
const LISTED_SESSIONS = 5;
const LISTED_FAILURES = 2;
const LISTED_TODOS = 5;

/** The week at a glance: what happened, what it cost and what comes next. */
export function Overview(): VNode {
  const { status, call } = useChamber();
  const since = chamberDay(status, 6);
  const week = useQuery(async () => {
    const [metrics, history, failures] = await Promise.all([
      call("metrics", { since }),
      call("history", { limit: READ_SESSIONS }),
      call("history", { limit: READ_SESSIONS, failed: true, since }),
    ]);
    return {
      totals: metrics.data.totals,
      records: [...failures.data, ...history.data].sort((a, b) => a.session - b.session),
    };
  }, [status.latest?.session, since]);
  const messages = useQuery(
    () => call("messages", { limit: 20 }),
    [status.latest?.session, status.outbox, status.chat_cleared_at],
  );
  return (
    <Loaded query={week}>
      {({ totals, records }) => (
        <>
          {status.progress && (
            <Card
              title="Progress"
              aside={
                status.progress.at && (
                  <span class="muted small">
                    <Relative time={status.progress.at} />
                  </span>
                )
              }
            >
              <HowFar progress={status.progress} />
            </Card>
          )}
          <Figures totals={totals} />
          <Limits onlyWarnings />
          {status.open_todos > 0 && <Todos />}
          {records.length === 0 ? (
            <Empty
              icon="snow"
              title="No session has ended yet"
              hint={status.running ? "What the agent does will show here." : "`cryo start` runs the first one."}
            />
          ) : (
            <>
              <Activity filter={{ since: "7d" }} />
              <div class="pair">
                <Happenings records={records} />
                <LastWord message={messages.data?.data.findLast(({ direction }) => direction === "outbox")} />
              </div>
            </>
          )}
        </>
      )}
    </Loaded>
  );
}

function Figures({ totals }: { totals: Totals }): VNode {
  const { status } = useChamber();
  const [next] = upcoming(status);
  const tokens = totalTokens(totals.tokens);
  return (
    <div class="tiles">
      <Tile label="Sessions, 7 days" value={totals.sessions}>
        {totals.failed > 0 ? (
          <a class="toned tone-bad" href={linkTo("timeline", "", { failed: "1" })}>
            {totals.failed} failed
          </a>
        ) : (
          "None failed"
        )}{" "}
        · {formatDuration(totals.seconds * 1000)} of work
      </Tile>
      <Tile label="Cost, 7 days" value={cost(totals)}>
        {totals.cost_usd === null ? "None was reported" : `${cost(status.spend.today)} today`}
        {tokens !== null && ` · ${compact(tokens)} tokens`}
      </Tile>
      <Tile label="Next run" value={next && status.running ? <Relative time={next.at} whenPast="Due" /> : UNKNOWN}>
        {!status.running
          ? "The daemon is stopped"
          : next
            ? `${next.loop} · ${dayAndTime(next.at)}`
            : "Nothing by the clock"}
      </Tile>
      <Tile label="In the inbox" value={status.inbox}>
        {plural(status.open_todos, "open todo")}
        {status.jobs.length > 0 && ` · ${plural(status.jobs.length, "job")}`}
      </Tile>
    </div>
  );
}

/** The week's last failures, and the latest sessions with something to say. A loop that repeats itself is listed once. */
function Happenings({ records }: { records: HistoryRecord[] }): VNode {
  const told = new Map<string, HistoryRecord>();
  for (const record of records.toReversed()) {
    const key = `${record.loop} ${record.outcome} ${record.error ?? record.summary}`;
    if ((record.summary || isFailure(record.outcome)) && !told.has(key)) told.set(key, record);
  }
  const failures = [...told.values()]
    .filter(({ outcome, ended_at }) => isFailure(outcome) && Date.parse(ended_at) > Date.now() - 7 * DAY_MS)
    .slice(0, LISTED_FAILURES);
  const listed = [...new Set([...failures, ...told.values()])]
    .slice(0, LISTED_SESSIONS)
    .sort((a, b) => b.session - a.session);
  return (
    <Card title="What happened" aside={<a href={linkTo("timeline")}>All sessions</a>}>
      {told.size === 0 && <p class="muted">No session left a summary.</p>}
      <ul class="happenings">
        {listed.map((record) => {
          const { session, loop, outcome, summary, error, ended_at } = record;
          const good = isFailure(outcome) && records.findLast((one) => one.loop === loop && one.outcome === "ok");
          return (
            <li key={session} class={record.undone ? "tone-warn" : toneOf(outcome)}>
              <i class="dot" />
              <p>
                <a href={sessionLink(session)} title={`Session ${session}`}>
                  <b>{ownerOf({ loop })}</b>
                </a>{" "}
                {(outcome !== "ok" || record.undone) && (
                  <span class="toned">
                    {outcomeOf(record)}
                    {(error ?? summary) && ":"}{" "}
                  </span>
                )}
                <bdi>{printable(clip(error ?? summary ?? "", 200))}</bdi>{" "}
                {good && good.session > session && (
                  <span class="muted">{sinceFailure({ went_well: good.session })}</span>
                )}
              </p>
              <Relative time={ended_at} />
            </li>
          );
        })}
      </ul>
    </Card>
  );
}

function LastWord({ message }: { message: ChatMessage | undefined }): VNode {
  return (
    <Card title="Latest message" aside={<a href={linkTo("chat")}>Open chat</a>}>
      {message ? (
        <>
          <div class="excerpt">
            <Body message={{ ...message, body: message.body && clip(message.body, 1500) }} />
          </div>
          <p class="muted small">
            {printable(message.from)} · <Relative time={message.timestamp} />
          </p>
        </>
      ) : (
        <p class="muted">The agent has sent nothing lately.</p>
      )}
    </Card>
  );
}

/** The open ones, soonest first. */
function Todos(): VNode {
  const { call } = useChamber();
  const [count, setCount] = useState(LISTED_TODOS);
  const timeOf = (at?: string | null): number => Date.parse(at ?? "") || Number.MAX_SAFE_INTEGER;
  const query = useQuery(async () =>
    (await call("todo.list")).data.filter(({ done }) => !done).sort((a, b) => timeOf(a.at) - timeOf(b.at)),
  );
  return (
    <Card title="Reminders and todos">
      <Loaded query={query}>
        {(todos) => (
          <>
            <ul class="entries">
              {todos.slice(0, count).map(({ id, text, at, every, cron, say }) => (
                <li key={id}>
                  <div>
                    <p dir="auto">{printable(text)}</p>
                    <p class="muted small">
                      {printable(
                        [
                          at && (Date.parse(at) ? dayAndTime(at) : at),
                          every && `every ${every}`,
                          cron && `cron ${cron}`,
                          say && "sent to you at no cost",
                        ]
                          .filter(Boolean)
                          .join(" · "),
                      )}
                    </p>
                  </div>
                  <AskButton
                    label="Remove"
                    title={`Remove "${printable(clip(text, 100))}"?`}
                    detail="It will not come up again."
                    confirm="Remove it"
                    send={() => call("todo.remove", { todo: id }).finally(query.refresh)}
                  />
                </li>
              ))}
            </ul>
            {todos.length > count && <More label="Show more" load={() => setCount(count * 4)} />}
          </>
        )}
      </Loaded>
    </Card>
  );
}
