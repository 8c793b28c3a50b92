import { CryoError } from "../errors.ts";
import type { EventOf, HibernateRequest, SessionEnd } from "../events.ts";
import { eagerDelayMs } from "../main/claims.ts";
import { rememberNote } from "../memory.ts";
import { armDeadMan } from "../policy/dead-man.ts";
import { loopOrTask } from "../record-text.ts";
import type { Main } from "../state/loop.ts";
import type { Hibernate, Session } from "../state/run.ts";
import { runOf } from "../state/state.ts";
import { clip } from "../text.ts";
import { formatDuration } from "../time/duration.ts";
import { formatTime } from "../time/format.ts";
import type { View } from "../transaction.ts";
import { logInSession, type Transaction, when } from "../transaction.ts";
import { keepLeftover } from "../trust.ts";
import { addUsage } from "../usage.ts";
import { isTaskLoop, MAIN } from "../vocabulary.ts";
import { endSession, isOverBudget, runningSession } from "./running.ts";

const SUMMARY_LENGTH = 16_000;

/** Stores the agent's choice with the session. It takes effect when the session ends, however that happens. */
export function hibernate(tx: Transaction, event: EventOf<"agent.hibernate">): void {
  const session = runningSession(tx, event);
  const { request } = event;
  const { exitCode, summary } = request;
  if (!session.untrusted) refuseNonsense(tx, request, session.loop);
  const accepted: Hibernate = {
    acceptedAt: tx.now,
    // The grace runs from the first one, or an agent could put its end off for ever.
    acceptedAwakeMs: session.hibernate?.acceptedAwakeMs ?? tx.awakeMs,
    ...choiceOf(tx, session, request),
    quiet: request.quiet ?? false,
    exitCode,
    summary: summary ? clip(summary, SUMMARY_LENGTH) : null,
    givenCount: session.given.length,
    answered: false,
  };
  session.hibernate = accepted;
  logInSession(tx, `hibernate: ${describeForLog(tx, accepted)}, exit=${exitCode}, summary="${summary ?? ""}"`, session);
  if (session.untrusted) tx.answer = "Recorded. This session is untrusted, so the schedule stays as it was.";
  else if (session.task !== null)
    tx.answer = accepted.wakeAt === null ? "Recorded. Stop now." : `This task goes on at ${when(tx, accepted.wakeAt)}.`;
  else tx.answer = session.loop === MAIN ? answerMain(tx, accepted) : answerLoop(accepted);
}

type Choice = Pick<Hibernate, "mode" | "wakeAt" | "condition">;

function choicesIn({ wakeAt, idle, complete, until }: HibernateRequest): number {
  return [wakeAt !== null || until !== null, idle, complete].filter(Boolean).length;
}

function choiceOf(tx: Transaction, session: Session, request: HibernateRequest): Choice {
  const [{ now }, { wakeAt, complete, until }] = [tx, request];
  if (session.loop === MAIN && (session.untrusted || choicesIn(request) === 0)) return earlierChoice(tx, session);
  if (session.untrusted) return { mode: "idle", wakeAt: null, condition: null };
  return {
    mode: complete ? "complete" : wakeAt !== null || until ? "waiting" : "idle",
    wakeAt: wakeAt === null ? null : Math.max(wakeAt, now),
    condition: until && { ...until, sinceAt: session.startedAt, check: null, metAt: null },
  };
}

/** What main was waiting for stands, unless this session is the one that it brought. */
function earlierChoice({ state: { main } }: Transaction, session: Session): Choice {
  const { mode, wakeAt, condition } = main;
  const isServed = hasWakeCome(main, session) && usesUpWake(session);
  if (!isServed && (wakeAt !== null || condition)) return { mode: "waiting", wakeAt, condition };
  return { mode: mode === "complete" ? mode : "idle", wakeAt: null, condition: null };
}

export function hasWakeCome({ wakeAt, condition }: Main, { startedAt }: Session): boolean {
  return (wakeAt !== null && wakeAt <= startedAt) || Boolean(condition?.metAt);
}

export function usesUpWake({ trigger, usedWake }: Session): boolean {
  return usedWake ?? (trigger !== "mail" && trigger !== "manual" && trigger !== "todo");
}

function refuseNonsense(tx: Transaction, request: HibernateRequest, loop: string): void {
  const { until } = request;
  if (choicesIn(request) > 1) {
    throw new CryoError(
      "bad_request",
      "Choose one of --wake TIME (or a condition), --idle and --complete. Example: cryo-agent hibernate --wake +2h",
    );
  }
  if (until && loop !== MAIN) {
    throw new CryoError(
      "not_allowed",
      `Only main can wait for a condition. ${isTaskLoop(loop) ? "A task can hibernate until a time." : `Loop ${loop} runs by its own trigger, so just exit.`}`,
    );
  }
  if (until?.kind === "command") requireAgentCommands(tx, "--until");
}

function describeForLog({ settings }: Transaction, { mode, wakeAt, condition }: Hibernate): string {
  if (mode !== "waiting") return mode === "complete" ? "plan complete" : "idle";
  const parts = [
    wakeAt !== null && `wake=${formatTime(wakeAt, settings.zone)}`,
    condition && `until="${condition.text}"`,
  ];
  return parts.filter(Boolean).join(", ");
}

function answerMain(tx: Transaction, accepted: Hibernate): string {
  const earlier = tx.state.main.wakeAt;
  const dropsWake = earlier !== null && earlier > tx.now && earlier !== accepted.wakeAt;
  return `${describeChoice(tx, accepted)}${dropsWake ? ` This drops your earlier wake at ${when(tx, earlier)}.` : ""}`;
}

function describeChoice(tx: Transaction, { mode, wakeAt, condition }: Hibernate): string {
  if (needsValidation(tx, mode))
    return `The plan is complete once this passes: ${tx.settings.validate}. If it fails, you get its output.`;
  if (mode === "complete") return "Plan complete.";
  if (condition) {
    const event = condition.kind === "file" ? `${condition.text} appears or changes` : `\`${condition.text}\` succeeds`;
    return `Hibernating until ${event}${wakeAt === null ? "" : `, or until ${when(tx, wakeAt)}`}.`;
  }
  if (wakeAt === null) return "Hibernating until mail arrives.";
  if (wakeAt > tx.now) return `Hibernating until ${when(tx, wakeAt)}.`;
  const delayMs = eagerDelayMs(tx);
  const pace = delayMs > 0 ? "Past wakes in a row are paced, so the next session is at" : "The next session is due at";
  return `Hibernating, but that time has passed. ${pace} ${when(tx, tx.now + delayMs)}.`;
}

function answerLoop({ mode }: Hibernate): string {
  return mode === "complete" ? "Loop complete." : "Recorded. This loop runs by its own trigger, so no wake was set.";
}

/** A plan that was complete already is checked again, unless it is known that no file has changed since. */
export function needsValidation(
  { state, settings }: View,
  mode: Hibernate["mode"],
  checkpoint: SessionEnd["checkpoint"] = null,
): boolean {
  const isUnchanged =
    checkpoint &&
    "filesChanged" in checkpoint &&
    checkpoint.filesChanged === 0 &&
    !checkpoint.movedHead &&
    !checkpoint.unstored;
  const isChecked = state.main.mode === "complete" && !runOf(state, MAIN)?.setback && isUnchanged;
  return mode === "complete" && settings.validate !== null && !isChecked;
}

/** History keeps this much. `cryo.log` has every note in full. */
const NOTES_IN_HISTORY = 100;
const NOTE_LENGTH = 4000;

export function requireAgentCommands({ settings }: View, what: string): void {
  if (settings.allowAgentCommands) return;
  throw new CryoError(
    "not_allowed",
    `${what} runs a command outside the agent's sandbox, so a person must set allow_agent_commands = true in cryo.toml ` +
      "and run `cryo reload`. Until then, wait with --wake or --until-file.",
  );
}

export function note(tx: Transaction, event: EventOf<"agent.note">): void {
  const session = runningSession(tx, event);
  session.notes = [...session.notes, clip(event.text, NOTE_LENGTH)].slice(-NOTES_IN_HISTORY);
  if (session.untrusted) keepLeftover(tx, session.loop, "note", event.text);
  else rememberNote(tx, session.loop === MAIN ? event.text : `(${loopOrTask(session.loop)}) ${event.text}`);
  logInSession(tx, `note: "${event.text}"`, session);
  tx.answer = "Note recorded";
}

export function armAlert(tx: Transaction, event: EventOf<"agent.alert">): void {
  const { action, target, message } = event;
  const session = runningSession(tx, event);
  session.armedAlert = true;
  armDeadMan(tx, session.loop, { action, target, message });
  logInSession(tx, `alert: ${action} -> ${target}`, session);
  tx.answer = `Alert registered. It fires unless a session ends well within ${formatDuration(tx.settings.alertGraceMs)} of the next ${session.loop === MAIN ? "wake" : "run of this loop"}.`;
}

export function reportUsage(tx: Transaction, event: EventOf<"agent.usage">): void {
  const session = runningSession(tx, event);
  // It was past a limit at its last report, and has gone on spending.
  if (isOverBudget(tx, session, [])) endSession(tx, session, "budget");
  session.usage = addUsage(session.usage, event.usage);
  session.usageAwakeMs = tx.awakeMs;
  tx.answer = "Usage recorded";
}
