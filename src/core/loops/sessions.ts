import { OUTPUT_LENGTH } from "../checks.ts";
import { EXCERPT_LENGTH } from "../memory.ts";
import { restsProvider } from "../policy/providers.ts";
import type { EndedSession } from "../sessions/judge.ts";
import { clip, clipStart } from "../text.ts";
import { mustWrite, type Transaction } from "../transaction.ts";
import { resultText } from "./delivery.ts";
import { dropRun, endRun, retryOrFail, writeHeldRecord } from "./run.ts";
import { findSpec } from "./specs.ts";
import { passStage } from "./stages.ts";

export function loopSessionEnded(tx: Transaction, { session, end, result, record, setback }: EndedSession): void {
  const loop = tx.state.loops.find(({ name }) => name === session.loop);
  if (!loop?.run) {
    mustWrite(tx, { type: "record", record });
    return;
  }
  const { run } = loop;
  const active = { loop, run, spec: findSpec(tx, loop.name) };
  run.record = record;
  run.summary = result.summary ?? clipStart(end.outputTail.trim(), OUTPUT_LENGTH);
  run.summaryIsChat = session.agent !== null && !session.hibernate?.summary;

  if (result.summary) loop.lastSummary = clip(result.summary, EXCERPT_LENGTH);
  const hasSpoken = run.delivery === null || session.replied || session.hibernate?.quiet;
  run.delivery = hasSpoken ? null : resultText(session, end);
  if (end.ending === "abort" || end.ending === "dismiss") {
    dropRun(tx, loop, "Its session was ended.");
  } else if (result.outcome === "ok") {
    run.endsLoop = session.hibernate?.mode === "complete";
    passStage(tx, active);
  } else if (session.hibernate) {
    endRun(tx, active, {
      outcome: "failed",
      cause: null,
      detail: `The agent gave up. ${run.summary}`,
      error: record.error,
    });
  } else {
    // After a stop, a spent quota or a change of provider, the same attempt is simply due again.
    writeHeldRecord(tx, run);
    // It queues anew, or a loop whose own agent has a dead key would take the only turn after every rest.
    if (result.failure && restsProvider(result.failure.cause)) run.dueAt = tx.now;
    if (result.failure && setback.counts) {
      run.feedback = `The last attempt failed. ${result.failure.message}`;
      retryOrFail(tx, active, result.failure.cause, result.failure.message, { ...setback, error: record.error });
    }
  }
}
