/** @jsxImportSource react */
import { randomUUID } from "node:crypto";
import type { ReactNode } from "react";
import { MAIN } from "../../core/vocabulary.ts";
import type { Status } from "../../protocol/status.ts";
import type { Size } from "../terminal.ts";
import type { Ui } from "../ui.ts";
import { action, type Control, control, type View } from "../view.ts";
import { Editor } from "../widgets/editor.ts";
import { Empty, Lines, PANEL, Panel } from "../widgets/lines.tsx";
import { Scroller } from "../widgets/scroller.ts";
import { choicesControl } from "./choices.tsx";
import { conversation } from "./conversation.ts";
import { searchControl } from "./search.tsx";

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
    const draft = this.editor.lines(field, placeholder(this.waiting(status)));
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
      ...(current ? [action("ctrl+x", "cancel", current.session, cancel)] : []),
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
      .then((reply) => (interrupted === undefined ? { message } : reply));
    if (await this.#ui.act(sending)) return;
    this.#unsettledKey = key;
    this.editor.text = body + this.editor.text;
  }
}

function placeholder(questions: number): string {
  if (questions > 1) return "^G answers one question. A message here closes them all.";
  return questions === 1 ? "Answer the agent" : "Message the agent";
}
