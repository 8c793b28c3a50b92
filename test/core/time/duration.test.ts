import fc from "fast-check";
import { expect, test } from "vitest";
import { DURATION_FORMS, formatDuration, parseDuration } from "../../../src/core/time/duration.ts";
import { forAll, textOf, valueOrRefusal } from "../../support/properties.ts";

test.each([
  [0, 0],
  [90, 90],
  [0.5, 0.5],
  ["90", 90],
  ["90s", 90],
  ["5m", 300],
  ["1h30m", 5400],
  ["1.5h", 5400],
  ["2 days", 172_800],
  ["1 week, 2 hours", 612_000],
])("%j is %d s", (input, seconds) => {
  expect(parseDuration(input)).toBe(seconds * 1000);
});

test.each([
  "",
  "m",
  "-5m",
  -1,
  Number.NaN,
  Number.POSITIVE_INFINITY,
  "5 parsecs",
  "1h30",
  "1 month",
  "1e3",
  "99999 weeks",
])("%j is refused with the accepted forms", (input) => expect(() => parseDuration(input)).toThrow(DURATION_FORMS));

test("the parts of a duration add up", () => {
  forAll([fc.nat(999), fc.nat(99), fc.nat(99), fc.nat(99)], (d, h, m, s) => {
    expect(parseDuration(`${d}d${h}h ${m} minutes ${s}s`)).toBe((((d * 24 + h) * 60 + m) * 60 + s) * 1000);
  });
});

test("a printed duration reads back to within its smaller unit", () => {
  forAll([fc.nat(400 * 86_400)], (seconds) => {
    const lost = seconds - parseDuration(formatDuration(seconds * 1000)) / 1000;
    expect(lost >= 0 && lost <= seconds / 24).toBe(true);
  });
});

test("any text or number is refused, or gives whole milliseconds", () => {
  const text = textOf(["0", "1", "99999999", ".", " ", ",", " and ", "ms", "s", "m", "h", "days", "w", "mo"], 5);
  forAll([fc.oneof(text, fc.double())], (input) => {
    const ms = valueOrRefusal(() => parseDuration(input)) ?? 0;
    expect(Number.isSafeInteger(ms) && ms >= 0).toBe(true);
  });
});
