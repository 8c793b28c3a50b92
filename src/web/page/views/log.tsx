import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { printable } from "../../../core/text.ts";
import type { Call } from "../../../protocol/requests.ts";
import { sessionLink } from "../data/browser.ts";
import { useChamber, useKeptState } from "../data/live.ts";
import { useQuery } from "../data/query.ts";
import { isAtEnd, useTail } from "../data/scroll.ts";
import { dayAndTime, exactClockTime, withLocalTimes } from "../format.ts";
import { type LogLine, lastIndexOfRun, readLogLines } from "../log-lines.ts";
import { useAction } from "../parts/controls.tsx";
import { Empty, Loaded, More } from "../parts/layout.tsx";

const PAGE = 300;
const TROUBLE =
  /^(ALERT|error: |--- CRYO INTERRUPTED|agent exited without|quick exit|session timeout)|retries failed|tripped/;

interface Stretch {
  lines: string[];
  hasOlder: boolean;
}

/** Follows the log's end. While the reader is scrolled away from that, the lines hold still. */
export function Log(): VNode {
  const { call, revision } = useChamber();
  const [filter, setFilter] = useState("");
  const [held, hold] = useKeptState<Stretch | null>("held log", null);
  const [earlierLoads, setEarlierLoads] = useKeptState("earlier loads of the log", 0);
  const newest = useQuery(() => lastLines(call, PAGE), [revision], "log");
  const box = useTail(earlierLoads, "log");
  const [, run] = useAction();

  function onScroll(element: HTMLElement): void {
    if (!isAtEnd(element)) hold(held ?? newest.data ?? null);
    else if (!filter) hold(null);
  }
  const showEarlier = (shown: Stretch): void =>
    run(async () => {
      hold(await withEarlier(call, shown));
      setEarlierLoads(earlierLoads + 1);
    });
  function follow(): void {
    hold(null);
    box.current?.scrollTo(0, box.current.scrollHeight);
  }

  return (
    <>
      <div class="toolbar">
        <input
          type="search"
          aria-label="Filter"
          placeholder="Filter the lines shown"
          value={filter}
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
        <button type="button" disabled={!held} onClick={follow}>
          {held ? "Go to the newest" : "Following"}
        </button>
      </div>
      <section class="card log" aria-label="Log lines" ref={box} onScroll={(event) => onScroll(event.currentTarget)}>
        <Loaded query={newest}>
          {(data) => {
            const stretch = held ?? data;
            const lines = readLogLines(stretch.lines, Date.now());
            const shown = lines.filter((line) => asShown(line).join("").toLowerCase().includes(filter.toLowerCase()));
            return (
              <>
                {stretch.hasOlder && <More label="Show earlier lines" load={() => showEarlier(stretch)} />}
                {lines.length === 0 && (
                  <Empty icon="log" title="The log is empty" hint="It begins with `cryo start`." />
                )}
                {lines.length > 0 && shown.length === 0 && <Empty icon="log" title="No line matches" />}
                {shown.map((line, index) => (
                  <Line key={index} line={line} />
                ))}
              </>
            );
          }}
        </Loaded>
      </section>
    </>
  );
}

async function lastLines(call: Call, count: number): Promise<Stretch> {
  const { data: lines } = await call("log", { lines: count });
  return { lines, hasOlder: lines.length >= count };
}

/** The log is read from its end, which may have moved on any distance since these lines were. */
async function withEarlier(call: Call, { lines }: Stretch): Promise<Stretch> {
  for (let count = lines.length + 2 * PAGE; ; count *= 2) {
    const all = await lastLines(call, count);
    const start = lastIndexOfRun(all.lines, lines);
    if (start < PAGE && all.hasOlder) continue;
    // The log was rotated.
    if (start < 0) return { lines, hasOlder: false };
    const from = Math.max(0, start - PAGE);
    return { lines: all.lines.slice(from, start + lines.length), hasOlder: from > 0 || all.hasOlder };
  }
}

/** What a line reads as, which is what the filter looks in. */
function asShown({ text, at, session }: LogLine): [lead: string, rest: string] {
  if (session !== null && at !== null) return [`Session ${session}`, ` · ${dayAndTime(at)}`];
  const rest = printable(/^(Daemon|hibernate):/.test(text) ? withLocalTimes(text) : text);
  return [at === null ? "" : `[${exactClockTime(at)}] `, rest];
}

function Line({ line }: { line: LogLine }): VNode {
  const [{ text, session }, [lead, rest]] = [line, asShown(line)];
  if (session !== null) {
    return (
      <p class="line opening">
        <a href={sessionLink(session)}>{lead}</a>
        {rest}
      </p>
    );
  }
  return (
    <p class={`line ${TROUBLE.test(text) ? "toned tone-bad" : text.startsWith("--- ") ? "muted" : ""}`}>
      {lead && <span class="muted">{lead}</span>}
      {rest}
    </p>
  );
}
