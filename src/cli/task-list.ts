// The open items of a Markdown list, for `cryo task add --from`.

import { stripVTControlCharacters } from "node:util";
import markdownIt, { type Token } from "markdown-it";
import { MAX_TASKS, splitFrontMatter } from "../chamber/tasks/file.ts";
import { CryoError } from "../core/errors.ts";
import { clip, fnv1a, plural } from "../core/text.ts";

interface Item {
  /** Its first paragraph, without the box. */
  title: string;
  /** All that is indented below that. */
  details: string;
  line: number;
  hasBox: boolean;
  isClosed: boolean;
  heading: string;
  parents: Item[];
}

const BOX = /^\[(\s*|\s*[xX✓✔-]\s*|[/>?!~])\](?![([])\s*/;
const CLOSED_HEADING = /^\W*(done|completed?|finished|closed|shipped|cancell?ed|won'?t (do|fix))\W*$/i;

/** An id comes from its item's title, so it is the same when the list is read again, in whatever order. */
export function openItems(text: string, name: string): { items: { id: string; text: string }[]; warnings: string[] } {
  const all = itemsOf(stripVTControlCharacters(text).replaceAll("\0", ""));
  if (all.length === 0)
    throw new CryoError(
      "bad_request",
      `${name} has no list, so nothing was added. Start each task's line with "- ". For one task of the whole text, run \`cryo task add - < FILE\`.`,
    );
  // Beside boxes, a plain item is a note or the name of a group.
  const hasBoxes = all.some(({ hasBox }) => hasBox);
  const groups = new Set(all.flatMap(({ hasBox, parents }) => (hasBox ? parents : [])));
  const isTask = (item: Item): boolean => (hasBoxes ? item.hasBox : item.parents.length === 0);
  const seen = new Set<string>();
  const items = all.filter(isTask).flatMap((item) => {
    const { title, details, heading, parents } = item;
    const context = [heading, ...parents.map((parent) => parent.title)].filter(Boolean).join(" > ");
    // The same title may stand in two places of a list, for two tasks.
    const id = [title, `${title}\n${context}`, `${title}\n${context}\n${details}`]
      .map(idOf)
      .find((one) => !seen.has(one));
    if (id) seen.add(id);
    if (!id || !title || item.isClosed || parents.some((parent) => isTask(parent) && !parent.isClosed)) return [];
    return { id, text: [title, details, context && `(From ${name}, under: ${context})`].filter(Boolean).join("\n\n") };
  });
  if (items.length > MAX_TASKS)
    throw new CryoError("bad_request", `${name} has more than the limit of ${MAX_TASKS} tasks, so nothing was added.`);
  const passed = all.filter(
    (item) => item.parents.length === 0 && !item.isClosed && !isTask(item) && !groups.has(item),
  );
  const warnings = passed
    .slice(0, 1)
    .map(
      ({ line, title }) =>
        `${name}: ${plural(passed.length, "item")} with no box "[ ]" left out, from line ${line}: ${clip(title, 60)}`,
    );
  return { items, warnings };
}

function idOf(key: string): string {
  const plain = key.normalize("NFKD").toLowerCase();
  const words = (plain.split("\n")[0] ?? "").replace(/\p{M}/gu, "").match(/[a-z\d]+/g) ?? ["task"];
  const hash = fnv1a(plain.replace(/\s+/g, " ")).toString(36);
  return `${words.slice(0, 4).join("-").slice(0, 24).replace(/-$/, "")}-${hash.slice(-5)}`;
}

function itemsOf(text: string): Item[] {
  const { head, rest } = splitFrontMatter(text);
  const skipped = head === null ? 0 : text.split("\n").length - rest.split("\n").length;
  const lines = unindent(rest.split("\n").map(withUsualBullet));
  const tokens: Token[] = markdownIt({ html: true }).parse(lines.join("\n"), {});
  const [items, parents]: [Item[], Item[]] = [[], []];
  let headings: string[] = [];
  for (const [index, { type, map, tag }] of tokens.entries()) {
    if (type === "heading_open" && parents.length === 0) {
      headings = headings.slice(0, Number(tag.slice(1)));
      headings[Number(tag.slice(1))] = tokens[index + 1]?.content ?? "";
    }
    if (type === "list_item_close") parents.pop();
    if (type !== "list_item_open" || !map) continue;
    const first = tokens[index + 2]?.type === "inline" ? tokens[index + 2] : undefined;
    const opening = (first?.content ?? "").replace(/\s+/g, " ").trim();
    const [box, mark = ""] = BOX.exec(opening) ?? [];
    const title = opening.slice(box?.length ?? 0);
    const item: Item = {
      title,
      details: unindent(lines.slice(first?.map?.[1] ?? map[0] + 1, map[1]))
        .join("\n")
        .trim(),
      line: skipped + map[0] + 1,
      hasBox: box !== undefined,
      isClosed: /[xX✓✔-]/.test(mark) || /^(~~.*~~$|✅)/.test(title) || headings.some((one) => CLOSED_HEADING.test(one)),
      heading: headings.at(-1) ?? "",
      parents: [...parents],
    };
    items.push(item);
    parents.push(item);
  }
  return items;
}

/** As word processors and quick fingers write them: "• item", "-[ ] item" and "[ ] item". */
function withUsualBullet(line: string): string {
  return line
    .replace(/^[\s\u200b]*(?:[-*+]|\d+[.)])?\s*/, (start) => start.replace(/[^\S\t]/g, " ").replaceAll("\u200b", ""))
    .replace(/^(\s*)[•◦▪–—]\s+/, "$1- ")
    .replace(/^(\s*)[-*+]?(?=\[[ xX]?\]\s)/, "$1- ");
}

function unindent(lines: string[]): string[] {
  const margin = lines.reduce((least, line) => (line.trim() ? Math.min(least, line.search(/\S/)) : least), Infinity);
  return lines.map((line) => line.slice(margin));
}
