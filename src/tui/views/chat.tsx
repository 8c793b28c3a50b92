/** @jsxImportSource react */

import { randomUUID } from "node:crypto";
import type { ReactNode } from "react";
import { costOf } from "../../core/cost.ts";
import { durationOf, loopOrTask, outcomeOf, ownerOf } from "../../core/record-text.ts";
import { MAIN } from "../../core/vocabulary.ts";
import type { ChatMessage } from "../../protocol/messages.ts";
import type { Status } from "../../protocol/status.ts";
import { addsToBody, answeredBy, currentBody } from "../../protocol/views.ts";
import { Editor } from "../editor.ts";
import { markdown } from "../markdown.ts";
import type { Transcript } from "../store.ts";
import type { Size } from "../terminal.ts";
import {
  bold,
  cut,
  dayAndClock,
  dim,
  firstLines,
  green,
  magenta,
  mark,
  prose,
  red,
  runningFor,
  type Style,
  wrap,
  yellow,
} from "../text.ts";
import type { Ui } from "../ui.ts";
import { action, type Control, control, type View } from "../view.ts";
import { Empty, Lines, PANEL, Panel, Scroller } from "../widgets.tsx";
import { choicesControl } from "./attention.tsx";
import { searchControl } from "./search.tsx";
import { itemLines, lastLines } from "./session.tsx";

const PAGE = 60;
const DRAFT_ROWS = 5;
const ADVICE = "Type a message and press Enter. The agent wakes, and you see it work and reply here.";

export class ChatView implements View {
  readonly title = "Chat";
  readonly shortTitle = "Chat";
  readonly editor = new Editor();
  readonly #ui: Ui;
  readonly #scroller = new Scroller("end");
  #limit = PAGE;
  #isExpanded = false;
  /** The key of a send that seemed to fail. It may have arrived, and under the same key it arrives once. */
  #unsettledKey: string | null = null;

  constructor(ui: Ui) {
    this.#ui = ui;
  }

  waiting({ attention }: Status): number {
    return attention.filter(({ kind }) => kind === "question").length;
  }

  render(status: Status, { width, height }: Size): ReactNode {
    const { store, dialog } = this.#ui;
    const messages = store.query("messages", { limit: this.#limit });
    if (this.#scroller.isAtStart && messages?.length === this.#limit) {
      this.#limit += PAGE;
      store.query("messages", { limit: this.#limit });
    }
    const field = { width: width - PANEL.width, height: Math.max(1, Math.min(DRAFT_ROWS, height - 4)) };
    const draft = this.editor.lines(field, placeholder(status.questions.filter(({ task }) => !task).length));
    const size = { width, height: Math.max(0, dialog ? height : height - draft.length - PANEL.height) };
    const lines = conversation(messages ?? [], store.transcripts.all, { status, width, isExpanded: this.#isExpanded });
    return (
      <>
        {messages && lines.length === 0 ? (
          <Empty
            title={status.chat_cleared_at ? "The chat was cleared" : "No messages yet"}
            advice={ADVICE}
            size={size}
          />
        ) : (
          <Lines lines={this.#scroller.window(lines, size)} height={size.height} />
        )}
        {!dialog && <Panel lines={draft} />}
      </>
    );
  }

  controls(status: Status): Control[] {
    const { current, inbox, running } = status;
    const ui = this.#ui;
    const { call, transcripts } = ui.store;
    const cancel = (): void => void ui.act(call("session.cancel", { seen: current?.session }));
    const clear = (): void =>
      ui.confirm("Hide the chat so far, here and from the agent? No file is deleted.", () => call("chat.clear"));
    const toggle = (): void => {
      this.#isExpanded = !this.#isExpanded;
    };
    return [
      control("enter", "send", () => void this.#send(running)),
      ...(current?.loop === MAIN && this.editor.text
        ? [action("ctrl+s", "interrupt", current.session, () => void this.#send(running, current.session))]
        : []),
      ...choicesControl(ui, "ctrl+g", status),
      ...(this.editor.text ? [{ keys: {}, hint: "^J", label: "new line" }] : []),
      ...(current
        ? [
            action(
              "ctrl+x",
              status.sessions.length > 1 ? `cancel ${current.session}` : "cancel",
              current.session,
              cancel,
            ),
          ]
        : []),
      ...(running && !current && inbox > 0 ? [action("ctrl+r", "wake", MAIN, () => void ui.act(call("wake")))] : []),
      ...(transcripts.all.some(({ items }) => items.length > 0)
        ? [control("ctrl+t", this.#isExpanded ? "less output" : "all output", toggle)]
        : []),
      searchControl(ui, "ctrl+f"),
      control("ctrl+l", "clear", clear),
      this.#scroller.control(true),
    ];
  }

  /** A message that could not be saved comes back to the field. */
  async #send(isRunning: boolean, interrupted?: number): Promise<void> {
    const body = this.editor.text;
    if (!body.trim()) return;
    this.editor.text = "";
    this.#scroller.toEnd();
    const message = isRunning ? "" : "Saved. It waits for `cryo start`.";
    const key = this.#unsettledKey ?? randomUUID();
    this.#unsettledKey = null;
    const sending = this.#ui.store
      .call("send", { body, key, interrupt: interrupted !== undefined, seen: interrupted })
      .then((reply) => (interrupted === undefined && !(isRunning && reply.held_by) ? { message } : reply));
    if (await this.#ui.act(sending)) return;
    this.#unsettledKey = key;
    this.editor.text = body + this.editor.text;
  }
}

function placeholder(questions: number): string {
  if (questions > 1) return "^G answers one question. A message here closes them all.";
  return questions === 1 ? "Answer the agent" : "Message the agent";
}

/** Longer lines are hard to read. */
const MAX_WIDTH = 110;
const ENDED_LINES = 6;
const LIVE_LINES = 100;
const SHARED_LINES = 3;
const EXPANDED_LINES = 500;

interface Layout {
  status: Status;
  width: number;
  isExpanded: boolean;
}

/** Messages in order, each ended session before its replies, and the running ones last. */
function conversation(messages: ChatMessage[], transcripts: Transcript[], layout: Layout): string[] {
  const { status } = layout;
  const narrowed = { ...layout, width: Math.min(layout.width, MAX_WIDTH) };
  const live = transcripts
    .filter(({ session }) => status.sessions.some((running) => running.session === session))
    .sort((a, b) => Number(a.loop === MAIN) - Number(b.loop === MAIN));
  const ended = transcripts.filter((transcript) => !live.includes(transcript) && isWorthShowing(transcript, status));
  const blocks: string[][] = [];
  for (const message of messages) {
    // A timestamp stops at the second, and within one a reply follows its session.
    const at = Date.parse(message.timestamp) + (message.direction === "outbox" ? 999 : 0);
    while (ended[0] && ended[0].startedAt < at) blocks.push(sessionLines(ended.shift() as Transcript, narrowed));
    blocks.push(messageLines(message, narrowed));
  }
  blocks.push(...[...ended, ...live].map((transcript) => sessionLines(transcript, narrowed)));
  return blocks.flatMap((lines, index) => (index > 0 ? ["", ...lines] : lines));
}

function isWorthShowing({ items, record, startedAt }: Transcript, { chat_cleared_at }: Status): boolean {
  const isCleared = chat_cleared_at !== null && startedAt < Date.parse(chat_cleared_at) + 1000;
  return !isCleared && (items.length > 0 || record?.outcome !== "ok");
}

function messageLines(message: ChatMessage, { status, width }: Layout): string[] {
  const { direction, from, subject, fields, archived, name, attachments = [], choices = [] } = message;
  const body = currentBody(message, status);
  const answered = answeredBy(message);
  const style: Style = fields.fallback_action
    ? red
    : from === "cryo"
      ? yellow
      : direction === "inbox"
        ? green
        : magenta;

  const heading = [
    bold(style(from === "human" ? "you" : from)) +
      (from === "cryo" && direction === "inbox" ? dim(" to the agent") : ""),
    dim(dayAndClock(message.timestamp, status)),
    fields.question && yellow("question"),
    direction === "inbox" && !archived && !status.current && yellow("waiting"),
    fields.loop && dim(loopOrTask(fields.loop)),
    answered ? dim(`re: ${answered}`) : addsToBody(subject, body) && subject,
  ];
  const text = from === "cryo" && body ? prose(body, status) : body;
  const lines =
    text === null
      ? wrap(dim(`The file messages/${direction}/${archived ? "archive/" : ""}${name}`), width - 2)
      : (direction === "outbox" && from !== "cryo" ? markdown : wrap)(text, width - 2);
  const isOpen = status.questions.some(({ file }) => file === name);
  const extras = [
    ...(message.is_cut ? [yellow(`The rest is in messages/${direction}/${archived ? "archive/" : ""}${name}`)] : []),
    ...attachments.map((path) => `${dim("Attached:")} ${path}`),
    ...(choices.length > 0 ? [(isOpen ? yellow : dim)(choices.map((choice) => `[ ${choice} ]`).join(" "))] : []),
  ].flatMap((line) => wrap(line, width - 2));
  return [cut(heading.filter(Boolean).join("  "), width - 2), ...lines, ...extras].map(
    (line) => `${style("▎")} ${line}`,
  );
}

function sessionLines({ session, loop, items, record }: Transcript, { status, width, isExpanded }: Layout): string[] {
  const current = status.sessions.find((running) => running.session === session);
  // Beside others it gets little room, or one that talks much would push the rest out of sight.
  const liveRoom = status.sessions.length > 1 && loop !== MAIN ? SHARED_LINES : LIVE_LINES;
  const room = isExpanded ? EXPANDED_LINES : current ? liveRoom : ENDED_LINES;
  const lines = lastLines(items, room, (item) => itemLines(item, width - 2, isExpanded));
  const name = `session ${session} of ${ownerOf(current ?? record ?? { loop })}`;
  const closing = current
    ? `${mark("running", name)} ${dim(`· working for ${runningFor(current.started_at)}`)}`
    : record
      ? `${mark(record.outcome, "")} ${dim([name, outcomeOf(record), durationOf(record), costOf(record)].filter(Boolean).join(" · "))}`
      : dim(`– ${name} · its end was not seen`);
  const error = record?.error ? firstLines(wrap(red(record.error), width), 3, width) : [];
  return [...lines.map((line) => `${dim("┊")} ${line}`), cut(closing, width), ...error];
}
