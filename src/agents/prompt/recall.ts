import { isBeingRevised } from "../../core/proposals.ts";
import type { Loop } from "../../core/state/loop.ts";
import type { Session } from "../../core/state/run.ts";
import type { Note } from "../../core/state/state.ts";
import { clip, oneLine } from "../../core/text.ts";
import { type View, when } from "../../core/transaction.ts";
import { earlierSection, latestSection, type ReadExchange } from "./exchanges.ts";
import { clipBytes, dataBlock, lastThatFit, section, tagOf } from "./text.ts";

/** Room for a section's title. */
const TITLE_BYTES = 200;

/** Writes a section in at most `room` bytes. */
type Writer = (room: number) => string;

/** What earlier sessions have left for main. Where room is short, what matters least goes first. */
export function mainRecall(view: View, session: Session, read: ReadExchange, room: number): string {
  const { state } = view;
  const tag = tagOf(session);
  const [questions, summary, latest, notes, loops, earlier] = inOrderOfNeed(room, [
    list("Your open questions, not answered yet", questionLines(view), 4000),
    text("Your last summary", state.memory.summary, 4000),
    (left) => latestSection(state, read, tag, Math.max(left * 0.7, left - 12_000)),
    noteList(state.memory.notes),
    (left) => loopSection(view, tag, 0, left),
    (left) => earlierSection(state, read, tag, left),
  ]);
  return [summary, notes, loops, earlier, latest, questions].join("");
}

/** A resumed conversation has all the rest. */
export function newsOfLoops(view: View, session: Session, room: number): string {
  return loopSection(view, tagOf(session), view.state.main.conversation?.endedAt ?? 0, room);
}

export function loopRecall({ state }: View, session: Session, room: number): string {
  const loop = state.loops.find(({ name }) => name === session.loop);
  const message = loop?.lastMessage && dataBlock(tagOf(session), "earlier message", loop.lastMessage);
  return inOrderOfNeed(room, [
    text("This loop's last summary", loop?.lastSummary, 4000),
    () => section("This loop's last message to the user", [message]),
    noteList(state.memory.notes),
  ]).join("");
}

function inOrderOfNeed(room: number, writers: Writer[]): string[] {
  let left = room;
  return writers.map((write) => {
    const written = write(Math.floor(left));
    if (Buffer.byteLength(written) > left) return "";
    left -= Buffer.byteLength(written);
    return written;
  });
}

function text(title: string, body: string | null | undefined, maxBytes: number): Writer {
  return (room) => section(title, [body], Math.min(maxBytes, room - TITLE_BYTES));
}

function list(title: string, items: string[], maxBytes: number): Writer {
  return (room) => section(title, lastThatFit(items, Math.min(maxBytes, room - TITLE_BYTES)));
}

function noteList(notes: Note[]): Writer {
  const line = ({ text, count }: Note): string =>
    `- ${clipBytes(oneLine(text), 1000)}${count > 1 ? ` (${count} times)` : ""}`;
  return list("Recent notes, oldest first", notes.map(line), 10_300);
}

function questionLines({ state }: View): string[] {
  const { questions } = state.memory;
  const share = Math.max(60, Math.floor(4000 / questions.length) - 12);
  return questions.map(({ id, text, choices }) => {
    const offered = choices.length > 0 ? ` (choices: ${choices.join(" | ")})` : "";
    return `- ${id}: ${clipBytes(oneLine(text + offered), Math.min(share, 1000))}`;
  });
}

/** The loops whose last run ended after `sinceAt`, or with 0 all of them, and the open proposals. */
function loopSection(view: View, tag: string, sinceAt: number, room: number): string {
  const { state, settings } = view;
  const loops = state.loops
    .filter(
      ({ name, lastResult }) =>
        settings.loops.some((spec) => spec.name === name) && (lastResult?.endedAt ?? 0) >= sinceAt,
    )
    .toSorted((a, b) => (a.lastResult?.endedAt ?? 0) - (b.lastResult?.endedAt ?? 0));
  const proposals = state.proposals.flatMap((proposal) => {
    const { id, title, status, stepsDone, awaitsUser } = proposal;
    const stand = awaitsUser
      ? "failed, and waits for the user"
      : {
          pending: "waits for approval",
          revising: "is being revised",
          failed: isBeingRevised(proposal) && "failed, and is being revised",
          approved: `is approved, and at step ${stepsDone + 1}`,
        }[status as string];
    return stand ? `proposal ${id}, "${clip(oneLine(title), 100)}": ${stand}` : [];
  });
  const all = [...loops.map((loop) => loopLine(view, loop)), ...proposals];
  const shown = lastThatFit(all, Math.min(5000, room - 2 * TITLE_BYTES));
  return section("Loops and open proposals, which run apart from you", [
    shown.length > 0 && dataBlock(tag, "loops", shown.join("\n")),
    shown.length > 0 && shown.length < all.length && `${all.length - shown.length} more are left out.`,
  ]);
}

function loopLine(view: View, { name, lastResult, lastSummary, complete, pausedBy, tripped }: Loop): string {
  const stand = complete ? " (complete)" : tripped ? " (stopped by failures)" : pausedBy ? " (paused)" : "";
  if (!lastResult) return `loop ${name}${stand}: has not run yet`;
  const { passed, endedAt, error } = lastResult;
  const said = clipBytes(oneLine((passed ? lastSummary : error) ?? ""), 300);
  return `loop ${name}${stand}: ${passed ? "passed" : "failed"} at ${when(view, endedAt)}${said && `. ${said}`}`;
}
