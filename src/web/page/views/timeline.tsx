import type { VNode } from "preact";
import { durationOf, outcomeOf, ownerOf } from "../../../core/record-text.ts";
import { clip, oneLine, printable } from "../../../core/text.ts";
import { type HistoryRecord, MAIN } from "../../../core/vocabulary.ts";
import { type Address, linkTo, replaceAddress, sessionLink } from "../data/browser.ts";
import { useChamber } from "../data/live.ts";
import { usePages } from "../data/query.ts";
import { clockTime, cost, dayName, runsOf } from "../format.ts";
import { Activity, upcoming } from "../parts/activity.tsx";
import { Card, Choice, Empty, Loaded, More } from "../parts/layout.tsx";
import { Relative, toneOf } from "../parts/text.tsx";

const PAGE = 100;
const PERIODS: [string, string][] = [
  ["1d", "24 hours"],
  ["7d", "7 days"],
  ["30d", "30 days"],
  ["all", "All"],
];
const RESULTS: [string, string][] = [
  ["", "All sessions"],
  ["1", "Failed"],
];

/** Its filters are in the address, so that a link can name them and the way back from a session keeps them. */
export function Timeline({ address: { options } }: { address: Address }): VNode {
  const { status, call, revision } = useChamber();
  const { loop = "", failed = "", period = "7d" } = options;
  const choose = (change: Address["options"]): void =>
    replaceAddress(linkTo("timeline", "", { ...options, ...change }));
  const filter = { loop: loop || null, failed: failed !== "", since: period === "all" ? null : period };
  const pages = usePages<HistoryRecord>(
    PAGE,
    ({ session }) => session,
    async (before) => (await call("history", { ...filter, limit: PAGE, before: before?.session })).data,
    [revision],
    `history ${loop} ${failed} ${period}`,
  );
  const loops = new Set([MAIN, ...status.loops.map(({ name }) => name), loop || MAIN]);
  const filters = (
    <div class="actions">
      <Choice label="Result" options={RESULTS} value={failed} choose={(value) => choose({ failed: value })} />
      <select aria-label="Loop" value={loop} onChange={(event) => choose({ loop: event.currentTarget.value })}>
        <option value="">All loops</option>
        {[...loops].map((name) => (
          <option key={name} value={name}>
            {ownerOf({ loop: name })}
          </option>
        ))}
      </select>
    </div>
  );
  return (
    <>
      {status.latest && (
        <Activity
          filter={filter}
          aside={
            <Choice label="Period" options={PERIODS} value={period} choose={(value) => choose({ period: value })} />
          }
        />
      )}
      <Card title="Sessions" aside={filters}>
        {!failed && <Ahead only={loop} />}
        <Loaded query={pages}>
          {({ items, hasOlder }) => (
            <>
              {items.length === 0 && (
                <Empty
                  icon="timeline"
                  title={`No session has ${failed ? "failed" : "ended"}${!status.latest ? " yet" : filter.since ? " in this period" : ""}`}
                  hint="Each will be listed here, with its summary and cost."
                />
              )}
              {runsOf(items.toReversed(), ({ started_at }) => dayName(started_at)).map(([day, records]) => (
                <section key={day}>
                  <h3 class="group">{day}</h3>
                  {records.map((record) => (
                    <SessionRow key={record.session} record={record} />
                  ))}
                </section>
              ))}
              {hasOlder && <More label="Show earlier sessions" load={pages.loadOlder} />}
            </>
          )}
        </Loaded>
      </Card>
    </>
  );
}

/** The list runs on upwards, through the running session to the coming wakes. */
function Ahead({ only }: { only: string }): VNode | null {
  const { status } = useChamber();
  const wakes = upcoming(status).filter(({ loop }) => !only || loop === only);
  const running = status.sessions.filter(({ loop }) => !only || loop === only);
  if (wakes.length === 0 && running.length === 0) return null;
  return (
    <section aria-label="Coming up">
      <h3 class="group">{status.running ? "Coming up" : "Coming up, once the daemon runs"}</h3>
      {wakes.toReversed().map(({ loop, at, why }) => (
        <div key={loop} class="row">
          <time dateTime={at}>{clockTime(at)}</time>
          <i class="dot next" />
          <b class="loop-name">{loop}</b>
          <span class="gist muted">
            {dayName(at)}, <Relative time={at} whenPast="due" /> · {why}
          </span>
        </div>
      ))}
      {running.toReversed().map((current) => (
        <div key={current.session} class="row tone-busy">
          <time dateTime={current.started_at}>{clockTime(current.started_at)}</time>
          <i class="dot" />
          <b class="loop-name">{printable(ownerOf(current))}</b>
          <a class="gist" href={sessionLink(current.session)}>
            Session {current.session} is running: watch it
          </a>
        </div>
      ))}
    </section>
  );
}

/** An ended session as one line, which leads to its record. */
function SessionRow({ record }: { record: HistoryRecord }): VNode {
  const { session, outcome, summary, error, started_at } = record;
  const gist = error ?? summary;
  return (
    <a class={`session row ${record.undone ? "tone-warn" : toneOf(outcome)}`} href={sessionLink(session)}>
      <time dateTime={started_at}>{clockTime(started_at)}</time>
      <i class="dot" />
      <b class="loop-name">{printable(ownerOf(record))}</b>
      <span class="gist">
        {(outcome !== "ok" || record.undone) && <span class="toned">{outcomeOf(record).replace("_", " ")} </span>}
        {gist ? <bdi>{printable(oneLine(clip(gist, 500)))}</bdi> : <span class="muted">Session {session}</span>}
      </span>
      <span class="figure duration">{durationOf(record)}</span>
      <span class="figure">{cost(record, "column")}</span>
    </a>
  );
}
