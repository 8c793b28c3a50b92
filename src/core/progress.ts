import { raiseAlert } from "./alerts.ts";
import { CryoError } from "./errors.ts";
import type { EventOf, SessionEnd } from "./events.ts";
import { healthHold, healthOf, pauseLoop } from "./health.ts";
import { findSpec, proposalOfStep } from "./loops/specs.ts";
import { wordHold } from "./presenter.ts";
import { describeCounts } from "./record-text.ts";
import type { Result } from "./sessions/judge.ts";
import { isNews, resultText } from "./sessions/mail.ts";
import { runningSession } from "./sessions/running.ts";
import type { LoopSpec, Settings } from "./settings.ts";
import type { Health } from "./state/loop.ts";
import type { Session } from "./state/run.ts";
import type { State } from "./state/state.ts";
import { runOf } from "./state/state.ts";
import { clip, oneLine, plural } from "./text.ts";
import { formatOptionalTime } from "./time/format.ts";
import type { Transaction, View } from "./transaction.ts";
import type { Progress, TaskStatus, Words } from "./vocabulary.ts";
import { MAIN } from "./vocabulary.ts";

const STUCK_AFTER = 5;
const KEPT_SUMMARIES = 10;

const LINE_LENGTH = 200;

/** It is the agent's own word, so it is no evidence against being stuck. */
export function setProgress(tx: Transaction, event: EventOf<"agent.progress">): void {
  const { done, of } = event;
  if (runningSession(tx, event).task !== null)
    throw new CryoError("not_allowed", "The line is for the whole job, and the board shows how far a task is.");
  if ((done === null) !== (of === null) || of === 0 || (done ?? 0) > (of ?? 0))
    throw new CryoError(
      "bad_request",
      "Give --done and --of together, with no more done than there is: --done 3 --of 12.",
    );
  tx.state.memory.progress = { text: clip(oneLine(event.text), LINE_LENGTH), done, of, setAt: tx.now };
  tx.answer = "Progress recorded";
}

/** The agent's own line, or else what the tasks or the plan's checkboxes show. */
export function progressOf(
  { state: { memory, main }, settings }: View,
  tasks: Record<TaskStatus, number> | null,
  readPlan: () => string | null,
): Progress | null {
  const at = (moment: number | null = null): string | null => formatOptionalTime(moment, settings.zone);
  if (memory.progress) {
    const { setAt, ...line } = memory.progress;
    return { ...line, at: at(setAt) };
  }
  const of = tasks ? Object.values(tasks).reduce((sum, count) => sum + count, -tasks.dropped) : 0;
  if (tasks && of > 0) return { text: describeCounts(tasks), done: tasks.done, of, at: null };
  const boxes = checkboxesIn(readPlan() ?? "");
  if (boxes.length === 0 && !memory.summary) return null;
  return {
    text: clip(oneLine(memory.summary ?? ""), LINE_LENGTH),
    done: boxes.length > 0 ? boxes.filter(Boolean).length : null,
    of: boxes.length || null,
    at: memory.summary ? at(main.lastResult?.endedAt) : null,
  };
}

/** Whether each is ticked. Those in a block of code or a comment are examples. */
function checkboxesIn(markdown: string): boolean[] {
  const prose = markdown.replace(
    /^[ \t]*(```|~~~)[\s\S]*?(?:^[ \t]*\1|$(?![\s\S]))|<!--[\s\S]*?(?:-->|$(?![\s\S]))/gm,
    "",
  );
  const boxes = prose.matchAll(/^(?:[^\S\r\n]|>){0,40}(?:(?:[-*+•–]|\d+[.)])[^\S\r\n]*)?\[ ?([xX✓✔]?) ?\](?![([:])/gm);
  return [...boxes].map(([, mark]) => mark !== "");
}

export function sawProgress(tx: Transaction, event: EventOf<"agent.ticked">): void {
  runningSession(tx, event).progressed = true;
}

/** Counts sessions in a row that get nowhere, and tells the user once. Call it before the session's summary is stored. */
export function judgeProgress(tx: Transaction, session: Session, end: SessionEnd, result: Result): void {
  const health = healthOf(tx.state, session.loop);
  const spec = findSpec(tx, session.loop);
  if (!health) return;
  const limit = stuckAfter(tx.settings, spec, session);
  // A stall of no sessions was kept only for this session's prompt.
  if (limit === 0 || health.stall?.sessions === 0) health.stall = null;
  if (limit === 0 || session.hibernate?.quiet) return;
  if (hasProgressed(tx, session, end, result)) {
    health.stall = null;
    return;
  }
  // A failure has alerts of its own, and an agent whose job still runs has every reason to wait.
  const isWaiting = session.loop === MAIN && tx.state.jobs.length > 0;
  if (result.failure || result.outcome === "cancelled" || isWaiting || session.hibernate?.mode === "complete") return;

  const stall = health.stall ?? { sessions: 0, summaries: [], isStuck: false };
  const line = `Session ${session.number}: ${clip(oneLine(result.summary ?? "(no summary)"), 300)}`;
  health.stall = {
    ...stall,
    sessions: stall.sessions + 1,
    summaries: [...stall.summaries, line].slice(-KEPT_SUMMARIES),
  };
  if (stall.isStuck || health.stall.sessions < limit) return;
  health.stall.isStuck = true;
  if ((spec?.onStuck ?? tx.settings.onStuck) === "pause") pauseLoop(health, "stuck");
  const summaries = health.stall.summaries.map((summary) => `- ${summary}`).join("\n");
  const subject = `${session.loop === MAIN ? "The agent" : `Loop ${session.loop}`} seems stuck`;
  raiseAlert(tx, {
    subject,
    body: `${describeStuck(tx, session.loop, health)}\n\n${summaries}`,
    action: "stuck",
  });
}

export function stuckAfter(settings: Settings, spec: LoopSpec | null, { agent, isKnown }: Session): number {
  return spec?.stuckAfter ?? (agent === null ? 0 : (settings.stuckAfter ?? (isKnown ? STUCK_AFTER : 0)));
}

function hasProgressed(view: View, session: Session, end: SessionEnd, { summary, failure }: Result): boolean {
  const { state, settings } = view;
  const delivery =
    runOf(state, session.loop)?.delivery === "" && !session.replied && !failure ? resultText(session, end) : "";
  if (session.progressed || (session.answering?.byPerson && session.hibernate)) return true;
  if (delivery && isNews(state, session.loop, delivery)) return true;
  const { checkpoint } = end;
  if (checkpoint && !("problem" in checkpoint)) {
    const { movedHead, paths, unstored } = checkpoint;
    if (movedHead || unstored === "changed" || paths.some((path) => path !== settings.memoryFile)) return true;
    if (unstored !== "unknown") return false;
  }
  // Where the files can't tell, only the agent's own account is left.
  return summary !== null && isNews(state, session.loop, summary);
}

export function isStuck({ stall }: Health): boolean {
  return stall?.isStuck ?? false;
}

export function stuckSummaries(health: Health): string[] {
  return isStuck(health) ? (health.stall?.summaries ?? []) : [];
}

export function describeStuck(view: View, loop: string, health: Health, form: keyof Words = "text"): string {
  const who = loop === MAIN ? "The agent" : `Loop ${loop}`;
  const hold = health.pausedBy === "stuck" && healthHold(loop, health);
  const next = hold ? wordHold(view, hold)[form] : "Its next prompt tells it to change course or ask.";
  return `${who} has made no progress in ${plural(health.stall?.sessions ?? 0, "session")} in a row. ${adviceFor(view.state, loop)} ${next}`;
}

function adviceFor(state: State, loop: string): string {
  if (loop === MAIN) return 'Steer it with `cryo send "…"`, or change the plan.';
  const id = proposalOfStep(state, loop)?.id;
  // A step's text was fixed by its approval, so no edit or reload reaches it.
  return id
    ? `It is a step of proposal ${id}, which \`cryo reject ${id}\` stops.`
    : "Change its prompt and run `cryo reload`.";
}
