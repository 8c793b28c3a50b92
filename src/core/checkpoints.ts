import { noticeOnce, post } from "./alerts.ts";
import { CryoError } from "./errors.ts";
import type { CheckpointResult, EventOf } from "./events.ts";
import { remarksOn } from "./file-change.ts";
import { isBusy } from "./runs/slots.ts";
import type { Session } from "./state/run.ts";
import { currentSession } from "./state/state.ts";
import { clip, fenced } from "./text.ts";
import { DAY_MS } from "./time/duration.ts";
import { log, type Transaction } from "./transaction.ts";

const DIFF_LENGTH = 12_000;

/** Notes why a checkpoint is missing, and tells the user when the agent has changed what steers it. */
export function checkpointTaken(tx: Transaction, { number }: Session, checkpoint: CheckpointResult | null): void {
  tx.state.checkpointProblem = checkpoint && "problem" in checkpoint ? checkpoint.problem : null;
  if (tx.state.checkpointProblem) log(tx, `session ${number} has no checkpoint: ${tx.state.checkpointProblem}`);
  if (!checkpoint || "problem" in checkpoint || !checkpoint.settingsDiff) return;
  const { settings = [], settingsDiff } = checkpoint;
  const doubts = remarksOn(settings, []);
  const isItsOwn = doubts.length === 0 || settings.some(({ held }) => !held);
  const undo = isItsOwn ? [`\`cryo undo ${number}\` takes the session's changes back.`] : [];
  post(tx, {
    from: "cryo",
    subject:
      doubts.length === 0
        ? `Session ${number} changed the plan or the settings`
        : `The plan or the settings changed during session ${number}`,
    body:
      `The agent follows a changed plan at once. Changed settings and loops wait for your \`cryo reload\`. ` +
      `${[...undo, ...doubts].join(" ")}\n\n${fenced(clip(settingsDiff, DIFF_LENGTH), "diff")}`,
    fields: { session: String(number) },
  });
}

/** A chamber at its limit loses a few sessions often, so the user hears of it once a month. */
export function sessionsCrowdedOut(tx: Transaction, { keptFrom }: EventOf<"sessions.crowded_out">): void {
  log(tx, `the records of sessions before ${keptFrom} were removed for their size`);
  const key = "crowded-out";
  if (tx.state.noticed.some((notice) => notice.key === key)) return;
  noticeOnce(
    tx,
    { key, quietUntilAt: tx.now + 30 * DAY_MS },
    {
      subject: "Old sessions were removed early",
      body:
        `Transcripts and checkpoints passed 1 GB, so the sessions before ${keptFrom} can no longer be read or undone. ` +
        "To keep sessions for longer, name large files that change often in a .gitignore.",
    },
  );
}

export function beginUndo({ state }: Transaction): void {
  if (isBusy(state)) {
    const session = currentSession(state);
    const work = session ? `Session ${session.number} is running` : "cryo is at work in the folder";
    throw new CryoError(
      "not_allowed",
      `${work}, so nothing was undone. Run \`cryo pause\` and wait, or \`cryo abort\`.`,
    );
  }
  state.undoing = true;
}

export function endUndo(tx: Transaction, { note }: EventOf<"undo.end">): void {
  const { state } = tx;
  state.undoing = false;
  if (note === null) return;
  // What the agents remember of the files is no longer true.
  for (const loop of [state.main, ...state.loops]) loop.conversation = null;
  state.memory.undone = [...state.memory.undone, clip(note, 1000)].slice(-5);
  log(tx, note);
}
