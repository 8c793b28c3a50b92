import type { Ending, LiveAgent, World } from "../events.ts";
import { findSpec } from "../loops/specs.ts";
import { isUsedUp, liveBudgets, usedSoFar } from "../policy/budgets.ts";
import { timeoutFor } from "../settings.ts";
import type { Session } from "../state/run.ts";
import { findSession } from "../state/state.ts";
import { SECOND_MS } from "../time/duration.ts";
import { isDueOrSetTimer, type Transaction, type View } from "../transaction.ts";
import { endSession } from "./running.ts";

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
