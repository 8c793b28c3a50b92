import type { VNode } from "preact";
import { costCaveat } from "../../../core/cost.ts";
import { dollars, plural } from "../../../core/text.ts";
import { formatDuration } from "../../../core/time/duration.ts";
import { totalTokens } from "../../../core/usage.ts";
import type { Metrics, Totals } from "../../../protocol/metrics.ts";
import type { CostLimit, Status } from "../../../protocol/status.ts";
import { limitNotes } from "../../../protocol/views.ts";
import { useChamber, useKeptState } from "../data/live.ts";
import { useQuery } from "../data/query.ts";
import { chamberDay, compact, cost } from "../format.ts";
import { Allowance, Card, Choice, Empty, Loaded } from "../parts/layout.tsx";
import { Sentence } from "../parts/text.tsx";

const DATE = new Intl.DateTimeFormat(undefined, { day: "numeric", month: "short", timeZone: "UTC" });

interface Measure {
  title: string;
  limit: "cost_per_day" | "tokens_per_day" | "sessions_per_day";
  of(totals: Totals): number | null;
  format(value: number): string;
  /** For a figure that says more than its number. */
  word?(totals: Totals): string;
}

const COST: Measure = {
  title: "Cost",
  limit: "cost_per_day",
  of: ({ cost_usd }) => cost_usd,
  format: dollars,
  word: (totals) => cost(totals, "column"),
};
const MEASURES: Measure[] = [
  COST,
  { title: "Tokens", limit: "tokens_per_day", of: ({ tokens }) => totalTokens(tokens), format: compact },
  { title: "Sessions", limit: "sessions_per_day", of: ({ agent_sessions }) => agent_sessions, format: compact },
];

export function Spend(): VNode {
  const { status, call } = useChamber();
  const [days, setDays] = useKeptState("days of spend", 7);
  const since = chamberDay(status, days - 1);
  const query = useQuery(
    async () => ({ days, metrics: (await call("metrics", { since })).data }),
    [status.latest?.session, since],
  );
  const { today, month, limits, cost_limits } = status.spend;
  const shared = (name: string): CostLimit | undefined =>
    cost_limits.find(({ key, scope }) => key === name && scope === "shared");
  return (
    <>
      <div class="tiles">
        <Allowance label="Cost today" used={today} limit={limits.cost_per_day} shared={shared("cost_per_day")} />
        <Allowance
          label="Cost this month"
          used={month}
          limit={limits.cost_per_month}
          shared={shared("cost_per_month")}
        />
        <Allowance label="Tokens today" used={today.tokens} limit={limits.tokens_per_day} />
        <Allowance label="Sessions today" used={today.sessions} limit={limits.sessions_per_day} />
      </div>
      <Limits />
      <Loaded query={query}>
        {(loaded) => (
          <>
            <Daily status={status} {...loaded} setDays={setDays} />
            {loaded.metrics.totals.sessions > 0 && (
              <div class="pair">
                <Breakdown title="By loop" rows={loaded.metrics.loops.map((row) => [row.loop, row])} />
                <Breakdown
                  title="By provider"
                  rows={loaded.metrics.providers.map((row) => [row.provider || "default", row])}
                />
              </div>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}

function Daily(props: { status: Status; metrics: Metrics; days: number; setDays: (days: number) => void }): VNode {
  const { status, metrics, days, setDays } = props;
  const [chosen, choose] = useKeptState<Measure | null>("measure of spend", null);
  const measure = chosen ?? MEASURES.find(({ of }) => of(metrics.totals) !== null) ?? COST;
  const total = measure.of(metrics.totals);
  const bars = Array.from({ length: days }, (_, index) => {
    const day = chamberDay(status, days - 1 - index);
    const [label, totals] = [DATE.format(new Date(day)), metrics.days.find((row) => row.day === day)];
    return {
      label,
      value: (totals && measure.of(totals)) ?? 0,
      figure: totals && measure.word?.(totals),
      detail: `${label}: ${totals ? describe(totals) : "no sessions"}`,
    };
  });
  const choices = (
    <div class="actions">
      <Choice
        label="Measure"
        options={MEASURES.map((option) => [option, option.title])}
        value={measure}
        choose={choose}
      />
      <Choice
        label="Period"
        options={[1, 7, 30, 90].map((count) => [count, count === 1 ? "Today" : `${count} days`])}
        value={days}
        choose={setDays}
      />
    </div>
  );
  return (
    <Card title={`${measure.title} ${days === 1 ? "today" : "by day"}`} aside={choices}>
      {metrics.totals.sessions === 0 ? (
        <Empty icon="spend" title="No sessions in this period" />
      ) : total === null ? (
        <Empty
          icon="spend"
          title="The agent reported no such figure"
          hint="A custom agent reports with `cryo-agent usage`, and a provider's `price` turns tokens into an estimate."
        />
      ) : (
        <>
          <BarChart bars={bars} limit={status.spend.limits[measure.limit]} format={measure.format} />
          <p class="muted small">
            In all: {describe(metrics.totals)}, {formatDuration(metrics.totals.seconds * 1000)} of work.
            {` ${costCaveat(metrics.totals)}`}
            {measure.limit === "sessions_per_day" &&
              total < metrics.totals.sessions &&
              " The bars leave out the runs of shell commands, as the limit does."}
          </p>
        </>
      )}
    </Card>
  );
}

function Breakdown({ title, rows }: { title: string; rows: [name: string, totals: Totals][] }): VNode {
  return (
    <Card title={title}>
      <div class="sideways">
        <table class="figures">
          <thead>
            <tr>
              {["Name", "Sessions", "Failed", "Tokens", "Cost"].map((heading) => (
                <th key={heading}>{heading}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows
              .toSorted(([, a], [, b]) => (b.cost_usd ?? 0) - (a.cost_usd ?? 0))
              .map(([name, totals]) => (
                <tr key={name}>
                  <th scope="row">{name}</th>
                  <td>{totals.sessions}</td>
                  <td class={totals.failed > 0 ? "toned tone-bad" : "muted"}>{totals.failed}</td>
                  <td>{compact(totalTokens(totals.tokens))}</td>
                  <td>{cost(totals, "column")}</td>
                </tr>
              ))}
          </tbody>
        </table>
      </div>
    </Card>
  );
}

function describe(totals: Totals): string {
  const tokens = totalTokens(totals.tokens);
  return [
    totals.cost_usd !== null && cost(totals),
    tokens !== null && `${compact(tokens)} tokens`,
    plural(totals.sessions, "session"),
  ]
    .filter(Boolean)
    .join(", ");
}

/** Cost limits that are near, the loops' own, the quota's windows and the active hours. */
export function Limits({ onlyWarnings = false }: { onlyWarnings?: boolean }): VNode | null {
  const notes = limitNotes(useChamber().status).filter(({ isWarning }) => isWarning || !onlyWarnings);
  if (notes.length === 0) return null;
  return (
    <Card title="Limits">
      {notes.map(({ text, isWarning }) => (
        <p key={text} class={isWarning ? "toned tone-warn" : undefined}>
          <Sentence text={text} />
        </p>
      ))}
    </Card>
  );
}

const GRID_LINES = 4;
const MAX_LABELS = 7;

interface Bar {
  label: string;
  value: number;
  figure?: string | undefined;
  /** All that is known of it, for a pointer and for a screen reader. */
  detail: string;
}

function BarChart({ bars, limit, format }: { bars: Bar[]; limit: number; format: (value: number) => string }): VNode {
  const highest = Math.max(...bars.map(({ value }) => value));
  // A limit far above the bars would flatten them.
  const showsLimit = limit > 0 && limit <= highest * 3;
  const step = roundStep(Math.max(highest, showsLimit ? limit : 0) / GRID_LINES);
  const lines = Math.max(1, Math.ceil(Math.max(highest, showsLimit ? limit : 0) / step));
  const height = (value: number): string => `${(value / (step * lines)) * 100}%`;
  const labelEvery = Math.ceil(bars.length / MAX_LABELS);
  return (
    <div class="chart">
      {Array.from({ length: lines + 1 }, (_, line) => (
        <span key={line} class="grid-line" style={{ bottom: height(line * step) }}>
          <b>{format(line * step)}</b>
        </span>
      ))}
      {showsLimit && (
        <span class="limit-line tone-warn" style={{ bottom: height(limit) }}>
          <b>daily limit</b>
        </span>
      )}
      <ol>
        {bars.map(({ label, value, figure, detail }, index) => (
          <li key={label} title={detail} aria-label={detail}>
            {value > 0 && (
              <i style={{ height: height(value) }}>{bars.length <= MAX_LABELS && <b>{figure ?? format(value)}</b>}</i>
            )}
            {(bars.length - 1 - index) % labelEvery === 0 && <span>{label}</span>}
          </li>
        ))}
      </ol>
    </div>
  );
}

/** The next of 1, 2, 5, 10, 20 and so on. */
function roundStep(rough: number): number {
  const magnitude = 10 ** Math.floor(Math.log10(rough || 1));
  return magnitude * ([1, 2, 5].find((factor) => factor * magnitude >= rough) ?? 10);
}
