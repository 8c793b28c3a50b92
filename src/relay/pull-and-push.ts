import { latestRecord } from "../chamber/history.ts";
import type { Post } from "../channels/connection.ts";
import type { TwoWayName } from "../channels/registry.ts";
import { costOf } from "../core/cost.ts";
import { CryoError } from "../core/errors.ts";
import { outcomeOf } from "../core/record-text.ts";
import type { HistoryRecord } from "../core/vocabulary.ts";
import type { Call } from "../protocol/requests.ts";
import type { RelayedChamber } from "./context.ts";
import type { PullResult } from "./receiver.ts";
import { Relay } from "./relay.ts";
import { tryOnce } from "./worker.ts";

/** Each request has a timeout of its own. */
const NEVER = new AbortController().signal;

export async function pullNow(chamber: RelayedChamber, name: TwoWayName, call: Call): Promise<PullResult> {
  const relay = Relay.of(chamber);
  await relay.connections.load(name);
  const connection = relay.connections.twoWay(name);
  relay.answerWith(call);
  return tryOnce(chamber.ledgers.of(name), connection.secrets, async () => {
    relay.connections.claim(name);
    const result = await relay.receiver(name).pull(connection, NEVER);
    await relay.sender(name).sendReplies(NEVER);
    return result;
  });
}

/** Posts the latest session, unless it has been posted. */
export async function pushLatest(
  chamber: RelayedChamber,
  name: TwoWayName,
): Promise<{ session: number; posted: boolean }> {
  const relay = Relay.of(chamber);
  await relay.connections.load(name);
  const connection = relay.connections.twoWay(name);
  const record = latestRecord(chamber.paths);
  if (!record) throw new CryoError("not_found", "No session has ended yet, so there is nothing to post.");
  const { session } = record;
  if (relay.receiver(name).cursor(connection).last_pushed_session === session) return { session, posted: false };
  await tryOnce(chamber.ledgers.of(name), connection.secrets, () =>
    relay.sender(name).sendNow(sessionPost(record), NEVER),
  );
  relay.receiver(name).advance(connection, { last_pushed_session: session });
  return { session, posted: true };
}

function sessionPost(record: HistoryRecord): Post {
  const { session, loop, summary, notes, cost_usd, ended_at } = record;
  const facts = [
    `Outcome: ${outcomeOf(record)}.`,
    record.task ? `Task: ${record.task}.` : `Loop: ${loop}.`,
    `Ended: ${ended_at}.`,
  ];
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
