import { expect, test } from "vitest";
import { formatTime } from "../../src/core/time/format.ts";
import { Core, DAY, HOUR } from "../support/core.ts";

const ZONE = "America/New_York";
const reporting = (hours, at, time = "09:00") =>
  new Core({ at, settings: `timezone = "${ZONE}"\nreport_time = "${time}"\nreport_interval = ${hours}` });
const reported = (core) => core.outbox.map(({ at }) => formatTime(at, ZONE).slice(5, 16));

test.each([
  [24, "2027-03-12T12:00-05:00", "09:00", 3, ["03-13T09:00", "03-14T09:00", "03-15T09:00"]],
  [24, "2027-03-12T12:00-05:00", "02:30", 3, ["03-13T02:30", "03-14T03:30", "03-15T02:30"]],
  [24, "2027-11-06T12:00-04:00", "01:30", 2, ["11-07T01:30", "11-08T01:30"]],
  [12, "2027-03-13T12:00-05:00", "09:00", 1, ["03-13T21:00", "03-14T09:00"]],
  [168, "2027-03-08T12:00-05:00", "09:00", 16, ["03-09T09:00", "03-16T09:00", "03-23T09:00"]],
  [0, "2027-03-08T12:00-05:00", "09:00", 16, []],
])("reports every %i h from %s at %s keep their time and wake no agent", (hours, at, time, days, expected) => {
  const core = reporting(hours, at, time);
  core.advance(days * DAY);
  expect(reported(core)).toEqual(expected);
  expect(core.starts).toHaveLength(1);
});

test("missed reports come as one, which shifts no later one", () => {
  const core = reporting(24, "2027-03-01T08:00-05:00");
  core.advance(2 * HOUR);
  core.jump(3 * DAY + HOUR);
  core.boot();
  core.advance(DAY);
  expect(reported(core)).toEqual(["03-01T09:00", "03-04T11:00", "03-05T09:00"]);
  expect(core.outbox[1].sinceAt).toBe(core.outbox[0].at);
});

test.each([
  ["by hours repeats no report", 3 * HOUR, ["03-01T09:00", "03-02T09:00"]],
  ["by weeks doesn't end them", 21 * DAY, ["03-01T09:00", "02-09T09:00"]],
])("a clock that is set back %s", (_, ms, expected) => {
  const core = reporting(24, "2027-03-01T08:00-05:00");
  core.advance(2 * HOUR);
  core.jump(-ms);
  core.advance(30 * HOUR);
  expect(reported(core)).toEqual(expected);
});
