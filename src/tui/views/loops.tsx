/** @jsxImportSource react */
import type { ReactNode } from "react";
import type { LoopVerb } from "../../core/events.ts";
import type { LoopInfo } from "../../protocol/loops.ts";
import type { ProposalInfo } from "../../protocol/proposals.ts";
import type { Status } from "../../protocol/status.ts";
import { hiddenHold } from "../../protocol/views.ts";
import type { Size } from "../terminal.ts";
import {
  bold,
  cell,
  cut,
  dayAndClock,
  dim,
  firstLines,
  green,
  mark,
  prose,
  red,
  relative,
  spread,
  yellow,
} from "../text.ts";
import type { Ui } from "../ui.ts";
import { action, type Control, control, type View } from "../view.ts";
import { Empty, facts, Lines, PANEL, Panel, Picker, POINTER_WIDTH, page, type Row, stepLine } from "../widgets.tsx";
import { outputEnd, sessionPage } from "./session.tsx";

const TABLE_WIDTH = 74;
const DETAIL_ROWS = 7;
const LABEL_WIDTH = 9;
const PAGE_OUTPUT_LINES = 10;
const ADVICE = "A loop runs a prompt or a command on a schedule, or when something changes. See: cryo loop add --help";

export class LoopsView implements View {
  readonly title = "Loops";
  readonly shortTitle = "Loops";
  readonly #ui: Ui;
  readonly #picker = new Picker();

  constructor(ui: Ui) {
    this.#ui = ui;
  }

  waiting({ loops }: Status): number {
    return loops.filter(({ tripped }) => tripped).length;
  }

  render(status: Status, size: Size): ReactNode {
    const picked = this.#picked(status);
    if (!picked) return <Empty title="No loops" advice={ADVICE} size={size} />;
    const width = size.width - POINTER_WIDTH;
    const approved = (this.#ui.store.query("proposal.list", {}) ?? []).filter(
      (proposal) => proposal.status === "approved",
    );
    const rows = [...loopRows(status, width), ...approved.flatMap((proposal) => treeRows(proposal, status, width))];
    const room = Math.min(DETAIL_ROWS, size.height - Math.min(rows.length, 8) - PANEL.height);
    const inner = size.width - PANEL.width;
    const detail = room >= 2 ? firstLines(details(picked, status, inner, 2), room, inner) : null;
    const height = size.height - (detail ? detail.length + PANEL.height : 0);
    return (
      <>
        <Lines lines={this.#picker.window(rows, height)} height={height} />
        {detail && <Panel lines={detail} />}
      </>
    );
  }

  controls(status: Status): Control[] {
    const ui = this.#ui;
    const loop = this.#picked(status);
    if (!loop) return [];
    const { name } = loop;
    const session = loop.last_result?.session;
    const send = (key: string, verb: LoopVerb, label: string = verb): Control =>
      action(key, label, name, () => void ui.act(ui.store.call(`loop.${verb}`, { name })));
    const detailPage = page((now, width) => {
      const latest = now.loops.find((other) => other.name === name) ?? loop;
      return [`${bold(name)}  ${mark(latest.status)}`, "", ...details(latest, now, width, PAGE_OUTPUT_LINES)];
    });
    return [
      this.#picker.control(status.loops.map((other) => other.name)),
      control("enter", "details", () => ui.open(detailPage)),
      ...(session ? [control("o", "last session", () => ui.open(sessionPage(ui, session)))] : []),
      send("r", "run", "run now"),
      loop.status === "complete" ? send("p", "start") : send("p", loop.paused || loop.tripped ? "resume" : "pause"),
      ...(loop.status === "running" || loop.status === "waiting" ? [send("s", "stop")] : []),
    ];
  }

  #picked({ loops }: Status): LoopInfo | undefined {
    const picked = this.#picker.picked(loops.map(({ name }) => name));
    return loops.find(({ name }) => name === picked);
  }
}

function loopRows({ loops: all }: Status, width: number): Row[] {
  const loops = all.filter(({ proposal }) => proposal === null);
  const nameWidth = Math.min(
    width >= TABLE_WIDTH ? 22 : width - 22,
    Math.max(4, ...loops.map(({ name }) => name.length)),
  );
  const scheduleWidth = Math.min(width - nameWidth - 50, 36);
  const line = (name: string, state: string, schedule: string, next: string, runs: string, failed: string): string =>
    width >= TABLE_WIDTH
      ? [
          cell(name, nameWidth),
          cell(state, 10),
          cell(schedule, scheduleWidth),
          cell(next, 11),
          cell(runs, 6, "right"),
          cell(failed, 6, "right"),
        ].join("  ")
      : spread(`${cell(name, nameWidth)} ${state}`, next, width);
  const rows = loops.map((loop) => {
    const { name, status, schedule, next_run, run_count, error_count } = loop;
    const hold = hiddenHold(loop);
    const next = hold ? mark(hold) : next_run ? relative(next_run) : "";
    const failed = (error_count > 0 ? red : dim)(`${error_count}`);
    return { id: name, line: () => line(name, mark(status), schedule, next, `${run_count}`, failed) };
  });
  return rows.length > 0
    ? [{ line: () => dim(line("LOOP", "STATUS", "TRIGGER", "NEXT", "RUNS", "FAILED")) }, ...rows, { line: () => "" }]
    : [];
}

/** Only the current step is a loop, so only it can be picked. */
function treeRows(proposal: ProposalInfo, status: Status, width: number): Row[] {
  const steps = proposal.steps.map((step) => ({
    id: status.loops.find(({ name }) => name === step.loop)?.name,
    line: () => stepLine(proposal, step, status, width),
  }));
  return [{ line: () => cut(bold(`${proposal.id}  ${proposal.title}`), width) }, ...steps];
}

/** What went wrong comes first, since the panel has room only for the start. */
function details(loop: LoopInfo, status: Status, width: number, outputLines: number): string[] {
  const { reason, last_error, last_result: result, last_run, next_run, check, action, schedule, proposal } = loop;
  const hold = hiddenHold(loop);
  const end = (output: string): string => outputEnd(output, outputLines, width - LABEL_WIDTH).join("\n");
  const error = result?.error ?? last_error;
  return facts(
    [
      ["Now", [reason && prose(reason, status), hold && yellow(`(${hold})`)].filter(Boolean).join(" ")],
      ["Result", result && `${verdict(result.ok)} ${relative(result.at)}`],
      ["Error", error && result?.ok !== true && red(end(error))],
      ["Check", check && `${verdict(check.ok)} ${relative(check.at)}\n${end(check.output)}`.trim()],
      ["Trigger", proposal ? `proposal ${proposal}` : schedule],
      ["Last", last_run && `${dayAndClock(last_run, status)} (${relative(last_run)})`],
      ["Next", next_run && dayAndClock(next_run, status)],
      [action.kind === "run" ? "Command" : "Prompt", action.text],
    ],
    width,
  );
}

function verdict(ok: boolean): string {
  return ok ? green("passed") : red("failed");
}
