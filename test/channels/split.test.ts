import fc from "fast-check";
import { expect, test } from "vitest";
import { MAX_PARTS, splitText } from "../../src/channels/split.ts";

const texts = fc
  .array(fc.constantFrom("a", "word", " ", "\n", "\n\n", "é", "木", "🌳"), { maxLength: 300, size: "max" })
  .map((pieces) => pieces.join(""));

test("parts fit, are whole characters, and lose nothing but blank space", () => {
  const sizes = fc.constantFrom((text) => text.length, Buffer.byteLength);
  fc.assert(
    fc.property(texts, fc.integer({ min: 100, max: 300 }), sizes, (text, limit, sizeOf) => {
      const parts = splitText(text, limit, sizeOf);
      for (const part of parts)
        expect([sizeOf(part) <= limit, part.isWellFormed(), part.trim() !== ""]).toEqual([true, true, true]);
      expect(parts.join("").replace(/\s/g, "")).toBe(text.replace(/\s/g, ""));
    }),
    { seed: 7, numRuns: 200 },
  );
});

test("a cut falls between paragraphs where it can", () => {
  expect(splitText("first paragraph\n\nsecond one\nand more", 30)).toEqual([
    "first paragraph\n\n",
    "second one\nand more",
  ]);
});

test("a flood is cut short, and says where the rest is", () => {
  const parts = splitText("x".repeat(1_000_000), 2000);
  expect(parts).toHaveLength(MAX_PARTS);
  expect(parts.at(-1)).toMatch(/^x+\n\n.*cryo receive/);
  expect(parts.at(-1).length).toBeLessThanOrEqual(2000);
});
