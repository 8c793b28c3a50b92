import type { AgendaEntry } from "../agenda.ts";
import { doomChecks } from "../checks.ts";
import type { World } from "../events.ts";
import { startSession } from "../sessions/start.ts";
import { MINUTE_MS } from "../time/duration.ts";
import type { Transaction } from "../transaction.ts";
import { MAIN } from "../vocabulary.ts";
import { mainClaims, openReminders, ownWakes } from "./claims.ts";
import { dropValidation } from "./validation.ts";

const LATE_MS = 5 * MINUTE_MS;
/** More stay due, for the next session. */
const REMINDERS_PER_SESSION = 30;

export function startMain(tx: Transaction, { trigger, rank, force, byPerson }: AgendaEntry, world: World): void {
  const { state, now } = tx;
  const { main, mailWentLast } = state;
  const missed = mainClaims(tx, world).find((claim) => claim.trigger === "wake" && now - claim.dueAt > LATE_MS);
  const eager = ownWakes(tx, world).filter(([, at]) => at <= main.sinceAt);
  // A session that a stop cut short leaves main due, and its row of past wakes unbroken.
  if (eager.length === 0 && main.mode !== "due") main.eagerWakes = 0;
  else if (eager.some(([kind]) => kind === trigger)) main.eagerWakes += 1;
  dropValidation(tx);
  doomChecks(tx, ({ loop }) => loop === MAIN);
  const session = startSession(tx, null, trigger, { hasMail: world.mail.count > 0, byPerson });
  Object.assign(session, {
    forced: force,
    missedAt: missed && trigger !== "mail" ? missed.dueAt : null,
    mailDigest: world.mail.digest,
    offeredDigest: world.mail.digest,
    reminders: openReminders(main, world.reminders)
      .filter(({ dueAt }) => dueAt <= now)
      .slice(0, REMINDERS_PER_SESSION),
  });
  // A round of rotation is all one turn. If it was mail's, a loop is still owed the next.
  if (trigger === "retry" && rank === "first") state.mailWentLast = mailWentLast;
  // One that is asked only to hibernate does no work, so a request for a wake is left for the next.
  if (session.resumes?.why === "no_hibernate") Object.assign(session, main.conversation?.owed);
  else main.request = null;
}
