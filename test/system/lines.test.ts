import { writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { linesFromEnd } from "../../src/system/lines.ts";
import { makeChamber } from "../support/chamber.ts";
import { anyBytes, forAll } from "../support/properties.ts";

const CHUNK_BYTES = 64 * 1024;

test("any file gives its non-empty lines, last first, wherever the chunks end", () => {
  const path = `${makeChamber({ bare: true }).dir}/lines`;
  const nearChunk = fc.integer({ min: -3, max: 3 }).map((by) => Buffer.alloc(CHUNK_BYTES + by, "é"));
  const piece = fc.oneof(anyBytes, nearChunk, fc.constant(Buffer.from("\n")));
  forAll([fc.array(piece, { maxLength: 6 })], (pieces) => {
    const bytes = Buffer.concat(pieces);
    writeFileSync(path, bytes);
    const expected = bytes.toString().split("\n").filter(Boolean).reverse();
    expect([...linesFromEnd(path)].join("\n") === expected.join("\n")).toBe(true);
  });
});
