import type { SessionEnd } from "../events.ts";
import { restsProvider, type Setback } from "../policy/rotation.ts";
import type { Result } from "../sessions/judge.ts";
import type { Session } from "../state.ts";
import { OUTPUT_LENGTH } from "../tasks.ts";
import { clipStart } from "../text.ts";
import { mustWrite, type Turn } from "../turn.ts";
import type { HistoryRecord } from "../vocabulary.ts";
import { dropRun, endRun, retryOrFail, writeRecord } from "./run.ts";
import { findSpec } from "./specs.ts";
import { passStage } from "./stages.ts";

export interface EndedSession {
  session: Session;
  end: SessionEnd;
  result: Result;
  record: HistoryRecord;
  setback: Setback;
}

export function loopSessionEnded(turn: Turn, { session, end, result, record, setback }: EndedSession): void {
  const loop = turn.state.loops.find(({ name }) => name === session.loop);
  if (!loop?.run) {
    mustWrite(turn, { type: "record", record });
    return;
  }
  const { run } = loop;
  const active = { loop, run, spec: findSpec(turn, loop.name) };
  run.record = record;
  run.summary = result.summary ?? clipStart(end.outputTail.trim(), OUTPUT_LENGTH);

  if (end.ending === "abort" || end.ending === "dismiss") {
    dropRun(turn, loop, "Its session was ended.");
  } else if (result.outcome === "ok") {
    run.endsLoop = session.hibernate?.mode === "complete";
    passStage(turn, active);
  } else if (session.hibernate) {
    endRun(turn, active, { outcome: "failed", cause: null, detail: `The agent gave up. ${run.summary}` });
  } else {
    // After a stop, a spent quota or a change of provider, the same attempt is simply due again.
    writeRecord(turn, run);
    // It queues anew, or a loop whose own agent has a dead key would take the only turn after every rest.
    if (result.failure && restsProvider(result.failure.cause)) run.dueAt = turn.now;
    if (result.failure && setback.counts) {
      run.feedback = `The last attempt failed. ${result.failure.message}`;
      retryOrFail(turn, active, result.failure.cause, result.failure.message, setback.minDelayMs);
    }
  }
}
