/** @jsxImportSource react */
import { clip, clipStart } from "../../core/text.ts";
import { TextFinder } from "../../core/text-finder.ts";
import type { OutputItem } from "../../core/vocabulary.ts";
import type { SearchHit } from "../../protocol/sessions.ts";
import type { Status } from "../../protocol/status.ts";
import { bold, cut, dayAndClock, dim, firstLines, inverse, wrap } from "../text.ts";
import type { Ui } from "../ui.ts";
import { type Control, control, type Pane } from "../view.ts";
import { Empty, Lines, Picker, POINTER_WIDTH, page, type Row } from "../widgets.tsx";
import { itemLines, sessionPage } from "./session.tsx";

const MAX_HITS = 200;
const EXCERPT_LINES = 3;
const NEIGHBOURS = 2;
/** Of a long item, so much is shown before its first match and after its last. */
const AROUND_LENGTH = 400;

export function searchControl(ui: Ui, key: string): Control {
  const search = async (text: string): Promise<{ message: string }> => {
    const { data } = await ui.store.call("search", { text, limit: MAX_HITS });
    ui.open(resultsPage(ui, text, data));
    return { message: "" };
  };
  return control(key, "search", () =>
    ui.prompt("Find in messages, notes, errors, transcripts, checks and file names", search),
  );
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
      const { session, kind } = hits[Number(picker.picked(ids))] ?? {};
      return [
        ...(hits.length > 0 ? [picker.control(ids)] : []),
        ...(session ? [control("enter", "session", () => ui.open(sessionPage(ui, session)))] : []),
        ...(session && kind === "transcript"
          ? [control("t", "in the transcript", () => ui.load(openFound(ui, session, text)))]
          : []),
      ];
    },
  };
}

/** The items that hold the text, each among its neighbours. */
async function openFound(ui: Ui, number: number, text: string): Promise<void> {
  const { transcript } = (await ui.store.call("show", { number })).data;
  const finder = new TextFinder(text);
  const matches = transcript.flatMap((item, at) => (finder.excerptOf(item) === null ? [] : at));
  const listed = new Set(matches.slice(0, MAX_HITS));
  const isNear = (at: number): boolean => [...listed].some((match) => Math.abs(match - at) <= NEIGHBOURS);
  const shown = transcript.flatMap((item, at) =>
    isNear(at) ? { item: listed.has(at) ? aroundMatch(item, finder) : item, at } : [],
  );
  const heading = `"${text}" in session ${number}${matches.length > MAX_HITS ? `, the first ${MAX_HITS} of ${matches.length}` : ""}`;
  let laidOut = { width: 0, lines: [] as string[] };
  const layOut = (width: number): string[] => [
    ...wrap(bold(heading), width),
    ...shown.flatMap(({ item, at }, index) => [
      ...(at > (shown[index - 1]?.at ?? -1) + 1 ? [dim("…")] : []),
      ...itemLines(item, width, listed.has(at)),
    ]),
  ];
  ui.open(
    page((_status, width) => {
      if (laidOut.width !== width) laidOut = { width, lines: layOut(width) };
      return laidOut.lines;
    }),
  );
}

function aroundMatch(item: OutputItem, finder: TextFinder): OutputItem {
  const around = (text: string): string => {
    const pieces = finder.split(text);
    if (pieces.length === 1) return clip(text, AROUND_LENGTH);
    const ends = (piece: string, index: number): string =>
      index === 0 ? clipStart(piece, AROUND_LENGTH) : index === pieces.length - 1 ? clip(piece, AROUND_LENGTH) : piece;
    return pieces.map((piece, index) => (index % 2 === 1 ? inverse(piece) : ends(piece, index))).join("");
  };
  return {
    ...item,
    text: around(item.text),
    ...(item.kind === "tool_call" && item.input && { input: around(item.input) }),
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
  return new TextFinder(text)
    .split(line)
    .map((piece, index) => (index % 2 === 1 ? inverse(piece) : piece))
    .join("");
}
