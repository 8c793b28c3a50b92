import type { VNode } from "preact";
import { clip, plural, printable } from "../../../core/text.ts";
import { DAY_MS, formatDuration } from "../../../core/time/duration.ts";
import { totalTokens } from "../../../core/usage.ts";
import { type HistoryRecord, isFailure } from "../../../core/vocabulary.ts";
import type { ChatMessage, Totals } from "../../../protocol/status.ts";
import { call } from "../data/api.ts";
import { useChamber } from "../data/live.ts";
import { useQuery } from "../data/query.ts";
import { chamberDay, compact, cost, dayAndTime, UNKNOWN } from "../format.ts";
import { Card, Tile } from "../parts/card.tsx";
import { LaneLegend, Lanes, upcoming } from "../parts/lanes.tsx";
import { Markdown } from "../parts/markdown.tsx";
import { Empty, Loaded } from "../parts/states.tsx";
import { Relative, toneOf } from "../parts/text.tsx";

const DRAWN_SESSIONS = 500;
const LISTED_SESSIONS = 5;
const LISTED_FAILURES = 2;

/** The week at a glance: what happened, what it cost and what comes next. */
export function Overview(): VNode {
  const { status } = useChamber();
  const since = chamberDay(status, 6);
  const week = useQuery(async () => {
    const [metrics, history] = await Promise.all([
      call("metrics", { since }),
      call("history", { limit: DRAWN_SESSIONS }),
    ]);
    return { totals: metrics.data.totals, records: history.data };
  }, [status.latest?.session, since]);
  const messages = useQuery(
    () => call("messages", { limit: 20 }),
    [status.latest?.session, status.outbox, status.chat_cleared_at],
  );
  return (
    <Loaded query={week}>
      {({ totals, records }) => (
        <>
          <Figures totals={totals} />
          {records.length === 0 ? (
            <Empty
              icon="snow"
              title="No session has ended yet"
              hint={status.running ? "What the agent does will show here." : "`cryo start` runs the first one."}
            />
          ) : (
            <>
              <Card title="Activity" aside={<LaneLegend />}>
                <Lanes records={records} />
              </Card>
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
        {totals.failed > 0 ? <span class="toned tone-bad">{totals.failed} failed</span> : "None failed"} ·{" "}
        {formatDuration(totals.seconds * 1000)} of work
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
    const key = `${record.loop} ${record.outcome} ${record.summary}`;
    if ((record.summary || isFailure(record.outcome)) && !told.has(key)) told.set(key, record);
  }
  const failures = [...told.values()]
    .filter(({ outcome, ended_at }) => isFailure(outcome) && Date.parse(ended_at) > Date.now() - 7 * DAY_MS)
    .slice(0, LISTED_FAILURES);
  const listed = [...new Set([...failures, ...told.values()])]
    .slice(0, LISTED_SESSIONS)
    .sort((a, b) => b.session - a.session);
  return (
    <Card title="What happened" aside={<a href="#timeline">All sessions</a>}>
      {told.size === 0 && <p class="muted">No session left a summary.</p>}
      <ul class="happenings">
        {listed.map(({ session, loop, outcome, summary, ended_at }) => (
          <li key={session} class={toneOf(outcome)}>
            <i class="dot" />
            <p>
              <b>{loop}</b>{" "}
              {outcome !== "ok" && (
                <span class="toned">
                  {outcome}
                  {summary && ":"}{" "}
                </span>
              )}
              {printable(clip(summary ?? "", 200))}
            </p>
            <Relative time={ended_at} />
          </li>
        ))}
      </ul>
    </Card>
  );
}

function LastWord({ message }: { message: ChatMessage | undefined }): VNode {
  return (
    <Card title="Latest message" aside={<a href="#chat">Open chat</a>}>
      {message ? (
        <>
          <div class="excerpt">
            <Markdown text={clip(message.body ?? message.name, 1500)} />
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
