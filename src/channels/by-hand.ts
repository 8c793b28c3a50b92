import { latestRecord } from "../chamber/history.ts";
import type { TwoWayName } from "../chamber/settings/channels.ts";
import { CryoError } from "../core/errors.ts";
import { costOf, outcomeOf } from "../core/record-text.ts";
import type { HistoryRecord } from "../core/vocabulary.ts";
import { Hub } from "./hub.ts";
import { tryOnce } from "./lane.ts";
import type { Post } from "./link.ts";
import type { Harvest } from "./receiver.ts";
import type { Chamber } from "./site.ts";

/** Each request has a timeout of its own. */
const NEVER = new AbortController().signal;

export function pullNow(chamber: Chamber, name: TwoWayName): Promise<Harvest> {
  const hub = Hub.of(chamber);
  const link = hub.link(name);
  return tryOnce(chamber.ledgers.of(name), link.secrets, () => hub.receiver(name).pull(link, NEVER));
}

/** Posts the latest session, unless it has been posted. */
export async function pushLatest(chamber: Chamber, name: TwoWayName): Promise<{ session: number; posted: boolean }> {
  const hub = Hub.of(chamber);
  const link = hub.link(name);
  const record = latestRecord(chamber.paths);
  if (!record) throw new CryoError("not_found", "No session has ended yet, so there is nothing to post.");
  const { session } = record;
  if (hub.receiver(name).cursor(link).last_pushed_session === session) return { session, posted: false };
  await tryOnce(chamber.ledgers.of(name), link.secrets, () => hub.sender(name).sendNow(sessionPost(record), NEVER));
  hub.receiver(name).advance(link, { last_pushed_session: session });
  return { session, posted: true };
}

function sessionPost(record: HistoryRecord): Post {
  const { session, loop, summary, notes, cost_usd, ended_at } = record;
  const facts = [`Outcome: ${outcomeOf(record)}.`, `Loop: ${loop}.`, `Ended: ${ended_at}.`];
  if (cost_usd !== null) facts.push(`Cost: ${costOf(record)}.`);
  const body = [summary, notes.map((note) => `- ${note}`).join("\n"), facts.join(" ")].filter(Boolean).join("\n\n");
  return {
    name: `session-${session}`,
    from: "cryo",
    subject: `Session ${session}`,
    timestamp: ended_at,
    body,
    fields: {},
  };
}
