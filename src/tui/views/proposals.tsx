/** @jsxImportSource react */
import type { ReactNode } from "react";
import { escapeLine, plural } from "../../core/text.ts";
import { isUndecided } from "../../core/vocabulary.ts";
import type { Success } from "../../protocol/requests.ts";
import type { ProposalInfo, ProposalPreview, Status } from "../../protocol/status.ts";
import type { Size } from "../terminal.ts";
import { cut, hang, wrap } from "../text.ts";
import { bold, cyan, dim, mark } from "../theme.ts";
import type { Ui } from "../ui.ts";
import { type Control, control, type View } from "../view.ts";
import { Empty, Lines } from "../widgets/lines.tsx";
import { page } from "../widgets/page.tsx";
import { Picker, POINTER_WIDTH, type Row } from "../widgets/picker.ts";
import { stepLine } from "../widgets/steps.ts";

const ADVICE = "Press n to ask the agent for a plan. Nothing in it runs until you approve it.";

export class ProposalsView implements View {
  readonly title = "Proposals";
  readonly shortTitle = "Plans";
  readonly #ui: Ui;
  readonly #picker = new Picker();

  constructor(ui: Ui) {
    this.#ui = ui;
  }

  waiting({ proposals }: Status): number {
    return proposals.filter(({ status }) => status === "pending").length;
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
    const plan = control("n", "new", () =>
      ui.prompt("What should the agent plan?", (goal) => ui.store.call("plan", { goal })),
    );
    if (!picked) return [plan];
    const read = control(
      "enter",
      isUndecided(picked) ? "read and approve" : "read",
      () => void ui.act(this.#read(picked.id)),
    );
    return [this.#picker.control(ids), read, ...this.#refusals(picked), plan];
  }

  /** What waits on the user first, then the newest. */
  #proposals(): ProposalInfo[] | undefined {
    return this.#ui.store
      .query("proposal.list", {})
      ?.toReversed()
      .sort((a, b) => Number(b.status === "pending") - Number(a.status === "pending"));
  }

  /** The page keeps the text that it opened with, and approval sends the hash of just that text. */
  async #read(id: string): Promise<{ message: string }> {
    const ui = this.#ui;
    const { data: shown } = await ui.store.call("proposal.preview", { proposal: id });
    const question = `Approve ${id}? Its ${plural(shown.steps.length, "step")} and ${plural(shown.commands.length, "check")} will run.`;
    const approve = control("a", "approve", () =>
      ui.confirm(question, () =>
        this.#leaving(ui.store.call("proposal.approve", { proposal: id, sha256: shown.sha256 })),
      ),
    );
    ui.open(
      page(
        (_status, width) => previewLines(shown, width),
        [...(isUndecided(shown) ? [approve] : []), ...this.#refusals(shown)],
      ),
    );
    return { message: "" };
  }

  #refusals(info: ProposalInfo): Control[] {
    const ui = this.#ui;
    const { call } = ui.store;
    const { id: proposal } = info;
    const revise = control("r", "revise", () =>
      ui.prompt(`What should change in ${proposal}?`, (feedback) =>
        this.#leaving(call("proposal.revise", { proposal, feedback })),
      ),
    );
    const reject = control("x", "reject", () =>
      ui.prompt(`Reject ${proposal}. Why? (optional)`, (reason) =>
        this.#leaving(call("proposal.reject", { proposal, reason })),
      ),
    );
    return isUndecided(info) ? [revise, reject] : info.status === "approved" ? [reject] : [];
  }

  /** After a decision, the open text is out of date however it was answered. */
  #leaving(request: Promise<Success>): Promise<Success> {
    this.#ui.open(null);
    return request;
  }
}

function proposalRows(proposal: ProposalInfo, status: Status, width: number): Row[] {
  const { id, title, steps, note } = proposal;
  const hasTree = proposal.status !== "rejected" && proposal.status !== "done";
  return [
    { id, line: () => `${bold(cut(`${id}  ${title}`, width - 12))}  ${mark(proposal.status)}` },
    ...(hasTree ? steps : []).map((step) => ({ line: () => stepLine(proposal, step, status, width) })),
    ...(note ? [{ line: () => dim(cut(note, width)) }] : []),
    { line: () => "" },
  ];
}

/** The commands first, then the text as it is, since rendered Markdown can hide things. */
function previewLines({ id, title, status, steps, text }: ProposalPreview, width: number): string[] {
  const commands = steps.flatMap(({ validate }, index) =>
    validate === null ? [] : hang(dim(`  ${index + 1}. `), cyan(escapeLine(validate)), width),
  );
  const lead =
    commands.length > 0
      ? "cryo runs these checks, outside the agent's sandbox:"
      : "It has no checks, so cryo itself runs no command.";
  const source = text.trimEnd().split("\n");
  return [
    ...wrap(`${bold(`${id}  ${title}`)}  ${mark(status)}`, width),
    "",
    ...wrap(lead, width),
    ...commands,
    "",
    ...source
      .flatMap((line) => wrap(line.startsWith("#") ? bold(line) : line, width - 2))
      .map((line) => dim("│ ") + line),
  ];
}
