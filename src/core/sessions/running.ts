import { raiseAlert } from "../alerts.ts";
import { CryoError } from "../errors.ts";
import type { Ending, EventOf } from "../events.ts";
import type { Session } from "../state/run.ts";
import type { State } from "../state/state.ts";
import { currentSession, findSession } from "../state/state.ts";
import type { Transaction, View } from "../transaction.ts";
import { isOwnId } from "../transaction.ts";

/** The session that an agent's request is for. One left over from an earlier session, or an earlier daemon, is refused. */
export function runningSession({ state }: View, request: { session: number | null }): Session {
  const current = currentSession(state);
  if (!current)
    throw new CryoError(
      "no_session",
      "No session is running, so this was refused. It only works while cryo runs the agent.",
    );
  const asking = request.session ?? current.number;
  const session = findSession(state, asking);
  // The agent of a daemon that died has two seconds between SIGTERM and SIGKILL, and must decide nothing in them.
  if (session && isOwnId(state, session.mark)) return session;
  throw new CryoError("no_session", `Session ${asking} is over, so this was refused. Stop working and exit.`);
}

/** Has the shell end a session. Its end comes back as an event. */
export function endSession({ effects }: Transaction, { number }: Session, ending: Ending): void {
  effects.push({ type: "session.end", session: number, ending });
}

export function sessionSurvived(tx: Transaction, event: EventOf<"session.survived">): void {
  const session = findSession(tx.state, event.session);
  if (!session) return;
  const isNews = session.survivors.length === 0;
  session.survivors = event.pids;
  if (isNews) raiseAlert(tx, { subject: `Session ${session.number} can't be ended`, body: describeSurvivors(session) });
}

export function describeSurvivors({ number, survivors }: Session): string {
  return (
    `These processes of session ${number} could not be ended, and may be another user's: ${survivors.join(", ")}. ` +
    `No session starts while they live. End them with: sudo kill -9 ${survivors.join(" ")}`
  );
}

/** `seen` is the session that a person had before them when they asked to end it. */
export function overSinceSeen(state: State, seen: number | null): string | null {
  if (seen === null || findSession(state, seen)) return null;
  const session = currentSession(state);
  return `Session ${seen} is over, so nothing was ended.${session ? ` Session ${session.number} is running now.` : ""}`;
}

export function requireSeen(state: State, seen: number | null): void {
  const why = overSinceSeen(state, seen);
  if (why) throw new CryoError("no_session", why);
}
