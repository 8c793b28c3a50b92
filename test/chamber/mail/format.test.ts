import fc from "fast-check";
import { expect, test } from "vitest";
import { formatMessage, parseMessage, subjectOf } from "../../../src/chamber/mail/format.ts";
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
    const { body } = parseMessage(input);
    expect([body.at(-1), subjectOf(body).length <= 120]).toEqual(["!", true]);
  }
});
