import type { VNode } from "preact";

const GRID_LINES = 4;
const MAX_LABELS = 7;

export interface Bar {
  label: string;
  value: number;
  /** All that is known of it, for a pointer and for a screen reader. */
  detail: string;
}

export function BarChart({
  bars,
  limit,
  format,
}: {
  bars: Bar[];
  limit: number;
  format: (value: number) => string;
}): VNode {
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
        {bars.map(({ label, value, detail }, index) => (
          <li key={label} title={detail} aria-label={detail}>
            {value > 0 && (
              <i style={{ height: height(value) }}>{bars.length <= MAX_LABELS && <b>{format(value)}</b>}</i>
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
