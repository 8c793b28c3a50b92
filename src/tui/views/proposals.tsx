/** @jsxImportSource react */
import { randomUUID } from "node:crypto";
import type { ReactNode } from "react";
import { escapeLine, plural } from "../../core/text.ts";
import { isUndecided } from "../../core/vocabulary.ts";
import type { ProposalInfo, ProposalPreview } from "../../protocol/proposals.ts";
import type { Success } from "../../protocol/requests.ts";
import type { Status } from "../../protocol/status.ts";
import type { Size } from "../terminal.ts";
import { bold, cut, cyan, dim, hang, mark, wrap } from "../text.ts";
import type { Ui } from "../ui.ts";
import { action, type Control, control, type View } from "../view.ts";
import { Empty, Lines, Picker, POINTER_WIDTH, page, type Row, stepLine } from "../widgets.tsx";
import { sessionPage } from "./session.tsx";

const NOTE_LINES = 5;
const ADVICE = "Press n to ask the agent for a plan. Nothing in it runs until you approve it.";

export class ProposalsView implements View {
  readonly title = "Proposals";
  readonly shortTitle = "Plans";
  readonly #ui: Ui;
  readonly #picker = new Picker();

  constructor(ui: Ui) {
    this.#ui = ui;
  }

  waiting({ attention }: Status): number {
    return attention.filter(({ kind }) => kind === "proposal").length;
  }

  render(status: Status, size: Size): ReactNode {
    const proposals = this.#proposals();
    if (proposals?.length === 0) return <Empty title="No proposals" advice={ADVICE} size={size} />;
    const width = size.width - POINTER_WIDTH;
    const rows = (proposals ?? []).flatMap((proposal) => proposalRows(proposal, status, width));
    return <Lines lines={this.#picker.window(rows, size.height)} />;
  }

  controls(): Control[] {
    const ui = this.#ui;
    const proposals = this.#proposals() ?? [];
    const ids = proposals.map(({ id }) => id);
    const picked = proposals[ids.indexOf(this.#picker.picked(ids) ?? "")];
    const plan = control("n", "new", () => {
      const key = randomUUID();
      ui.prompt("What should the agent plan?", (goal) => ui.store.call("plan", { goal, key }));
    });
    if (!picked) return [plan];
    const read = control("enter", isUndecided(picked) ? "read and approve" : "read", () =>
      ui.load(this.#read(picked.id)),
    );
    return [this.#picker.control(ids), read, ...this.#lastSession(picked), ...this.#choices(picked), plan];
  }

  /** What waits on the user first, then the newest. */
  #proposals(): ProposalInfo[] | undefined {
    return this.#ui.store
      .query("proposal.list", {})
      ?.toReversed()
      .sort((a, b) => Number(waitsOnUser(b)) - Number(waitsOnUser(a)));
  }

  /** The page keeps the text that it opened with, and approval sends the hash of just that text. */
  async #read(id: string): Promise<void> {
    const ui = this.#ui;
    const { data: shown } = await ui.store.call("proposal.preview", { proposal: id });
    const question = `Approve ${id}? Its ${plural(shown.steps.length, "step")} and ${plural(shown.commands.length, "check")} will run.`;
    const approve = action("a", "approve", shown.sha256, () =>
      ui.confirm(question, () =>
        this.#leaving(ui.store.call("proposal.approve", { proposal: id, sha256: shown.sha256 })),
      ),
    );
    ui.open(
      page(
        (_status, width) => previewLines(shown, width),
        [...(isUndecided(shown) ? [approve] : []), ...this.#choices(shown)],
      ),
    );
  }

  /** That of the step which runs, or at which the plan ended. */
  #lastSession(info: ProposalInfo): Control[] {
    const ui = this.#ui;
    const step = isUndecided(info)
      ? undefined
      : info.steps.findLast(({ status }) => status !== "pending" && status !== "skipped");
    if (!step) return [];
    const open = async (): Promise<void> => {
      const [record] = (await ui.store.call("history", { loop: step.loop, limit: 1 })).data;
      if (!record) throw new Error(`No session of "${step.title}" has ended.`);
      ui.open(sessionPage(ui, record.session));
    };
    return [control("o", "last session", () => ui.load(open()))];
  }

  #choices(info: ProposalInfo): Control[] {
    const ui = this.#ui;
    const { call } = ui.store;
    const { id: proposal } = info;
    const revise = control("r", "revise", () =>
      ui.prompt(`What should change in ${proposal}?`, (feedback) =>
        this.#leaving(call("proposal.revise", { proposal, feedback })),
      ),
    );
    const reject = control("x", "reject", () =>
      ui.prompt(
        `Reject ${proposal}. Why? (optional)`,
        (reason) => this.#leaving(call("proposal.reject", { proposal, reason })),
        true,
      ),
    );
    if (info.awaits_user) {
      const retry = action("t", "try again", proposal, () =>
        ui.confirm(`Run ${proposal} again, from the step that failed?`, () =>
          this.#leaving(call("proposal.retry", { proposal })),
        ),
      );
      const dismiss = action("x", "dismiss", proposal, () =>
        ui.confirm(`Dismiss ${proposal}, and leave the rest of it undone?`, () =>
          this.#leaving(call("proposal.dismiss", { proposal })),
        ),
      );
      return [retry, revise, dismiss];
    }
    return isUndecided(info) ? [revise, reject] : info.status === "approved" ? [reject] : [];
  }

  /** After a decision, the open text is out of date however it was answered. */
  #leaving(request: Promise<Success>): Promise<Success> {
    this.#ui.closePages();
    return request;
  }
}

function waitsOnUser({ status, awaits_user }: ProposalInfo): boolean {
  return status === "pending" || awaits_user;
}

/** Its first line says which step failed, and its last ones say why. */
function noteLines(note: string, width: number): string[] {
  const lines = wrap(note.trimEnd(), width);
  return lines.length > NOTE_LINES ? [lines[0] ?? "", "…", ...lines.slice(2 - NOTE_LINES)] : lines;
}

function proposalRows(proposal: ProposalInfo, status: Status, width: number): Row[] {
  const { id, title, steps, note } = proposal;
  const hasTree =
    proposal.status === "rejected" ? steps.some((step) => step.status !== "skipped") : proposal.status !== "done";
  return [
    { id, line: () => `${bold(cut(`${id}  ${title}`, width - 12))}  ${mark(proposal.status)}` },
    ...(hasTree ? steps : []).map((step) => ({ line: () => stepLine(proposal, step, status, width) })),
    ...(note ? noteLines(note, width) : []).map((line) => ({ line: () => dim(line) })),
    ...(proposal.status === "failed" && proposal.being_revised
      ? [{ line: () => cut("Sent back for revision.", width) }]
      : []),
    { line: () => "" },
  ];
}

/** The commands first, then the text as it is, since rendered Markdown can hide things. */
function previewLines({ id, title, status, steps, text, note }: ProposalPreview, width: number): string[] {
  const commands = steps.flatMap(({ validate }, index) =>
    validate === null ? [] : hang(dim(`  ${index + 1}. `), cyan(escapeLine(validate)), width),
  );
  const lead =
    commands.length > 0
      ? "cryo runs these checks, as you if the agent has no sandbox:"
      : "It has no checks, so cryo itself runs no command.";
  const source = text.trimEnd().split("\n");
  return [
    ...wrap(`${bold(`${id}  ${title}`)}  ${mark(status)}`, width),
    ...(note ? wrap(dim(note), width) : []),
    "",
    ...wrap(lead, width),
    ...commands,
    "",
    ...source
      .flatMap((line) => wrap(line.startsWith("#") ? bold(line) : line, width - 2))
      .map((line) => dim("│ ") + line),
  ];
}
