import fc from "fast-check";
import { expect } from "vitest";
import { CryoError } from "../../src/core/errors.ts";

/** Checks a property on the same inputs every time. `FC_RUNS=100000` tries more of them. */
export function forAll(arbitraries, predicate, numRuns = 200) {
  const property = fc.property(...arbitraries, (...values) => void predicate(...values));
  fc.assert(property, { seed: 11, numRuns: Number(process.env.FC_RUNS ?? numRuns) });
}

export const anyText = fc.oneof(fc.string({ unit: "binary" }), fc.string());
export const anyBytes = fc.uint8Array({ maxLength: 200 }).map((bytes) => Buffer.from(bytes));

/** Text made of a grammar's own pieces, which gets further into a parser than random characters do. */
export function textOf(pieces, maxLength = 12) {
  const piece = fc.oneof({ weight: 9, arbitrary: fc.constantFrom(...pieces) }, { weight: 1, arbitrary: anyText });
  return fc.array(piece, { maxLength, size: "max" }).map((parts) => parts.join(""));
}

/** What `parse` gives, or null if it refuses with an error meant for people. */
export function valueOrRefusal(parse) {
  try {
    return parse();
  } catch (error) {
    expect(error).toBeInstanceOf(CryoError);
    return null;
  }
}

export const anyZone = fc.constantFrom(
  null,
  "America/New_York",
  "Europe/Berlin",
  "Asia/Kathmandu",
  "Australia/Lord_Howe",
  "America/Santiago",
  "Pacific/Kiritimati",
);

const HOUR = 3_600_000;
const CLOCK_CHANGES = ["03-14T07", "11-07T06", "03-28T01", "10-31T01", "04-03T15", "10-02T15", "04-04T03", "09-05T04"];

/** Any moment of this century, half of them within hours of a change of the clocks in one of those zones. */
export const anyMoment = fc.oneof(
  fc.integer({ min: Date.UTC(2000, 0), max: Date.UTC(2100, 0) }),
  fc
    .tuple(fc.constantFrom(...CLOCK_CHANGES), fc.integer({ min: -12, max: 12 }))
    .map(([hour, quarters]) => Date.parse(`2027-${hour}:00Z`) + (quarters * HOUR) / 4),
);
