import { forgetNotice, noticeOnce, post } from "../alerts.ts";
import type { Claim } from "../claim.ts";
import type { World } from "../events.ts";
import type { EndedSession, Next } from "../sessions/judge.ts";
import { answerInItsPlace } from "../sessions/mail.ts";
import { addRun, launch, newSession } from "../sessions/start.ts";
import { backoffMs } from "../settings.ts";
import type { Run, Session } from "../state/run.ts";
import { runOf } from "../state/state.ts";
import { clipMiddle, fenced } from "../text.ts";
import { MINUTE_MS } from "../time/duration.ts";
import type { Transaction } from "../transaction.ts";
import { mustWrite } from "../transaction.ts";
import { UNTRUSTED_MARK } from "../trust.ts";
import type { Failure } from "../vocabulary.ts";
import { MAIN, OUTAGES } from "../vocabulary.ts";
import { setAside } from "./runs.ts";

// Main's sessions for mail from strangers. They have its folder and its run for a while, and leave the rest of it alone:
// its wake, condition, retries, health, summary and conversation.

/** After these, a message is given up, so that one that breaks the agent holds up no other. */
const MOST_TRIES = 3;
const ALERT_AFTER = 5;

export function startStrangersSession(tx: Transaction, { spec, trigger, dueAt }: Claim, { mail }: World): void {
  const run = runOf(tx.state, MAIN) ?? addRun(tx, { loop: MAIN, trigger, dueAt });
  const waiting = (mail.waiting ?? []).filter(({ untrusted }) => untrusted).map(({ name }) => name);
  // Those that have failed together go on one by one, which finds the one that is at fault.
  const suspect = waiting.find((name) => tx.state.main.strangers.failed.includes(name));
  const session = newSession(tx, { loop: MAIN, trigger }, spec, { untrusted: true });
  launch(tx, run, spec, session, suspect ? [suspect] : waiting);
}

export function strangersSessionEnded(tx: Transaction, run: Run, ended: EndedSession): Next {
  const { strangers } = tx.state.main;
  const { session, end, result, setback } = ended;
  // From now, so that a flood takes its turn with the loops and main's own wakes.
  strangers.dueAt = tx.now + (end.ending === "dismiss" ? MINUTE_MS : 0);
  if (result.failure) {
    if (setback.counts) countTry(tx, ended, result.failure);
  } else if (result.outcome !== "cancelled") {
    if (!session.replied && session.given.length > 0) answerInItsPlace(tx, session, end, result.summary);
    close(tx, session);
    strangers.failures = 0;
    forgetNotice(tx, "strangers");
  }
  return setAside(run);
}

function countTry(tx: Transaction, { session, setback }: EndedSession, { cause, message }: Failure): void {
  const { strangers } = tx.state.main;
  const { given, number } = session;
  const isItsFault = given.length > 0 && !OUTAGES.includes(cause) && cause !== "auth";
  const [first] = given;
  strangers.failures += 1;
  strangers.dueAt = tx.now + Math.max(setback.minDelayMs, backoffMs(strangers.failures, tx.settings.backoff));
  if (isItsFault && !strangers.failed.includes(first?.name ?? ""))
    Object.assign(strangers, { failed: given.map(({ name }) => name), tries: 0 });
  if (isItsFault && given.length === 1) strangers.tries += 1;
  const why = `${UNTRUSTED_MARK}\n\n${fenced(clipMiddle(message, 2000))}`;
  if (isItsFault && strangers.tries >= MOST_TRIES) {
    const body = `${MOST_TRIES} sessions failed on it, so it is not tried again. It is in messages/inbox/archive/${first?.name}.\n\n${why}`;
    post(tx, {
      from: "cryo",
      subject: "A hook's mail was not handled",
      body,
      fields: { session: String(number), untrusted: "true" },
    });
    close(tx, session);
  } else if (cause === "auth" || strangers.failures >= ALERT_AFTER) {
    const hint =
      cause === "auth" ? " Of the secrets, they get only the CLI's usual key and what their provider sets." : "";
    const body = `The mail waits, and cryo tries less and less often.${hint} \`cryo show ${number}\` has the last try.\n\n${why}`;
    noticeOnce(tx, { key: "strangers" }, { subject: "Sessions for mail from hooks are failing", body });
  }
}

function close(tx: Transaction, { given }: Session): void {
  const { strangers } = tx.state.main;
  if (given.length > 0) mustWrite(tx, { type: "archive", files: given });
  strangers.failed = strangers.failed.filter((name) => !given.some((mail) => mail.name === name));
  strangers.tries = 0;
}
