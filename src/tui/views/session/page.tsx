/** @jsxImportSource react */
import type { CheckRecord, SessionRecord } from "../../../protocol/sessions.ts";
import type { Answer } from "../../store.ts";
import { wrap } from "../../text.ts";
import { bold, dim } from "../../theme.ts";
import type { Ui } from "../../ui.ts";
import { type Control, control, type Pane } from "../../view.ts";
import { Lines } from "../../widgets/lines.tsx";
import { page, pending } from "../../widgets/page.tsx";
import { Scroller } from "../../widgets/scroller.ts";
import { itemLines } from "../output.ts";
import { openDiff, openUndo } from "./changes.tsx";
import { checkHeading, overview } from "./overview.ts";

const OVERVIEW_ITEMS = 12;
const TRANSCRIPT_ITEMS = 200;

/** One session, running or ended, with a key for each part of its record. */
export function sessionPage(ui: Ui, number: number): Pane {
  const subject = `session ${number}`;
  const ask = (): Answer<SessionRecord> => ui.store.ask(subject, "show", { number, from: -OVERVIEW_ITEMS });
  return page(
    (status, width) => {
      const { data, error } = ask();
      return data ? overview(data, status, width) : pending(error, width);
    },
    () => {
      const { data } = ask();
      return data ? partsOf(ui, data) : [];
    },
  );
}

function partsOf(ui: Ui, record: SessionRecord): Control[] {
  const { session: number, checks, prompt, changes, running } = record;
  const offered = [
    record.transcript_length > 0 && control("t", "transcript", () => ui.open(transcriptPage(ui, number))),
    checks.length > 0 && control("c", "checks", () => ui.open(checksPage(checks))),
    prompt !== null && control("p", "prompt", () => ui.open(page((_status, width) => wrap(prompt, width)))),
    !running && control("d", "diff", () => ui.load(openDiff(ui, number))),
    changes.length > 0 && control("u", "undo", () => ui.load(openUndo(ui, number, false))),
    changes.length > 0 && control("r", "redo", () => ui.load(openUndo(ui, number, true))),
  ];
  return offered.filter((part) => part !== false);
}

/** Opens at its end, and fetches earlier items as they are reached. */
function transcriptPage(ui: Ui, number: number): Pane {
  const scroller = new Scroller("end");
  let count = TRANSCRIPT_ITEMS;
  return {
    render: (_status, size) => {
      const ask = (): Answer<SessionRecord> => ui.store.ask(`transcript ${number}`, "show", { number, from: -count });
      const { data, error } = ask();
      if (!data) return <Lines lines={pending(error, size.width)} />;
      if (scroller.isAtStart && data.transcript_from > 0 && data.transcript.length === count) {
        count *= 2;
        ask();
      }
      const lines = [
        data.transcript_from > 0 ? dim("…") : bold(`Transcript of session ${number}`),
        ...data.transcript.flatMap((item) => itemLines(item, size.width, true)),
      ];
      return <Lines lines={scroller.window(lines, size)} />;
    },
    controls: () => [scroller.control()],
  };
}

/** Opens at its end, where a failure is. */
function checksPage(checks: CheckRecord[]): Pane {
  const lines = (width: number): string[] =>
    checks.flatMap((check) => [...checkHeading(check, width), ...wrap(check.output.trimEnd(), width), ""]).slice(0, -1);
  return page((_status, width) => lines(width), [], "end");
}
