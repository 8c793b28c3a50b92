import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { printable } from "../../../core/text.ts";
import { call } from "../data/api.ts";
import { useTail } from "../data/hooks.ts";
import { useChamber } from "../data/live.ts";
import { useQuery } from "../data/query.ts";
import { Empty, Loaded, More } from "../parts/states.tsx";

const PAGE = 300;
const STAMPED = /^(\[[\d:]+\] )?(.*)$/s;
const TROUBLE = /^(ALERT|--- CRYO INTERRUPTED|agent exited without|quick exit|session timeout)|retries failed|tripped/;

export function Log(): VNode {
  const { revision } = useChamber();
  const [count, setCount] = useState(PAGE);
  const [filter, setFilter] = useState("");
  const log = useQuery(async () => ({ count, lines: (await call("log", { lines: count })).data }), [revision, count]);
  const box = useTail(log.data?.count);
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
        <p class="muted small">cryo.log, live</p>
      </div>
      <section class="card log" aria-label="Log lines" ref={box}>
        <Loaded query={log}>
          {({ lines, count: asked }) => {
            const shown = lines.filter((line) => line.toLowerCase().includes(filter.toLowerCase()));
            return (
              <>
                {lines.length >= asked && <More label="Show earlier lines" load={() => setCount(asked + PAGE)} />}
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

function Line({ line }: { line: string }): VNode {
  const [, stamp, text = ""] = STAMPED.exec(printable(line)) ?? [];
  const look = TROUBLE.test(text)
    ? "toned tone-bad"
    : line.startsWith("--- CRYO SESSION")
      ? "opening"
      : line.startsWith("--- ")
        ? "muted"
        : "";
  return (
    <p class={`line ${look}`}>
      {stamp && <span class="muted">{stamp}</span>}
      {text}
    </p>
  );
}
