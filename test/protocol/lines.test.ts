import fc from "fast-check";
import { expect, test } from "vitest";
import { lineSplitter } from "../../src/protocol/socket.ts";
import { anyBytes, forAll, textOf } from "../support/properties.ts";

test("any bytes give the same lines however they are cut, and one null for each line that is too long", () => {
  const bytes = fc.oneof(
    anyBytes,
    textOf(["\n", "\n", "a", "é", "😀", "\r"], 40).map((text) => Buffer.from(text)),
  );
  forAll([bytes, fc.array(fc.nat(60)), fc.nat(12)], (input, cuts, maxBytes) => {
    const whole = Buffer.concat([input, Buffer.from("\n")]);
    const edges = [0, ...cuts.toSorted((a, b) => a - b), Number.POSITIVE_INFINITY];
    const split = lineSplitter(maxBytes);
    const lines = edges.slice(1).flatMap((end, index) => split(whole.subarray(edges[index], end)));
    const expected = input
      .toString("latin1")
      .split("\n")
      .map((line) => (line.length > maxBytes ? null : Buffer.from(line, "latin1").toString()));
    expect(lines).toEqual(expected);
  });
});
