/** @jsxImportSource react */

import { Box } from "ink";
import type { ReactNode } from "react";
import stringWidth from "string-width";
import { costOf } from "../core/cost.ts";
import { messageOf } from "../core/errors.ts";
import { plural } from "../core/text.ts";
import { type ChamberSummary, comingRun, costOfChambers, verdictOn } from "../protocol/chambers.ts";
import type { Attention } from "../protocol/status.ts";
import { pausedWork, phaseOf } from "../protocol/views.ts";
import { keyHints, MARGINS, progressBar, refuseSize } from "./frame.tsx";
import { chamberScreen } from "./run.tsx";
import type { Source } from "./store.ts";
import { type Key, type Screen, type Size, showScreen, type Terminal } from "./terminal.ts";
import { asText, bold, cell, cut, dim, firstLines, mark, prose, red, relative, spread, wrap, yellow } from "./text.ts";
import type { Ui } from "./ui.ts";
import { action, type Control, control, Presses } from "./view.ts";
import { attentionLines, attentionPage, promptAnswer } from "./views/attention.tsx";
import { Empty, Lines, Picker, POINTER_WIDTH, type Row } from "./widgets.tsx";

/** Where each kind is dealt with. The others open the page of what waits. */
const VIEW_OF: Partial<Record<Attention["kind"], string>> = { question: "chat", proposal: "proposals", task: "tasks" };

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

const DETAIL_ROWS = 2;

/** What `cryo ui --all` opens on: everything that waits on the user, and then every chamber. */
export class Overview {
  readonly #list: ChamberList;
  readonly #terminal: Terminal;
  readonly #open: (entry: Entry) => void;
  readonly #picker = new Picker();
  readonly #presses = new Presses(() => this.#controls());
  /** The answer to the latest request. */
  #notice: string | null = null;

  constructor(list: ChamberList, terminal: Terminal, open: (entry: Entry) => void) {
    this.#list = list;
    this.#terminal = terminal;
    this.#open = open;
  }

  render(size: Size): ReactNode {
    this.#presses.look();
    const { chambers } = this.#list;
    const width = size.width - MARGINS;
    const top = [chambers ? titleOf(chambers, width) : `${bold("cryo")} ${dim("Loading…")}`, ""];
    const detail = firstLines(wrap(this.#detail(), width), DETAIL_ROWS, width);
    const keys = keyHints(this.#controls(), width);
    const height = size.height - top.length - 1 - DETAIL_ROWS - keys.length;
    const rows = chambers?.length ? rowsOf(entriesOf(chambers), width - POINTER_WIDTH) : [];
    return (
      refuseSize(size) ?? (
        <Box flexDirection="column" paddingX={1} width={size.width}>
          <Lines lines={top} />
          {chambers?.length === 0 ? (
            <Empty title="No chambers" advice="`cryo init` and `cryo start` make one." size={{ width, height }} />
          ) : (
            <Lines lines={this.#picker.window(rows, height)} height={height} />
          )}
          <Lines lines={[dim("─".repeat(width)), ...detail]} height={1 + DETAIL_ROWS} />
          <Lines lines={keys} />
        </Box>
      )
    );
  }

  press({ name }: Key): void {
    this.#notice = null;
    if (name === "ctrl+c") this.#terminal.close();
    else if (name === "ctrl+z") this.#terminal.suspend();
    else {
      const refusal = this.#presses.press(name, (control) => control?.keys[name]?.());
      this.#notice = refusal && red(refusal);
    }
  }

  #picked(): Entry | undefined {
    const entries = entriesOf(this.#list.chambers ?? []);
    const picked = this.#picker.picked(entries.map(({ id }) => id));
    return entries.find(({ id }) => id === picked);
  }

  #detail(): string {
    const { trouble } = this.#list;
    const chamber = this.#picked()?.chamber;
    if (this.#notice || trouble || !chamber) return this.#notice ?? red(trouble ?? "");
    return dim(`${chamber.dir}: ${prose(chamber.status?.reason ?? chamber.problem ?? "", chamber.status)}`);
  }

  #controls(): Control[] {
    const entry = this.#picked();
    const quit = control("q", "quit", () => this.#terminal.close());
    if (!entry) return [quit];
    const { chamber } = entry;
    const cmd = chamber.status?.paused || chamber.status?.phase === "paused" ? "resume" : "pause";
    return [
      this.#picker.control(entriesOf(this.#list.chambers ?? []).map(({ id }) => id)),
      control("enter", "open", () => this.#open(entry)),
      ...(chamber.status ? [action("p", cmd, chamber.id, () => void this.#send(chamber, cmd))] : []),
      quit,
    ];
  }

  async #send(chamber: ChamberSummary, cmd: "pause" | "resume"): Promise<void> {
    this.#notice = await this.#list
      .sourceOf(chamber)
      .call(cmd)
      .then(
        ({ message }) => `${chamber.name}: ${prose(asText(message), chamber.status)}`,
        (error: unknown) => red(`${chamber.name}: ${asText(messageOf(error))}`),
      );
    await this.#list.refresh();
  }
}

/** Below this width a chamber's row has only its name and state. */
const WIDE = 66;

/** A row that can be picked: a chamber, or one thing in it that waits on the user. */
interface Entry {
  id: string;
  chamber: ChamberSummary;
  item?: Attention;
}

function entriesOf(chambers: ChamberSummary[]): Entry[] {
  const waiting = chambers.flatMap((chamber) =>
    chamber.attention.map((item, index) => ({ id: `${chamber.id} ${item.kind} ${item.id ?? index}`, chamber, item })),
  );
  return [...waiting, ...chambers.map((chamber) => ({ id: chamber.id, chamber }))];
}

function titleOf(chambers: ChamberSummary[], width: number): string {
  const cost = costOf(costOfChambers(chambers, "today"));
  return spread(bold(plural(chambers.length, "chamber")), cost && `${cost} ${dim("today")}`, width);
}

function rowsOf(entries: Entry[], width: number): Row[] {
  const longest = Math.max(...entries.map(({ chamber }) => stringWidth(chamber.name)), "Chambers".length);
  const nameWidth = Math.min(longest, Math.floor(width / 3));
  const columns = (name: string, state: string, ...figures: string[]): string => {
    const shown = width < WIDE ? [] : figures.map((figure, index) => cell(figure, index === 1 ? 12 : 9, "right"));
    return spread(`${cell(name, nameWidth)}  ${state}`, shown.join(""), width);
  };
  const chamberLine = (chamber: ChamberSummary): string => {
    const { name, status, attention } = chamber;
    const nextRun = comingRun(chamber);
    return columns(
      name,
      status ? mark(status.phase, phaseOf(status)) : red("✗ unknown"),
      attention.length > 0 ? yellow(`! ${attention.length}`) : "",
      nextRun ? relative(nextRun, "now") : "",
      costOf(costOfChambers([chamber], "today"), "column"),
    );
  };
  const itemLine = ({ name, status }: ChamberSummary, item: Attention): string => {
    const gist = status
      ? attentionLines(item, status, 2 * width)
          .slice(0, 4)
          .join("\n")
      : prose(item.text, null);
    return cut(`${cell(name, nameWidth)}  ${yellow(gist)}`, width);
  };
  const waiting = entries.flatMap(({ id, chamber, item }) => (item ? { id, line: () => itemLine(chamber, item) } : []));
  const allClear = verdictOn(entries.map(({ chamber }) => chamber)).text;
  return [
    { line: () => (waiting.length > 0 ? bold(`Waiting on you (${waiting.length})`) : dim(allClear)) },
    ...waiting,
    { line: () => "" },
    { line: () => columns(bold("Chambers"), "", dim("waiting"), dim("next run"), dim("today")) },
    ...entries.flatMap(({ id, chamber, item }) =>
      item ? [] : [{ id, line: () => chamberLine(chamber) }, ...linesUnder(chamber, width)],
    ),
  ];
}

/** How far a job is, and what of it is paused. */
function linesUnder({ status }: ChamberSummary, width: number): Row[] {
  const paused = status ? pausedWork(status).map(({ text }) => text) : [];
  return [
    status?.progress && progressBar(status.progress, width - 2),
    paused.length > 0 && cut(yellow(paused.join(" ")), width - 2),
  ].flatMap((text) => (text ? { line: () => `  ${text}` } : []));
}

const POLL_MS = 2000;

export interface AllSource {
  list(): Promise<ChamberSummary[]>;
  open(dir: string): Source;
}

/** The list of chambers, kept fresh. It polls, since a subscription would keep every daemon from exiting while it sleeps. */
class ChamberList {
  /** Null until the first answer. Every string has been through `asText`. */
  chambers: ChamberSummary[] | null = null;
  trouble: string | null = null;
  readonly #source: AllSource;
  readonly #changed: () => void;
  /** By id, and as they really are spelled. */
  #folders = new Map<string, string>();
  #timer: NodeJS.Timeout | undefined;
  /** Only the latest round's answer counts. */
  #round = 0;

  constructor(source: AllSource, changed: () => void) {
    this.#source = source;
    this.#changed = changed;
    void this.refresh();
  }

  sourceOf({ id, dir }: ChamberSummary): Source {
    return this.#source.open(this.#folders.get(id) ?? dir);
  }

  async refresh(): Promise<void> {
    this.close();
    const round = this.#round;
    const answer = await this.#source.list().catch(messageOf);
    if (round !== this.#round) return;
    this.trouble = typeof answer === "string" ? asText(answer) : null;
    if (typeof answer !== "string") {
      this.#folders = new Map(answer.map(({ id, dir }) => [id, dir]));
      this.chambers = asText(answer);
    }
    this.#timer = setTimeout(() => void this.refresh(), POLL_MS);
    this.#changed();
  }

  close(): void {
    this.#round += 1;
    clearTimeout(this.#timer);
  }
}
