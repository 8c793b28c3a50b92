import { setTimeout as delay } from "node:timers/promises";
import { Chamber } from "../app/chamber.ts";
import { readHistory } from "../chamber/history.ts";
import { listBox, readListed } from "../chamber/mail/read.ts";
import { CryoError } from "../core/errors.ts";
import type { Message } from "../core/vocabulary.ts";
import type { Invocation } from "./invocation.ts";

const POLL_MS = 100;
/** Long enough for a restart. */
const ABSENCE_MS = 10_000;

/** Waits until a session has dealt with the inbox file `name`, and returns what it sent. `notify` hears of any hold-up. */
export async function awaitReplies(
  { paths, call }: Invocation,
  name: string,
  notify: (text: string) => void,
): Promise<Message[]> {
  const sentAt = Date.now();
  const earlier = new Set(
    listBox(paths.outbox).flatMap((listed) => (listed.at < sentAt - ABSENCE_MS ? listed.name : [])),
  );
  let seenRunningMs = performance.now();
  let lastHoldUp = "";
  for (; ; await delay(POLL_MS)) {
    const status = await call("status").then(({ data }) => data, ignoreDisconnect);
    const given = readHistory(paths, { sinceAt: sentAt - ABSENCE_MS }).filter(({ messages }) =>
      messages.includes(name),
    );
    const [first, last] = [given[0], given.at(-1)];
    if (first && last && !listBox(paths.inbox).some((listed) => listed.name === name && !listed.archived)) {
      const { zone } = new Chamber(paths);
      return listBox(paths.outbox)
        .filter((listed) => !earlier.has(listed.name) && listed.at >= Date.parse(first.started_at))
        .flatMap((listed) => readListed(paths.outbox, listed, zone) ?? [])
        .filter(({ timestamp, fields }) => !fields.loop && Date.parse(timestamp) <= Date.parse(last.ended_at));
    }
    if (status?.running) seenRunningMs = performance.now();
    if (performance.now() - seenRunningMs > ABSENCE_MS) {
      throw new CryoError(
        "no_daemon",
        "The daemon stopped before the agent answered. The message is kept, and `cryo start` delivers it.",
      );
    }
    const holdUp = status && ["backoff", "held", "paused"].includes(status.phase) ? status.phase : "";
    if (holdUp && holdUp !== lastHoldUp) notify(`Still waiting. ${status?.reason}`);
    lastHoldUp = holdUp;
  }
}

function ignoreDisconnect(error: unknown): null {
  if (error instanceof CryoError && error.code === "disconnected") return null;
  throw error;
}
