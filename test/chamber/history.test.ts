import fc from "fast-check";
import { expect, test } from "vitest";
import { Chamber } from "../../src/app/chamber.ts";
import { localHost } from "../../src/app/host.ts";
import { folderDisk } from "../../src/app/store/folder.ts";
import { findRecord, readHistory } from "../../src/chamber/history.ts";
import { chamberPaths } from "../../src/chamber/paths.ts";
import { initialState } from "../../src/core/state/state.ts";
import { makeChamber } from "../support/chamber.ts";
import { forAll } from "../support/properties.ts";

const START = Date.parse("2026-01-01T00:00:00Z");
const numbers = (records) => records.map(({ session }) => session);

/** For each session: how many later ones start before it ends, and then before its check lets its line be written. */
const anyDelay = fc.oneof({ weight: 4, arbitrary: fc.nat(3) }, { weight: 1, arbitrary: fc.nat(80) });
const anySessions = fc.array(
  fc.record({
    lasts: anyDelay,
    held: fc.oneof(fc.constant(0), anyDelay),
    loop: fc.constantFrom("main", "lint"),
    length: fc.nat(3000),
    crashes: fc.boolean(),
  }),
  { minLength: 20, maxLength: 80, size: "max" },
);

/** Takes the sessions through the states that the core gives them, and writes their lines as the store does. */
function live(sessions) {
  const { dir } = makeChamber();
  const chamber = new Chamber(chamberPaths(dir));
  const disk = folderDisk(localHost(chamber));
  const timeOf = (moment) => new Date(START + moment * 60_000).toISOString();
  const lives = sessions.map(({ lasts, held, loop, length, crashes }, index) => {
    const [session, endsAt] = [index + 1, index + 1 + lasts];
    const times = { started_at: timeOf(session), ended_at: timeOf(endsAt) };
    const record = { session, loop, outcome: "ok", summary: "x".repeat(length), ...times };
    return { record, endsAt, writtenAt: endsAt + held, crashes };
  });
  for (const now of [...new Set(lives.map(({ writtenAt }) => writtenAt))].sort((a, b) => a - b)) {
    const runs = lives
      .filter(({ record, writtenAt }) => record.session <= now && writtenAt > now)
      .map(({ record, endsAt }) => (endsAt > now ? { session: { number: record.session } } : { record }));
    const due = lives.filter(({ writtenAt }) => writtenAt === now).sort((a, b) => a.endsAt - b.endsAt);
    const pending = due.map(({ record }) => ({ id: `w${record.session}`, write: { type: "record", record } }));
    chamber.state = { ...initialState(START), runs, pending };
    // After a crash, the writes are done again from the first.
    for (const write of due.some(({ crashes }) => crashes) ? [...pending, ...pending] : pending) disk.write(write);
  }
  return { paths: chamber.paths, records: lives.map(({ record }) => record) };
}

function pageThrough(paths, query) {
  const page = readHistory(paths, query);
  return page.length === 0 ? [] : [...pageThrough(paths, { ...query, before: page[0].session }), ...page];
}

test("sessions that end in any order are each written once, found by number, and met once in paging", () => {
  forAll(
    [anySessions, fc.integer({ min: 1, max: 12 })],
    (sessions, limit) => {
      const { paths, records } = live(sessions);
      expect(numbers(readHistory(paths))).toEqual(numbers(records));
      for (const record of records) expect(findRecord(paths, record.session)).toMatchObject(record);
      expect(numbers(pageThrough(paths, { limit }))).toEqual(numbers(records));
      const [loop, sinceAt] = ["lint", Date.parse(records[limit].ended_at)];
      const wanted = records.filter((record) => record.loop === loop && Date.parse(record.ended_at) >= sinceAt);
      expect(numbers(pageThrough(paths, { limit, loop, sinceAt }))).toEqual(numbers(wanted));
    },
    6,
  );
});
