import type { ComponentChild, VNode } from "preact";
import { pageToken } from "../data/api.ts";
import { type Live, useChamber } from "../data/live.ts";
import type { Query } from "../data/query.ts";
import { COMMAND } from "../data/site.ts";
import { Icon, type IconName } from "./icon.tsx";
import { Sentence } from "./text.tsx";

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
