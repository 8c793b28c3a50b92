/** @jsxImportSource react */
import { Box } from "ink";
import type { ReactNode } from "react";
import { messageOf } from "../../core/errors.ts";
import type { ChamberSummary } from "../../protocol/chambers.ts";
import { prose } from "../format.ts";
import { keyHints, MARGINS, refuseSize } from "../frame.tsx";
import { Presses } from "../presses.ts";
import type { Key, Size, Terminal } from "../terminal.ts";
import { asText, firstLines, wrap } from "../text.ts";
import { bold, dim, red } from "../theme.ts";
import { action, type Control, control } from "../view.ts";
import { Empty, Lines } from "../widgets/lines.tsx";
import { Picker, POINTER_WIDTH } from "../widgets/picker.ts";
import type { ChamberList } from "./list.ts";
import { type Entry, entriesOf, rowsOf, titleOf } from "./rows.ts";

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
