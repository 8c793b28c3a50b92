import type { Session } from "../state/run.ts";
import { formatExactTime } from "../time/format.ts";
import type { Zone } from "../time/zone.ts";
import type { HistoryRecord } from "../vocabulary.ts";

/** The fields of a session's line of history that are known from its start. */
export function recordStart(
  session: Session,
  zone: Zone,
): Pick<HistoryRecord, "session" | "loop" | "trigger" | "agent" | "provider" | "started_at"> {
  return {
    session: session.number,
    loop: session.loop,
    trigger: session.trigger,
    agent: session.agent,
    provider: session.provider || null,
    started_at: formatExactTime(session.startedAt, zone),
  };
}

/** Those that grow while it runs. */
export function recordWork({ notes, given, replies }: Session): Pick<HistoryRecord, "notes" | "messages" | "replies"> {
  return { notes, messages: [...new Set(given.map(({ name }) => name))], replies };
}
