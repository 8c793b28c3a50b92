import { messageOf } from "../core/errors.ts";
import type { Success } from "../protocol/requests.ts";
import { Editor } from "./editor.ts";
import type { Store } from "./store.ts";
import type { Key, Terminal } from "./terminal.ts";
import { asText } from "./text.ts";
import { action, type Control, control, type Pane, Presses, type View } from "./view.ts";

const NOTICE_MS = 8000;

export interface Dialog {
  question: string;
  controls: Control[];
  editor?: Editor;
}

/** What is on screen, and where a key goes: to the dialog, else to the open page, else to the view. */
export class Ui {
  readonly store: Store;
  readonly presses = new Presses(() => this.controls());
  views: View[] = [];
  dialog: Dialog | null = null;
  /** The answer to the latest request. */
  notice: { text: string; ok: boolean } | null = null;
  /** Set when the chamber was opened from the list of all: its name there, and the keys that lead away. */
  among: { name: string; controls(): Control[] } | null = null;
  readonly #terminal: Terminal;
  readonly #changed: () => void;
  readonly #attentionPage: (ui: Ui) => Pane;
  /** Each covers the one before, and the first the view, until Esc. */
  #pages: Pane[] = [];
  #isOpening = false;
  /** What the latest key meant. */
  #pressed: string | undefined;
  #index = 0;
  #noticeTimer: NodeJS.Timeout | undefined;

  constructor(store: Store, terminal: Terminal, changed: () => void, attentionPage: (ui: Ui) => Pane) {
    this.store = store;
    this.#terminal = terminal;
    this.#changed = changed;
    this.#attentionPage = attentionPage;
  }

  get view(): View {
    return this.views[this.#index] as View;
  }

  /** The views that have a tab. */
  get tabs(): View[] {
    const { status } = this.store;
    return this.views.filter((view) => view === this.view || !view.isShown || (status && view.isShown(status)));
  }

  get pane(): Pane {
    return this.#pages.at(-1) ?? this.view;
  }

  show(name: string | undefined): void {
    this.#turnTo(Math.max(0, this.views.map(({ title }) => title.toLowerCase()).indexOf(name ?? "")));
  }

  open(page: Pane): void {
    this.#pages.push(page);
    this.#changed();
  }

  back(): void {
    this.#pages.pop();
    this.#changed();
  }

  closePages(): void {
    this.#pages = [];
    this.#changed();
  }

  /** For a page that must be fetched before it opens. Keys are dropped meanwhile, so that a second press doesn't open it twice. */
  load(opening: Promise<void>): void {
    this.#isOpening = true;
    const opened = opening.finally(() => {
      this.#isOpening = false;
    });
    void this.act(opened.then(() => ({ message: "" })));
  }

  controls(): Control[] {
    const { status } = this.store;
    if (this.dialog) return this.dialog.controls;
    const hasPage = this.#pages.length > 0;
    const turn = { tab: () => this.#turnBy(1), "shift+tab": () => this.#turnBy(-1) };
    return [
      ...(status ? this.pane.controls(status) : []),
      ...(hasPage ? [control("escape", "back", () => this.back())] : []),
      ...(status?.attention.length && !hasPage
        ? [control("ctrl+o", "what waits", () => this.open(this.#attentionPage(this)))]
        : []),
      ...(this.among && !hasPage ? this.among.controls() : []),
      { keys: turn, hint: "tab", label: "view" },
      control(this.pane.editor ? "ctrl+c" : "q", "quit", () => this.#terminal.close()),
    ];
  }

  press(key: Key): void {
    this.notice = null;
    if (key.name === "ctrl+c") this.#terminal.close();
    else if (key.name === "ctrl+z") this.#terminal.suspend();
    else if (this.#isOpening) return;
    else {
      const refusal = this.presses.press(key.name, (control) => {
        this.#pressed = control?.meaning;
        if (control) control.keys[key.name]?.();
        else (this.dialog ?? this.pane).editor?.press(key);
      });
      if (refusal) this.notice = { text: refusal, ok: false };
    }
    this.#changed();
  }

  /** Shows how a request was answered. Resolves to whether it was accepted. */
  async act(request: Promise<Pick<Success, "message">>): Promise<boolean> {
    const notice = await request.then(
      ({ message }) => ({ text: message, ok: true }),
      (error: unknown) => ({ text: asText(messageOf(error)), ok: false }),
    );
    this.notice = notice.text ? notice : null;
    clearTimeout(this.#noticeTimer);
    // A refusal stays until the next key.
    if (notice.ok) this.#noticeTimer = setTimeout(() => this.#dropNotice(), NOTICE_MS).unref();
    this.#changed();
    return notice.ok;
  }

  /** A yes counts only while the action that asked is still on offer, so that it can't end the next session instead. */
  confirm(question: string, request: () => Promise<Success>): void {
    const asked = this.#pressed;
    const decline = (): void => this.#closeDialog();
    const accept = (): void => {
      this.#closeDialog();
      if (!asked || this.controls().some(({ meaning }) => meaning === asked)) void this.act(request());
      else this.notice = { text: "That has changed since you were asked, so nothing was done.", ok: false };
    };
    const no = { keys: { n: decline, escape: decline, enter: decline }, hint: "n", label: "no" };
    this.dialog = { question, controls: [action("y", "yes", question, accept), no] };
  }

  /** If the request is refused, the dialog comes back with what was typed. */
  prompt(
    question: string,
    request: (text: string) => Promise<Pick<Success, "message">>,
    mayBeEmpty: boolean = false,
  ): void {
    const editor = new Editor();
    const submit = async (): Promise<void> => {
      if (!mayBeEmpty && !editor.text.trim()) return;
      this.#closeDialog();
      if (!(await this.act(request(editor.text)))) this.dialog ??= dialog;
    };
    const controls = [action("enter", "ok", question, submit), control("escape", "cancel", () => this.#closeDialog())];
    const dialog = { question, editor, controls };
    this.dialog = dialog;
  }

  #closeDialog(): void {
    this.dialog = null;
  }

  #dropNotice(): void {
    this.notice = null;
    this.#changed();
  }

  #turnBy(step: number): void {
    const { tabs } = this;
    this.#turnTo(this.views.indexOf(tabs.at((tabs.indexOf(this.view) + step) % tabs.length) ?? this.view));
  }

  #turnTo(index: number): void {
    this.#index = index;
    this.closePages();
  }
}
