import { CryoError } from "../errors.ts";
import type { EventOf } from "../events.ts";
import { rememberNote } from "../memory.ts";
import { armDeadMan } from "../policy/dead-man.ts";
import { clip } from "../text.ts";
import { formatDuration } from "../time/duration.ts";
import { logInSession, type Transaction, type View } from "../transaction.ts";
import { addUsage } from "../usage.ts";
import { MAIN } from "../vocabulary.ts";
import { endSession, runningSession } from "./running.ts";
import { isOverBudget } from "./watchdog.ts";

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
  rememberNote(tx, session.loop === MAIN ? event.text : `(loop ${session.loop}) ${event.text}`);
  logInSession(tx, `note: "${event.text}"`);
  tx.answer = "Note recorded";
}

export function armAlert(tx: Transaction, event: EventOf<"agent.alert">): void {
  const { action, target, message } = event;
  const session = runningSession(tx, event);
  session.armedAlert = true;
  armDeadMan(tx, session.loop, { action, target, message });
  logInSession(tx, `alert: ${action} -> ${target}`);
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
