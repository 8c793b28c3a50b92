import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { type HistoryRecord, MAIN } from "../../../core/vocabulary.ts";
import { call } from "../data/api.ts";
import { useChamber } from "../data/live.ts";
import { usePages } from "../data/query.ts";
import { clockTime, dayName, runsOf } from "../format.ts";
import { Card } from "../parts/card.tsx";
import { LaneLegend, Lanes, upcoming } from "../parts/lanes.tsx";
import { SessionRow } from "../parts/session.tsx";
import { Empty, Loaded, More } from "../parts/states.tsx";
import { Relative } from "../parts/text.tsx";

const PAGE = 100;

export function Timeline(): VNode {
  const { status } = useChamber();
  const [loop, setLoop] = useState("");
  const pages = usePages<HistoryRecord>(
    PAGE,
    ({ session }) => session,
    async (before) => (await call("history", { limit: PAGE, before: before?.session, loop: loop || null })).data,
    [status.latest?.session],
    loop,
  );
  const filter = (
    <select aria-label="Loop" value={loop} onChange={(event) => setLoop(event.currentTarget.value)}>
      <option value="">All loops</option>
      {[MAIN, ...status.loops.map(({ name }) => name)].map((name) => (
        <option key={name}>{name}</option>
      ))}
    </select>
  );
  return (
    <Loaded query={pages}>
      {({ items, hasOlder }) => (
        <>
          {items.length > 0 && (
            <Card title="Activity" aside={<LaneLegend />}>
              <Lanes records={items} />
            </Card>
          )}
          <Card title="Sessions" aside={filter}>
            <Ahead only={loop} />
            {items.length === 0 && (
              <Empty
                icon="timeline"
                title="No session has ended yet"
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
          </Card>
        </>
      )}
    </Loaded>
  );
}

/** The list runs on upwards, through the running session to the coming wakes. */
function Ahead({ only }: { only: string }): VNode | null {
  const { status } = useChamber();
  const wakes = upcoming(status).filter(({ loop }) => !only || loop === only);
  const current = !only || status.current?.loop === only ? status.current : null;
  if (wakes.length === 0 && !current) return null;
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
      {current && (
        <div class="row tone-busy">
          <time dateTime={current.started_at}>{clockTime(current.started_at)}</time>
          <i class="dot" />
          <b class="loop-name">{current.loop}</b>
          <a class="gist" href="#chat">
            Session {current.session} is running: watch it
          </a>
        </div>
      )}
    </section>
  );
}
