import type { ComponentChild, ComponentChildren, VNode } from "preact";
import type { Cost } from "../../../core/cost.ts";
import { costOf } from "../../../core/cost.ts";
import { dollars, printable } from "../../../core/text.ts";
import type { CostLimit } from "../../../protocol/status.ts";
import { COMMAND, pageToken } from "../data/api.ts";
import { type Live, useChamber } from "../data/live.ts";
import type { Query } from "../data/query.ts";
import { compact, cost } from "../format.ts";
import { Sentence } from "./text.tsx";

const PATHS = {
  snow: "M12 3v18M4.2 7.5l15.6 9M4.2 16.5l15.6-9M9.5 4.5L12 7l2.5-2.5M9.5 19.5L12 17l2.5 2.5",
  overview: "M4 4h7v9H4zM15 4h5v5h-5zM15 13h5v7h-5zM4 17h7v3H4z",
  chat: "M4 5h16v11H10l-4 4v-4H4z",
  timeline: "M12 21a9 9 0 1 0 0-18 9 9 0 0 0 0 18zM12 7v5l3 2",
  loops: "M4 12V10a3 3 0 0 1 3-3h13l-3-3M20 12v2a3 3 0 0 1-3 3H4l3 3",
  proposals: "M6 3h8l5 5v13H6zM9.5 14l2 2 4-4",
  tasks: "M4 4h4v16H4zM10 4h4v10h-4zM16 4h4v13h-4z",
  spend: "M5 20v-7M12 20V4M19 20V9",
  log: "M4 6h16M4 12h16M4 18h10",
  search: "M10.5 17a6.5 6.5 0 1 0 0-13 6.5 6.5 0 0 0 0 13zM15.5 15.5L20 20",
  files: "M4 20l1-4L16 5l3 3L8 19zM14 7l3 3",
  settings: "M4 7h8M18 7h2M4 17h2M12 17h8M15 10a3 3 0 1 0 0-6 3 3 0 0 0 0 6zM9 20a3 3 0 1 0 0-6 3 3 0 0 0 0 6z",
  alert: "M12 4l9 16H3zM12 10v4M12 17v.1",
  question: "M12 21a9 9 0 1 0 0-18 9 9 0 0 0 0 18zM9.5 9.5a2.5 2.5 0 1 1 3.5 2.3c-.7.4-1 .9-1 1.7M12 16.8v.1",
  clip: "M19 11.5l-7 7a4.6 4.6 0 0 1-6.5-6.5l7.5-7.5a3 3 0 0 1 4.3 4.3L10 16a1.4 1.4 0 0 1-2-2l6.5-6.5",
  check: "M5 12.5l4.5 4.5L19 7",
  cross: "M6 6l12 12M18 6L6 18",
  chevron: "M9 6l6 6-6 6",
  theme: "M12 21a9 9 0 1 0 0-18 9 9 0 0 0 0 18zM12 6v12a6 6 0 0 0 0-12M13.5 7v10M15 8v8M16.5 9v6",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}

export function Card(props: { title: string; aside?: ComponentChildren; children: ComponentChildren }): VNode {
  return (
    <section class="card" aria-label={props.title}>
      <header>
        <h2>{props.title}</h2>
        {props.aside}
      </header>
      {props.children}
    </section>
  );
}

/** One figure, with a line about it. */
export function Tile(props: { label: string; value: ComponentChildren; children: ComponentChildren }): VNode {
  return (
    <section class="tile" aria-label={props.label}>
      <h2>{props.label}</h2>
      <strong>{props.value}</strong>
      <div class="muted">{props.children}</div>
    </section>
  );
}

interface ChoiceProps<Value> {
  label: string;
  options: [value: Value, label: string][];
  value: Value;
  choose(value: Value): void;
}

export function Choice<Value>({ label, options, value, choose }: ChoiceProps<Value>): VNode {
  return (
    <fieldset class="choice" aria-label={label}>
      {options.map(([option, text]) => (
        <button key={text} type="button" aria-pressed={option === value} onClick={() => choose(option)}>
          {text}
        </button>
      ))}
    </fieldset>
  );
}

/** What is used of a limit, where 0 is none. */
export function Allowance(props: {
  label: string;
  used: Cost | number | null;
  limit: number;
  /** The limit of all chambers together. */
  shared?: CostLimit | undefined;
}): VNode {
  const { label, used, limit, shared } = props;
  const isCost = used !== null && typeof used === "object";
  const format = isCost ? dollars : compact;
  const share = limit > 0 ? Math.min(1, ((isCost ? used.cost_usd : used) ?? 0) / limit) : 0;
  const captions = [
    limit > 0 && `of ${format(limit)}`,
    shared &&
      `All chambers: ${costOf({ ...(isCost && used), cost_usd: shared.used_usd })} of ${format(shared.limit_usd)}`,
  ];
  return (
    <Tile label={label} value={isCost ? cost(used) : compact(used)}>
      {captions.filter(Boolean).join(" · ") || "No limit is set"}
      {limit > 0 && (
        <span class={`meter ${share >= 1 ? "tone-bad" : share >= 0.8 ? "tone-warn" : "tone-calm"}`}>
          <i style={{ width: `${share * 100}%` }} />
        </span>
      )}
    </Tile>
  );
}

/** Labelled values. One that is empty is left out. */
export function Facts({ facts }: { facts: [label: string, value: ComponentChild][] }): VNode {
  return (
    <dl class="facts">
      {facts.map(
        ([label, value]) =>
          value && (
            <div key={label}>
              <dt>{label}</dt>
              {typeof value === "string" ? <dd class="verbatim">{printable(value)}</dd> : <dd>{value}</dd>}
            </div>
          ),
      )}
    </dl>
  );
}

/** Draws a query's data, or says that it is on its way or why it isn't. */
export function Loaded<Value>(props: { query: Query<Value>; children: (data: Value) => ComponentChild }): VNode {
  const { data, error, refresh } = props.query;
  const { connection, trouble } = useChamber();
  const isToldAbove = connection !== "open" || error === trouble;
  return (
    <>
      {error && !isToldAbove && <Problem text={error} retry={refresh} />}
      {data === undefined ? !error && <p class="loading">Loading…</p> : props.children(data)}
    </>
  );
}

export function Empty({ icon, title, hint }: { icon: IconName; title: string; hint?: string }): VNode {
  return (
    <div class="empty">
      <Icon name={icon} />
      <strong>{title}</strong>
      {hint && (
        <p>
          <Sentence text={hint} />
        </p>
      )}
    </div>
  );
}

export function Problem(props: { text: string; retry?: () => void; retryLabel?: string }): VNode {
  const { text, retry, retryLabel = "Try again" } = props;
  return (
    <div class="problem tone-bad" role="alert">
      <Icon name="alert" />
      <p>
        <Sentence text={text} />
      </p>
      {retry && (
        <button type="button" onClick={retry}>
          {retryLabel}
        </button>
      )}
    </div>
  );
}

export function problemOf({ connection, trouble }: Pick<Live, "connection" | "trouble">): string | null {
  if (connection === "refused" && !pageToken())
    return `This page needs its token. Run \`${COMMAND}\` where it was started, and open the link that it prints.`;
  if (connection === "refused")
    return `This page's token is no longer valid. Run \`${COMMAND}\`, and open the new link.`;
  if (connection === "lost")
    return `The web server does not answer. Trying again; if it has ended, run \`${COMMAND}\`.`;
  if (connection === "gone") return "There is no such chamber. It may have been cancelled or moved.";
  return trouble;
}

export function More({ label, load }: { label: string; load: () => void }): VNode {
  return (
    <button type="button" class="more" onClick={load}>
      {label}
    </button>
  );
}
