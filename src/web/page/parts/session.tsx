import type { VNode } from "preact";
import { durationOf, outcomeOf } from "../../../core/record-text.ts";
import { oneLine, printable } from "../../../core/text.ts";
import type { HistoryRecord } from "../../../core/vocabulary.ts";
import { clockTime, cost, dayAndTime, tokenDetail } from "../format.ts";
import { toneOf } from "./text.tsx";

/** An ended session as one line, which opens to show all that is known of it. */
export function SessionRow({ record }: { record: HistoryRecord }): VNode {
  const { session, loop, trigger, outcome, summary, started_at } = record;
  const duration = durationOf(record);
  const result = outcomeOf(record).replace("_", " ");
  const facts: [label: string, value: string | null | undefined][] = [
    ["Summary", summary],
    ["Notes", record.notes?.join("\n")],
    ["Session", `${session}, started by ${trigger}: ${dayAndTime(started_at)}, for ${duration}`],
    ["Result", `${result}${record.exit_code === null ? "" : `, exit code ${record.exit_code}`}`],
    ["Agent", [record.agent, record.provider].filter(Boolean).join(" · ")],
    ["Tokens", record.tokens.input === null ? null : tokenDetail(record.tokens)],
    ["Messages", record.messages?.join("\n")],
  ];
  return (
    <details class={`session ${toneOf(outcome)}`}>
      <summary class="row">
        <time dateTime={started_at}>{clockTime(started_at)}</time>
        <i class="dot" />
        <b class="loop-name">{loop}</b>
        <span class="gist">
          {outcome !== "ok" && <span class="toned">{result} </span>}
          {summary ? printable(oneLine(summary)) : <span class="muted">Session {session}</span>}
        </span>
        <span class="figure duration">{duration}</span>
        <span class="figure">{cost(record)}</span>
      </summary>
      <Facts facts={facts} />
    </details>
  );
}

/** Labelled values. One that is empty is left out. */
export function Facts({ facts }: { facts: [label: string, value: string | null | undefined][] }): VNode {
  return (
    <dl class="facts">
      {facts.map(
        ([label, value]) =>
          value && (
            <div key={label}>
              <dt>{label}</dt>
              <dd>{printable(value)}</dd>
            </div>
          ),
      )}
    </dl>
  );
}
