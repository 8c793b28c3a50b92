import type { ReactNode } from "react";
import type { Attention } from "../../protocol/status.ts";
import { chamberScreen } from "../run.tsx";
import { type Screen, showScreen } from "../screen.ts";
import type { Key, Size, Terminal } from "../terminal.ts";
import type { Ui } from "../ui.ts";
import { type Control, control } from "../view.ts";
import { attentionPage } from "../views/attention.ts";
import { promptAnswer } from "../views/choices.tsx";
import { type AllSource, ChamberList } from "./list.ts";
import { Overview } from "./overview.tsx";
import type { Entry } from "./rows.ts";

/** Where each kind is dealt with. The others open the page of what waits. */
const VIEW_OF: Partial<Record<Attention["kind"], string>> = { question: "chat", proposal: "proposals" };

export function runAll(source: AllSource, firstView: string | undefined): Promise<void> {
  return showScreen((terminal, changed) => new Switcher(source, firstView, terminal, changed));
}

/** Shows the overview, or the one chamber that is open. Only that one is followed. */
class Switcher implements Screen {
  readonly #list: ChamberList;
  readonly #overview: Overview;
  readonly #firstView: string | undefined;
  readonly #terminal: Terminal;
  readonly #changed: () => void;
  /** What was typed in each chamber's views, and not yet sent. */
  readonly #drafts = new Map<string, string[]>();
  #opened: (Screen & { id: string; ui: Ui }) | null = null;

  constructor(source: AllSource, firstView: string | undefined, terminal: Terminal, changed: () => void) {
    this.#list = new ChamberList(source, changed);
    this.#overview = new Overview(this.#list, terminal, (entry) => this.#open(entry, this.#firstView));
    this.#firstView = firstView;
    this.#terminal = terminal;
    this.#changed = changed;
  }

  render(size: Size): ReactNode {
    return (this.#opened ?? this.#overview).render(size);
  }

  press(key: Key): void {
    (this.#opened ?? this.#overview).press(key);
    this.#changed();
  }

  close(): void {
    this.#leave();
    this.#list.close();
  }

  #open({ chamber, item }: Omit<Entry, "id">, view: string | undefined): void {
    this.#leave();
    const { id, name } = chamber;
    const itemView = item && VIEW_OF[item.kind];
    const screen = chamberScreen(this.#list.sourceOf(chamber), itemView ?? view, this.#terminal, this.#changed);
    const { ui } = screen;
    ui.among = { name, controls: () => this.#waysOut() };
    // Its own request to a frozen daemon waits far longer.
    if (chamber.problem) ui.notice = { text: chamber.problem, ok: false };
    if (item && !itemView && chamber.status) ui.open(attentionPage(ui));
    const question = chamber.status?.questions.find((one) => item?.kind === "question" && one.id === item.id);
    if (question) promptAnswer(ui, question);
    for (const [index, { editor }] of ui.views.entries()) if (editor) editor.text = this.#drafts.get(id)?.[index] ?? "";
    this.#opened = { ...screen, id };
  }

  #leave(): void {
    if (!this.#opened) return;
    this.#drafts.set(
      this.#opened.id,
      this.#opened.ui.views.map(({ editor }) => editor?.text ?? ""),
    );
    this.#opened.close();
    this.#opened = null;
  }

  #waysOut(): Control[] {
    const chambers = this.#list.chambers ?? [];
    const index = chambers.findIndex(({ id }) => id === this.#opened?.id);
    const elsewhere = chambers.flatMap(({ attention }, position) => (position === index ? [] : attention)).length;
    const back = (): void => {
      this.#leave();
      void this.#list.refresh();
    };
    const step = (by: number): void => {
      const chamber = chambers.at((index + by) % chambers.length);
      if (chamber) this.#open({ chamber }, this.#opened?.ui.view.title.toLowerCase());
    };
    const steps = { keys: { "ctrl+n": () => step(1), "ctrl+p": () => step(-1) }, hint: "^N^P", label: "chamber" };
    return [
      control("escape", elsewhere > 0 ? `all (${elsewhere} waiting)` : "all", back),
      ...(chambers.length > 1 ? [steps] : []),
    ];
  }
}
