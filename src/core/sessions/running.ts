import { CryoError } from "../errors.ts";
import type { Session } from "../state/session.ts";
import type { State } from "../state/state.ts";
import { isOwnId, type View } from "../transaction.ts";

/** The session that an agent's request is for. One left over from an earlier session, or an earlier daemon, is refused. */
export function runningSession({ state }: View, request: { session: number | null }): Session {
  const { session } = state;
  if (!session) {
    throw new CryoError(
      "no_session",
      "No session is running, so this was refused. It only works while cryo runs the agent.",
    );
  }
  const asking = request.session ?? session.number;
  // The agent of a daemon that died has two seconds between SIGTERM and SIGKILL, and must decide nothing in them.
  if (asking !== session.number || !isOwnId(state, session.mark)) {
    throw new CryoError("no_session", `Session ${asking} is over, so this was refused. Stop working and exit.`);
  }
  return session;
}

/** Why a person's request, meant for the session that they saw, must leave the running one alone. Null if it need not. */
export function overSinceSeen({ session }: State, seen: number | null): string | null {
  if (seen === null || seen === session?.number) return null;
  return `Session ${seen} is over, so nothing was ended.${session ? ` Session ${session.number} is running now.` : ""}`;
}

export function requireSeen(state: State, seen: number | null): void {
  const why = overSinceSeen(state, seen);
  if (why) throw new CryoError("no_session", why);
}
