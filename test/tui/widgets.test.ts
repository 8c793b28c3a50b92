import { stripVTControlCharacters } from "node:util";
import fc from "fast-check";
import stringWidth from "string-width";
import { expect, test } from "vitest";
import { Editor } from "../../src/tui/editor.ts";
import { markdown } from "../../src/tui/markdown.ts";
import { asText, wrap } from "../../src/tui/text.ts";
import { Picker, Scroller } from "../../src/tui/widgets.tsx";

const PIECES = [
  "\u001b[2J",
  "\u009b",
  "\r",
  "\n",
  "\n\n",
  "\t",
  " ",
  "- ",
  "1. ",
  "> ",
  "# ",
  "**",
  "`",
  "```\n",
  "|",
  "pear",
  "梨",
  "🍐",
  "[a](b)",
  "<i>",
];
const plain = (lines) => lines.map(stripVTControlCharacters);
const numbered = (from, to) => Array.from({ length: to - from }, (_, index) => `line ${from + index}`);

test("any message fits its width, and holds no escape code but our styles", () => {
  const texts = fc.array(fc.constantFrom(...PIECES), { maxLength: 40, size: "max" }).map((pieces) => pieces.join(""));
  fc.assert(
    fc.property(texts, fc.integer({ min: 26, max: 60 }), (text, width) => {
      for (const line of markdown(asText(text), width)) {
        expect(stringWidth(line)).toBeLessThanOrEqual(width);
        expect(line.replace(/\p{Cc}\[\d+m/gu, "")).not.toMatch(/\p{Cc}/u);
      }
    }),
    { seed: 6, numRuns: 100 },
  );
});

test("Markdown shows where a link leads, and keeps HTML, lists and tables readable", () => {
  const text =
    "# Pears\n\n[See](https://example.com) <b>this</b>\n\n- [x] dig\n- plant\n  - deep\n\n|a|b|\n|-|-|\n|long|1|";
  expect(plain(markdown(text, 40))).toEqual([
    "Pears",
    "",
    "See (https://example.com) <b>this</b>",
    "",
    "• [x] dig",
    "• plant",
    "  • deep",
    "",
    "a     b",
    "long  1",
  ]);
});

test.each([
  ["unclosed emphasis", `${"*a ".repeat(6000)}end`, "end"],
  ["deep quotes", `${">".repeat(300)} end`, "end"],
  ["deep emphasis", `${"*".repeat(6000)}end${"*".repeat(6000)}`, "end"],
  ["an escape code by its number", "&#13;&#x202e; <http://a/%1b[2J>", "&#13;&#x202e; http://a/%1b[2J"],
])("Markdown with %s stays readable", (_, text, shown) => {
  expect(plain(markdown(text, 20_000)).join("")).toContain(shown);
});

test("a long line of wide text fills every row, and loses nothing", () => {
  expect(wrap("漢".repeat(2000), 80)).toEqual(Array(50).fill("漢".repeat(40)));
  expect(wrap("éa ".repeat(1000), 30)).toEqual(Array(100).fill("éa ".repeat(10).trim()));
});

test("wrapping breaks at spaces, keeps an indent, and cuts only a word that is too long", () => {
  expect(wrap("a pear is ripe\n  in late autumn\nabcdefghijkl m", 9)).toEqual([
    "a pear is",
    "ripe",
    "  in late",
    "  autumn",
    "abcdefghi",
    "jkl m",
  ]);
});

test("the editor moves and deletes by whole characters, and keeps the cursor in sight", () => {
  const editor = new Editor();
  editor.text = "one 👩‍🌾 two three";
  for (const name of ["ctrl+w", "left", "left", "left", "left", "left", "backspace", "delete"])
    editor.press({ name, text: "" });
  editor.press({ name: "&", text: "&" });
  expect(editor.text).toBe("one &two ");
  editor.text = "aaaa梨梨b\ncc";
  expect(plain(editor.lines({ width: 5, height: 2 }, ""))).toEqual(["梨梨b", "cc "]);
});

test("a scroller follows the end, and once scrolled holds its place as lines come and go", () => {
  const size = { width: 30, height: 5 };
  const scroller = new Scroller("end");
  expect(scroller.window(numbered(50, 100), size)).toEqual(numbered(95, 100));
  scroller.control().keys.pageup();
  for (const lines of [numbered(50, 100), numbered(0, 120), numbered(80, 130)])
    expect(scroller.window(lines, size).slice(0, 4)).toEqual(numbered(92, 96));
  scroller.toEnd();
  expect(scroller.window(numbered(0, 140), size)).toEqual(numbered(135, 140));
});

test("a picker keeps its row picked and in sight when rows are added above it", () => {
  const picker = new Picker();
  const show = (ids) =>
    plain(
      picker.window(
        ids.map((id) => ({ id, line: () => id })),
        2,
      ),
    );
  picker.control(["c", "d"]).keys.down();
  expect(show(["a", "b", "c", "d"])).toEqual(["  c", "❯ d"]);
  expect(show(["a", "b"])).toEqual(["❯ a", "  b"]);
});
