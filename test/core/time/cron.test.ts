import fc from "fast-check";
import { expect, test } from "vitest";
import { cronProblem, nextCronSlot } from "../../../src/core/time/cron.ts";
import { dayOf } from "../../../src/core/time/format.ts";
import { toWall } from "../../../src/core/time/zone.ts";
import { anyMoment, anyText, anyZone, forAll } from "../../support/properties.ts";

const HOUR = 3_600_000;
const DAY = 24 * HOUR;

test.each(["", "* * *", "61 * * * *", "0 0 30 2 *", "*/0 * * * *", "2027-03-01T09:00:00", "every day"])(
  "%j is no cron line",
  (line) => expect(cronProblem(line)).toEqual(expect.any(String)),
);

test("a daily slot comes once each day, at its time or just after a skipped hour", () => {
  forAll([anyMoment, anyZone, fc.nat(23), fc.constantFrom(0, 15, 30, 59)], (at, zone, hour, minute) => {
    const slots = [at - 2 * DAY];
    for (const _ of [1, 2, 3, 4]) slots.push(nextCronSlot(`${minute} ${hour} * * *`, slots.at(-1), zone));
    const days = slots.slice(1).map((slot) => Date.parse(dayOf(slot, zone)) / DAY);
    expect(days.map((day) => day - days[0])).toEqual([0, 1, 2, 3]);
    const lateMs = slots.slice(1).map((slot) => (toWall(slot, zone) % DAY) - (hour * 60 + minute) * 60_000);
    expect(lateMs.filter((ms) => ms !== 0)).toBeOneOf([[], [HOUR], [HOUR / 2]]);
  });
});

test("a frequent slot is never more than a repeated hour late", () => {
  forAll([anyMoment, anyZone], (at, zone) => {
    const waitMs = nextCronSlot("*/15 * * * *", at, zone) - at;
    expect(waitMs > 0 && waitMs <= 1.25 * HOUR).toBe(true);
  });
});

test("any line is refused, or has a next slot that is later or none", () => {
  const field = fc.constantFrom(..."* * * * * * 0 1 2 7 29 31 60 */5 1-5 5-1 1,2 L 5L 1#5 15W ? MON FEB -".split(" "));
  const line = fc.oneof(
    anyText,
    fc.array(field, { minLength: 5, maxLength: 7 }).map((fields) => fields.join(" ")),
  );
  forAll([line, anyMoment, anyZone], (text, at, zone) => {
    expect(cronProblem(text) !== null || (nextCronSlot(text, at, zone) ?? at + 1) > at).toBe(true);
  });
});
