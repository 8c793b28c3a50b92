import type { Ending, World } from "../events.ts";
import { findSpec } from "../loops/specs.ts";
import { isUsedUp, liveBudgets, usedSoFar } from "../policy/budgets.ts";
import { timeoutFor } from "../settings.ts";
import type { Session } from "../state/session.ts";
import { SECOND_MS } from "../time/duration.ts";
import { isDueOrSetTimer, type Transaction, type View } from "../transaction.ts";
import { totalTokens } from "../usage.ts";
import type { Usage } from "../vocabulary.ts";
import { endSession } from "./ending.ts";

/** A script may report all that it used just before it hibernates, and to end it then would save nothing. */
const AFTER_USAGE_MS = 5 * SECOND_MS;

/** Ends a session that has overstayed. These deadlines count awake time, so a suspend brings none of them closer. */
export function watchSession(tx: Transaction, world: World): void {
  const { agent } = world;
  const { state, settings } = tx;
  const { session } = state;
  if (!session?.process || !agent) return;
  // One that can't be capped may pass its share, for as long as the limit has room.
  const { usd } = usedSoFar(tx, session, agent.usage ?? null);
  if (session.reservedUsd > 0) session.reservedUsd = Math.max(session.reservedUsd, usd);

  const deadlines: [ending: Ending, fromAwakeMs: number, lengthMs: number][] = [
    ["timeout", session.startedAwakeMs, timeoutFor(settings, findSpec(tx, session.loop))],
    [
      "stalled",
      Math.max(agent.heardAwakeMs, session.startedAwakeMs),
      session.agent === null ? 0 : (settings.maxSilenceMs ?? agent.usualSilenceMs),
    ],
  ];
  if (isOverBudget(tx, session, null)) deadlines.push(["budget", session.usageAwakeMs, AFTER_USAGE_MS]);
  if (session.hibernate)
    deadlines.unshift(["grace", session.hibernate.acceptedAwakeMs, Math.max(settings.exitGraceMs, 1)]);
  const [ending] =
    deadlines.find(
      ([, fromMs, lengthMs]) => lengthMs > 0 && isDueOrSetTimer(tx, tx.now + fromMs + lengthMs - tx.awakeMs),
    ) ?? [];
  if (ending) endSession(tx, ending);
  else if (agent.usage && isOverBudget(tx, session, agent.usage)) endSession(tx, "budget");
}

/** One that has hibernated is about to end anyway, and its work should stand. */
export function isOverBudget(view: View, session: Session, streamed: Usage | null): boolean {
  const { loop, agent, forced, hibernate, usage } = session;
  const hasUsed = streamed !== null || usage.costUsd !== null || totalTokens(usage.tokens) !== null;
  if (forced || hibernate || agent === null || !hasUsed) return false;
  return liveBudgets(view, findSpec(view, loop), streamed).some(
    (budget) => budget.unit !== "sessions" && isUsedUp(budget),
  );
}
