/** @jsxImportSource react */
import type { SearchHit } from "../../protocol/sessions.ts";
import type { Status } from "../../protocol/status.ts";
import { bold, cut, dayAndClock, dim, firstLines, inverse, wrap } from "../text.ts";
import type { Ui } from "../ui.ts";
import { type Control, control, type Pane } from "../view.ts";
import { Empty, Lines, Picker, POINTER_WIDTH, type Row } from "../widgets.tsx";
import { sessionPage } from "./session.tsx";

const MAX_HITS = 200;
const EXCERPT_LINES = 3;

export function searchControl(ui: Ui, key: string): Control {
  const search = async (text: string): Promise<{ message: string }> => {
    const { data } = await ui.store.call("search", { text, limit: MAX_HITS });
    ui.open(resultsPage(ui, text, data));
    return { message: "" };
  };
  return control(key, "search", () => ui.prompt("Find in messages, notes, summaries and transcripts", search));
}

function resultsPage(ui: Ui, text: string, hits: SearchHit[]): Pane {
  const picker = new Picker();
  const ids = hits.map((_hit, index) => String(index));
  const count = hits.length === MAX_HITS ? `the newest ${MAX_HITS}` : hits.length;
  return {
    render: (status, size) => {
      if (hits.length === 0)
        return <Empty title="Nothing found" advice={`Nothing that is kept has "${text}".`} size={size} />;
      const rows = hits.flatMap((hit, index) => hitRows(hit, String(index), text, status, size.width - POINTER_WIDTH));
      return (
        <Lines
          lines={[cut(bold(`Found ${count} for "${text}"`), size.width), ...picker.window(rows, size.height - 1)]}
        />
      );
    },
    controls: () => {
      const session = hits[Number(picker.picked(ids))]?.session;
      return [
        ...(hits.length > 0 ? [picker.control(ids)] : []),
        ...(session ? [control("enter", "session", () => ui.open(sessionPage(ui, session)))] : []),
      ];
    },
  };
}

function hitRows(hit: SearchHit, id: string, text: string, status: Status, width: number): Row[] {
  const { at, kind, session, path, excerpt } = hit;
  const heading = (): string =>
    cut(`${dayAndClock(at, status)}  ${kind}  ${dim(session === null ? path : `session ${session}`)}`, width);
  const lines = firstLines(wrap(excerpt, width - 2), EXCERPT_LINES, width - 2);
  return [{ id, line: heading }, ...lines.map((line) => ({ line: () => `  ${marked(line, text)}` }))];
}

function marked(line: string, text: string): string {
  return line.replace(new RegExp(text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "giu"), (found) => inverse(found));
}
