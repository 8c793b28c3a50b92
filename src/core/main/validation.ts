import { post } from "../alerts.ts";
import { startCheck, takesFolder } from "../checks.ts";
import { errorLine } from "../error-line.ts";
import type { CheckResult, SessionEnd } from "../events.ts";
import { alertFailing, countSuccess } from "../health.ts";
import type { Hibernate } from "../state/session.ts";
import { MINUTE_MS } from "../time/duration.ts";
import { isDueOrSetTimer, log, mustWrite, type Transaction, type View } from "../transaction.ts";
import { describeFailedCommand, recordValidation } from "../validation.ts";
import { MAIN } from "../vocabulary.ts";
import { retryMain } from "./failure.ts";
/** A plan that was complete already is checked again, unless it is known that no file has changed since. */
export function needsValidation(
  { state: { main }, settings }: View,
  mode: Hibernate["mode"],
  checkpoint: SessionEnd["checkpoint"] = null,
): boolean {
  const isUnchanged =
    checkpoint &&
    "filesChanged" in checkpoint &&
    checkpoint.filesChanged === 0 &&
    !checkpoint.movedHead &&
    !checkpoint.unstored;
  return mode === "complete" && settings.validate !== null && !(main.mode === "complete" && !main.retry && isUnchanged);
}

/** As for a loop, the check needs no turn of its own: it belongs to the work that has just been done. */
export function continueValidation(tx: Transaction): void {
  const { main, session, undoing, checks } = tx.state;
  if (!main.validation || main.pausedBy || session || undoing || checks.some(takesFolder)) return;
  if (isDueOrSetTimer(tx, Math.min(main.validation.dueAt, tx.now + MINUTE_MS))) startCheck(tx, MAIN, "validate");
}

export function mainValidated(tx: Transaction, result: CheckResult): void {
  const { main } = tx.state;
  if (!main.validation) return;
  if (result.ownFault) {
    main.validation.dueAt = tx.now + MINUTE_MS;
    alertFailing(tx, MAIN, {
      subject: "cryo could not run `validate`",
      body: `It tries again each minute.\n\n${result.output}`,
    });
    return;
  }
  const { record } = main.validation;
  recordValidation(tx, record, result);
  Object.assign(main, { validation: null, mode: result.ok ? "complete" : "due" });
  log(tx, result.ok ? "validate passed: plan complete" : "validate failed, so the plan is not complete");
  if (result.ok) {
    main.retryCount = 0;
    countSuccess(tx, MAIN);
    return;
  }
  const error = result.error ?? errorLine(result.output);
  main.lastResult = { passed: false, endedAt: tx.now, session: record.session, error };
  const message = `The agent called the plan complete, but \`validate\` failed${error ? `: ${error}` : ""}. \`cryo show ${record.session}\` has its output.`;
  // What the session sent has gone out, and may well say that the job is done.
  if (record.replies.length > 0) {
    const fields = { session: String(record.session) };
    post(tx, { from: "cryo", subject: "The plan is not complete", body: message, fields });
  }
  const details = { forgotToHibernate: false, mailDigest: "", feedback: describeFailedCommand("validate", result) };
  retryMain(tx, { cause: "validation", message }, { counts: true, minDelayMs: 0 }, details);
}

/** Another session has overtaken the check, so the last one's line is written as it stands. */
export function dropValidation(tx: Transaction): void {
  const { main } = tx.state;
  if (!main.validation) return;
  mustWrite(tx, { type: "record", record: main.validation.record });
  Object.assign(main, { validation: null, mode: "due" });
}
