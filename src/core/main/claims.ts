import type { Claim } from "../claim.ts";
import type { World } from "../events.ts";
import { healthHold, retryOf } from "../health.ts";
import { mainSpec } from "../loops/specs.ts";
import { backoffMs } from "../settings.ts";

import { runOf } from "../state/state.ts";
import type { View } from "../transaction.ts";
import { ownCount } from "../trust.ts";
import { MAIN, type Trigger } from "../vocabulary.ts";
import { remindersForAgent } from "./reminders.ts";

/** Wakes that were already due when chosen are let through twice in a row, and paced after that. */
const FREE_EAGER_WAKES = 2;

type Reason = [trigger: Trigger, dueAt: number];

export function mainClaims(view: View, world: World): Claim[] {
  const { main } = view.state;
  const spec = mainSpec(view.settings);
  const hold = healthHold(MAIN, main);
  const own = reasons(view, world).map(([trigger, dueAt]): Claim => {
    const force = trigger === "manual" && main.request?.force === true;
    const isInRound = trigger === "retry" && Boolean(runOf(view.state, MAIN)?.tried.length);
    const rank = force || isInRound ? "first" : trigger === "mail" || trigger === "manual" ? "mail" : "turn";
    return {
      spec,
      trigger,
      dueAt: trigger === "mail" ? Math.max(dueAt, world.mail.heldUntilAt ?? 0) : afterSettling(view, world, dueAt),
      rank,
      force,
      byPerson: personBehind(view, world, trigger),
      hold,
    };
  });
  return [...own, ...strangersClaims(view, world)];
}

function strangersClaims(view: View, { mail }: World): Claim[] {
  const { state, settings, now } = view;
  const { main } = state;
  const run = runOf(state, MAIN);
  if (!mail.strangers || run?.session?.untrusted || (run && run.stage !== "session")) return [];
  const cameAt = Math.min(mail.strangers.oldestAt, now);
  // Mail that wakes nobody follows main's next session, as it can't be part of it.
  const isWanted = settings.watchInbox || main.mode === "complete" || cameAt <= (main.lastResult?.endedAt ?? 0);
  if (!isWanted) return [];
  return [
    {
      spec: mainSpec(settings),
      trigger: "mail",
      dueAt: Math.max(cameAt, main.strangers.dueAt ?? 0),
      rank: mail.personAt ? "last" : "turn",
      force: false,
      byPerson: null,
      untrusted: true,
      hold: healthHold(MAIN, main),
    },
  ];
}

function personBehind({ state: { main }, settings }: View, { mail }: World, trigger: Trigger): Claim["byPerson"] {
  const isForMail = trigger === "mail" || trigger === "manual" || (trigger === "retry" && settings.watchInbox);
  if (isForMail && mail.personAt) return "mail";
  return trigger === "manual" && main.request?.byPerson ? "request" : null;
}

/** How long a wake that is due the moment it is chosen must wait. */
export function eagerDelayMs({ state: { main }, settings }: View): number {
  return main.eagerWakes < FREE_EAGER_WAKES ? 0 : backoffMs(main.eagerWakes - FREE_EAGER_WAKES + 1, settings.backoff);
}

/** The times that main picked for itself, before any pacing. */
export function ownWakes({ state: { main } }: View, world: World): Reason[] {
  const wakes: Reason[] = [];
  const [reminder] = remindersForAgent(main, world.reminders);
  if (main.mode === "waiting" && main.condition?.metAt) wakes.push(["condition", main.condition.metAt]);
  if (main.mode === "waiting" && main.wakeAt !== null) wakes.push(["wake", main.wakeAt]);
  if (reminder) wakes.push(["todo", Math.max(reminder.dueAt, main.sinceAt)]);
  return wakes;
}

function reasons(view: View, world: World): Reason[] {
  const { state, settings, now } = view;
  const { main } = state;
  const { mail } = world;
  // A complete plan has no next session for unwatched mail to wait for.
  const mailWakes = ownCount(mail) > 0 && (settings.watchInbox || main.mode === "complete");
  const found: Reason[] = main.request ? [["manual", main.request.askedAt]] : [];
  const retry = retryOf(state);
  if (retry) {
    if (mailWakes && mail.digest !== retry.mailDigest) found.push(["mail", retry.failedAt + settings.backoff.baseMs]);
    return [...found, ["retry", retry.dueAt]];
  }
  if (mailWakes) found.push(["mail", Math.min(mail.newestAt ?? now, now)]);
  if (main.mode === "due") found.push(["start", main.sinceAt]);
  const delayMs = eagerDelayMs(view);
  for (const [trigger, at] of ownWakes(view, world)) {
    found.push([trigger, at <= main.sinceAt && delayMs > 0 ? main.sinceAt + delayMs : at]);
  }
  return found;
}

/** A file copied in just before a start or a wake belongs to that session, which waits one settling time for it at most. */
function afterSettling({ state, settings }: View, { mail }: World, dueAt: number): number {
  if (mail.settlesAt === null) return dueAt;
  return Math.max(dueAt, Math.min(mail.settlesAt, Math.max(dueAt, state.startedAt) + settings.inboxSettleMs));
}
