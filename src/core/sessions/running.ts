import { raiseAlert } from "../alerts.ts";
import { CryoError } from "../errors.ts";
import type { Ending, EventOf, LiveAgent, World } from "../events.ts";
import { findSpec } from "../loops/specs.ts";
import { isUsedUp, liveBudgets, usedSoFar } from "../policy/limits.ts";
import { timeoutFor } from "../settings.ts";
import type { Session } from "../state/run.ts";
import type { State } from "../state/state.ts";
import { currentSession, findSession } from "../state/state.ts";
import { SECOND_MS } from "../time/duration.ts";
import type { Transaction, View } from "../transaction.ts";
import { isDueOrSetTimer, isOwnId } from "../transaction.ts";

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

/** A script may report all that it used just before it hibernates, and to end it then would save nothing. */
const AFTER_USAGE_MS = 5 * SECOND_MS;

/** Ends a session that has overstayed. These deadlines count awake time, so a suspend brings none of them closer. */
export function watchSessions(tx: Transaction, { agents }: World): void {
  for (const agent of agents) {
    const session = findSession(tx.state, agent.session);
    if (session?.process) watchSession(tx, session, agent, agents);
  }
}

function watchSession(tx: Transaction, session: Session, agent: LiveAgent, agents: LiveAgent[]): void {
  const { settings } = tx;
  // One that can't be capped may pass its share, for as long as the limit has room.
  const { usd } = usedSoFar(tx, session, agents);
  if (session.reservedUsd > 0) session.reservedUsd = Math.max(session.reservedUsd, usd);

  const deadlines: [ending: Ending, fromAwakeMs: number, lengthMs: number][] = [
    ["timeout", session.startedAwakeMs, timeoutFor(settings, findSpec(tx, session.loop))],
    [
      "stalled",
      Math.max(agent.heardAwakeMs, session.startedAwakeMs),
      session.agent === null ? 0 : (settings.maxSilenceMs ?? agent.usualSilenceMs),
    ],
  ];
  if (isOverBudget(tx, session, [])) deadlines.push(["budget", session.usageAwakeMs, AFTER_USAGE_MS]);
  if (session.hibernate)
    deadlines.unshift(["grace", session.hibernate.acceptedAwakeMs, Math.max(settings.exitGraceMs, 1)]);
  const [ending] =
    deadlines.find(
      ([, fromMs, lengthMs]) => lengthMs > 0 && isDueOrSetTimer(tx, tx.now + fromMs + lengthMs - tx.awakeMs),
    ) ?? [];
  if (ending) endSession(tx, session, ending);
  else if (agent.usage && isOverBudget(tx, session, agents)) endSession(tx, session, "budget");
}

/** One that has hibernated is about to end anyway, and its work should stand. */
export function isOverBudget(view: View, session: Session, agents: LiveAgent[]): boolean {
  const { loop, agent, forced, hibernate } = session;
  const { usd, tokens } = usedSoFar(view, session, agents);
  if (forced || hibernate || agent === null || usd + tokens === 0) return false;
  return liveBudgets(view, findSpec(view, loop), agents, session).some(
    (budget) => budget.unit !== "sessions" && isUsedUp(budget),
  );
}
