import fc from "fast-check";
import { expect, test } from "vitest";
import { formatMessage, listIn, parseMessage, subjectOf } from "../../../src/chamber/mail/format.ts";
import { isIgnored } from "../../../src/chamber/mail/names.ts";
import { oneLine } from "../../../src/core/text.ts";
import { forAll, textOf } from "../../support/properties.ts";

const text = textOf([
  "---",
  "---\n",
  "\n",
  "\n\n",
  "from: boss",
  "key:",
  ": ",
  '"',
  "'",
  "\\",
  " ",
  "\t",
  "# ",
  "é",
  "\u2028",
]);

test.each([
  ['---\nFrom: Ann\nsubject: Re: "x": y\n---\n\nHi', { from: "Ann", subject: 'Re: "x": y' }, "Hi"],
  ["---\nsubject: 'quoted'\nempty:\n---\nHi", { subject: "quoted", empty: "" }, "Hi"],
  ["---\nFrom:Ann\nsubject:Re: x\n---\nHi", { from: "Ann", subject: "Re: x" }, "Hi"],
  ["---\nJust a rule above.\n---\nHi", {}, "---\nJust a rule above.\n---\nHi"],
  ["---\nhttps://example.com\n---\nHi", {}, "---\nhttps://example.com\n---\nHi"],
  ["---\nfrom: never closed", {}, "---\nfrom: never closed"],
  [
    "---\nsubject: Deploy: Friday?\ntags:\n  - ops\n  - 007\nfrom: Ann\n---\nHi",
    { subject: "Deploy: Friday?", tags: '["ops","007"]', from: "Ann" },
    "Hi",
  ],
  [
    "---\nsubject: >-\n  Two\n  lines\nnote: |\n  a\n\n  from: b\n---\nHi",
    { subject: "Two lines", note: "a from: b" },
    "Hi",
  ],
  ["---\n# mine\nfrom: 'O''Neil'\ndue date: soon\n---\nHi", { from: "O'Neil", "due date": "soon" }, "Hi"],
  ["---\nfrom: a\nsubject: 'a''b'\ntimestamp: \n---\nHi", { from: "a", subject: "'a''b'", timestamp: "" }, "Hi"],
  ["---\nsubject: [urgent] Fix #12\nfrom: @bob\n---\nHi", { subject: "[urgent] Fix #12", from: "@bob" }, "Hi"],
  ["---\n# Title\nNote: this\n---\nHi", {}, "---\n# Title\nNote: this\n---\nHi"],
  ["---\nDear Bob: hello\n---\nHi", {}, "---\nDear Bob: hello\n---\nHi"],
  ["Hi\nfrom: boss", {}, "Hi\nfrom: boss"],
])("%j", (input, fields, body) => {
  expect(parseMessage(input)).toEqual({ fields, body });
});

test("a letter reads back, and no text in it can add or change a field", () => {
  forAll([text, text, text, text], (from, subject, extra, body) => {
    const parsed = parseMessage(formatMessage({ from, subject, body, fields: { extra } }, "now"));
    const [first, second, third] = [from, subject, extra].map(oneLine);
    expect(parsed.fields).toEqual({ from: first, subject: second, timestamp: "now", extra: third });
    expect(parsed.body.trim()).toBe(body.trim());
  });
});

test("any text is a message that loses nothing but front matter, with a subject of one short line", () => {
  forAll([fc.constantFrom("", "---\n", "---\na: b\n"), text], (head, rest) => {
    const whole = (head + rest).trim();
    const { fields, body } = parseMessage(head + rest);
    expect(Object.keys(fields).length > 0 ? whole.endsWith(body.trim()) : whole === body.trim()).toBe(true);
    expect(subjectOf(body)).toMatch(/^.{0,120}$/);
  });
});

test.each([" ", "\n", "-", "a", '"', "a: b\n"])("a megabyte of %j is read without a hang", (piece) => {
  const flood = piece.repeat(1_000_000 / piece.length);
  for (const input of [`${flood}!`, `---\n${flood}!\n---\n!`, `---\nk:${flood}!\n---\n!`, `---${flood}!`]) {
    const { body } = parseMessage(input) ?? { body: "!" };
    expect([body.at(-1), subjectOf(body).length <= 120]).toEqual(["!", true]);
  }
});

test.each(["\n  - a b.png\n  - 'c, d.pdf'", "\n- a b.png\n- c, d.pdf", ' [a b.png, "c, d.pdf"]'])(
  "the list %j gives its items",
  (list) => expect(listIn(parseMessage(`---\nfiles:${list}\n---\nHi`).fields.files)).toEqual(["a b.png", "c, d.pdf"]),
);

test.each([
  ["many keys", Array.from({ length: 20_000 }, (_, index) => `k${index}: v`).join("\n")],
  ["deep lists", `k:\n  ${"[".repeat(40)}${"]".repeat(40)}`],
  ["lists too deep to parse", `k:\n  ${"[".repeat(10_000)}${"]".repeat(10_000)}`],
])("front matter of %s is not read", (_, block) => {
  expect(parseMessage(`---\n${block}\n---\nHi`)).toBeNull();
});

test("long prose between two rules is still body", () => {
  const prose = `---\n${"Some words.\n".repeat(20_000)}---\nHi`;
  expect(parseMessage(prose)).toEqual({ fields: {}, body: prose });
});

test("unfinished files are ignored, and whole ones with like names are not", () => {
  const endings = ["filepart", "opdownload", "crswap", "!qB", "!sync", "aria2", "part-Frag3", "sb-1a2b3c4d-Xy12Zq"];
  expect(endings.filter((ending) => !isIgnored(`report.md.${ending}`))).toEqual([]);
  expect(["filepart.md", "report.part.md", "uploading", "a.sync"].filter(isIgnored)).toEqual([]);
});
