import type { ComponentChild, VNode } from "preact";
import { DAY_MS, formatDuration, HOUR_MS, MINUTE_MS } from "../../../core/time/duration.ts";
import { isTaskLoop, MAIN } from "../../../core/vocabulary.ts";
import type { ActivityMark } from "../../../protocol/sessions.ts";
import type { Status } from "../../../protocol/status.ts";
import { sessionLink, useNow } from "../data/browser.ts";
import { useChamber } from "../data/live.ts";
import { useQuery } from "../data/query.ts";
import { clockTime, dayAndTime, midnightOf } from "../format.ts";
import { Card, Loaded } from "./layout.tsx";
import { toneOf } from "./text.tsx";

interface Filter {
  since: string | null;
  loop?: string | null;
  failed?: boolean;
}

/** Every session of a period, however many of them a list has loaded. */
export function Activity({ filter, aside }: { filter: Filter; aside?: ComponentChild }): VNode {
  const { call, status } = useChamber();
  const marks = useQuery(
    () => call("activity", filter),
    [status.latest?.session],
    `activity ${JSON.stringify(filter)}`,
  );
  return (
    <Card
      title="Activity"
      aside={
        <div class="actions">
          <LaneLegend />
          {aside}
        </div>
      }
    >
      <Loaded query={marks}>{({ data }) => <Lanes sessions={data} only={filter.loop ?? null} />}</Loaded>
    </Card>
  );
}

const MAX_TICKS = 7;
const TICK_STEPS_MS = [5 * MINUTE_MS, 15 * MINUTE_MS, HOUR_MS, 3 * HOUR_MS, 6 * HOUR_MS, DAY_MS];
const WEEKDAY = new Intl.DateTimeFormat(undefined, { weekday: "short" });
const DATE = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short" });
/** The share of the width that lies ahead of now. It has a scale of its own, which ends at the last wake. */
const AHEAD = 0.13;

interface Mark {
  loop: string;
  fromAt: number;
  toAt: number;
  look: string;
  title: string;
  link?: string;
}

/** A lane for each loop: its sessions, running on past now to its next wake. */
function Lanes({ sessions, only }: { sessions: ActivityMark[]; only: string | null }): VNode {
  const { status } = useChamber();
  const now = useNow(15_000);
  const marks = marksOf(sessions, status, now).filter(({ loop }) => only === null || loop === only);
  const pastMs = marks.reduce((most, { fromAt }) => Math.max(most, (now - fromAt) * 1.02), 20 * MINUTE_MS);
  const [startAt, spanMs] = [now - pastMs, pastMs / (1 - AHEAD)];
  const share = (ms: number): string => `${Math.max(0, Math.min(99, (ms / spanMs) * 100))}%`;
  const aheadMs = marks.reduce((most, { fromAt }) => Math.max(most, fromAt - now), MINUTE_MS);
  const placeOf = (at: number): string =>
    share(at > now ? pastMs + ((at - now) / aheadMs) * (spanMs - pastMs) * 0.85 : at - startAt);
  const lanes = [...new Set([laneOf(only ?? MAIN), ...marks.map(({ loop }) => laneOf(loop)).sort()])];
  return (
    <figure class="lanes" aria-label={`Sessions of ${lanes.join(", ")} since ${dayAndTime(startAt)}`}>
      <div class="lane-grid">
        <span class="ahead" style={{ left: share(pastMs) }}>
          <b>now</b>
          {aheadMs > MINUTE_MS && <b class="end">+{formatDuration(aheadMs).split(" ")[0]}</b>}
        </span>
        {ticksOf(startAt, now - spanMs * 0.05).map(([at, label]) => (
          <span key={at} class="tick" style={{ left: share(at - startAt) }}>
            <b>{label}</b>
          </span>
        ))}
      </div>
      {lanes.map((lane) => (
        <div key={lane} class="lane">
          <span title={lane}>{lane}</span>
          <div>
            {marks
              .filter(({ loop }) => laneOf(loop) === lane)
              .map(({ fromAt, toAt, look, title, link }) => (
                // The list of sessions has the same links, so the keyboard is spared hundreds of stops.
                <a
                  key={title}
                  href={link}
                  tabIndex={-1}
                  class={look}
                  title={title}
                  style={{ left: placeOf(fromAt), width: share(toAt - Math.max(fromAt, startAt)) }}
                >
                  <span class="unseen">{title}</span>
                </a>
              ))}
          </div>
        </div>
      ))}
    </figure>
  );
}

function LaneLegend(): VNode {
  return (
    <p class="legend">
      <i class="tone-good" /> ok <i class="tone-bad" /> failed <i class="next" /> next
    </p>
  );
}

/** When each loop next runs by the clock, soonest first. */
export function upcoming({ next_wake, loops }: Status): { loop: string; at: string; why: string }[] {
  return [{ name: MAIN, next_run: next_wake, schedule: "its next wake" }, ...loops]
    .flatMap(({ name, next_run, schedule }) => (next_run ? { loop: name, at: next_run, why: schedule } : []))
    .sort((a, b) => Date.parse(a.at) - Date.parse(b.at));
}

function marksOf(ended: ActivityMark[], status: Status, now: number): Mark[] {
  const running = status.sessions.map((one) => ({
    ...one,
    ended_at: new Date(now).toISOString(),
    outcome: "running",
    sessions: 1,
  }));
  const sessions = [...ended, ...running].map(({ session, loop, started_at, ended_at, outcome, sessions: count }) => ({
    loop,
    fromAt: Date.parse(started_at),
    toAt: Date.parse(ended_at),
    look: toneOf(outcome),
    title: `Session ${session}, ${outcome}: ${dayAndTime(started_at)}${count > 1 ? `, and ${count - 1} more near it` : ""}`,
    link: sessionLink(session),
  }));
  const wakes = upcoming(status).map(({ loop, at }) => {
    const dueAt = Math.max(now, Date.parse(at));
    return { loop, fromAt: dueAt, toAt: dueAt, look: "next", title: `Next: ${dayAndTime(at)}` };
  });
  return [...sessions, ...wakes];
}

/** The steps of a proposal, such as p1.2, share a lane, and so do all tasks. */
function laneOf(loop: string): string {
  return isTaskLoop(loop) ? "tasks" : loop.replace(/^(p\d+)\.\d+$/, "proposal $1");
}

function ticksOf(fromAt: number, toAt: number): [at: number, label: string][] {
  const stepMs =
    TICK_STEPS_MS.find((step) => (toAt - fromAt) / step <= MAX_TICKS) ??
    Math.ceil((toAt - fromAt) / DAY_MS / 4) * DAY_MS;
  const ticks: [number, string][] = [];
  for (
    let at = midnightOf(fromAt);
    at < toAt;
    at = stepMs >= DAY_MS ? midnightOf(at + stepMs + DAY_MS / 2) : at + stepMs
  ) {
    if (at >= fromAt)
      ticks.push([at, at === midnightOf(at) ? (stepMs > DAY_MS ? DATE : WEEKDAY).format(at) : clockTime(at)]);
  }
  return ticks;
}
