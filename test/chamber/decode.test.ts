import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeText } from "../../src/chamber/decode.ts";
import { anyBytes, forAll } from "../support/properties.ts";

const line = fc.string({ unit: "binary" }).map((text) => text.replace(/[\r\n\ufeff]/g, ""));

test.each([
  ["UTF-8", (text) => Buffer.from(text)],
  ["UTF-8 with a BOM", (text) => Buffer.from(`\ufeff${text}`)],
  ["UTF-16LE", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
  ["UTF-16BE", (text) => Buffer.from(`\ufeff${text}`, "utf16le").swap16()],
])("%s reads back, with any line ending", (_, encode) => {
  forAll([fc.array(line), fc.constantFrom("\n", "\r\n", "\r")], (lines, ending) => {
    expect(decodeText(encode(lines.join(ending)))).toBe(lines.join("\n"));
  });
});

test("Windows-1252 reads as Windows wrote it", () => {
  expect(decodeText(Buffer.from("\x93Caf\xe9\x94 \x96 5 \x80\x85 \x9f", "latin1"))).toBe("“Café” – 5 €… Ÿ");
});

test("any bytes give text with plain line endings, and are left as they were", () => {
  const mark = fc.constantFrom([], [0xff, 0xfe], [0xfe, 0xff], [0xef, 0xbb, 0xbf]);
  forAll([mark, anyBytes], (head, rest) => {
    const bytes = Buffer.from([...head, ...rest]);
    expect(decodeText(bytes)).not.toMatch(/^\ufeff|\r/);
    expect([...bytes]).toEqual([...head, ...rest]);
  });
});
