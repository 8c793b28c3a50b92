/** @jsxImportSource react */
import type { ReactNode } from "react";
import { onClockOf } from "../../core/time/spoken.ts";
import type { Status } from "../../protocol/status.ts";
import type { Size } from "../terminal.ts";
import { bold, dim, memoize, red, wrap } from "../text.ts";
import type { Ui } from "../ui.ts";
import type { Control, View } from "../view.ts";
import { Empty, Lines, Scroller } from "../widgets.tsx";

const PAGE = 300;
const BAD_NEWS =
  /ALERT|INTERRUPTED|^Daemon: .*(failed|tripped|error)|^\[[\d:]+\] (error: |agent exited without|quick exit|session (timeout|failed))/;

export class LogView implements View {
  readonly title = "Log";
  readonly shortTitle = "Log";
  readonly #ui: Ui;
  readonly #scroller = new Scroller("end");
  #count = PAGE;

  constructor(ui: Ui) {
    this.#ui = ui;
  }

  render(status: Status, size: Size): ReactNode {
    const { store } = this.#ui;
    const log = store.query("log", { lines: this.#count });
    if (this.#scroller.isAtStart && log?.length === this.#count) {
      this.#count += PAGE;
      store.query("log", { lines: this.#count });
    }
    if (log?.length === 0) return <Empty title="The log is empty" advice="It begins with: cryo start" size={size} />;
    const lines = (log ?? []).flatMap((line) => styled(onChamberClock(line, status), size.width));
    return <Lines lines={this.#scroller.window(lines, size)} />;
  }

  controls(): Control[] {
    return [this.#scroller.control()];
  }
}

/** The file is in UTC. Most lines have no date, so all take the chamber's present offset. */
function onChamberClock(line: string, { now }: Status): string {
  const shifted = (utc: string): string => onClockOf(now, Date.parse(`${utc}Z`));
  return line
    .replace(
      /^\[([01]\d|2[0-3])(:[0-5]\d:[0-5]\d)\]/,
      (_all, hour, rest) => `[${shifted(`2000-01-01T${hour}${rest}`).slice(11, 19)}]`,
    )
    .replace(/^(--- CRYO SESSION \d+ \| )(\S{19})Z/, (all, start, utc) =>
      Number.isNaN(Date.parse(utc)) ? all : start + shifted(utc).slice(0, 19).replace("T", " "),
    );
}

const styled = memoize((line, width) => {
  if (BAD_NEWS.test(line)) return wrap(red(line), width);
  if (line.startsWith("--- CRYO SESSION")) return wrap(bold(line), width);
  return wrap(
    line.replace(/^(\[[\d:]+\]|\w+:|--- CRYO END ---)/, (label) => dim(label)),
    width,
  );
});
