import { expect, test } from "vitest";
import { addCounts, simulate } from "./simulation.ts";

const { SIM_SEED, SIM_EVENTS = 1000 } = process.env;
const SEEDS = Array.from({ length: 12 }, (_, index) => index + 1);
const TRIGGERS = "start wake mail manual todo condition retry every cron watch git continuous chain proposal";
const FAULTS = ["kills", "full disks", "suspends", "jumps", "trips", "trips by giving up", "cause model"];
const WAYS = [
  "ticks",
  "exit idle",
  "exit stuck",
  "exit stopped",
  "exit dismissed",
  "slow messages",
  "receives",
  "acknowledgements",
  "stuck",
  "resumed mail",
  "resumed cut_short",
  "resumed no_hibernate",
  "3 at once",
  "records out of order",
  "cause budget",
  "ended at a limit",
  "waits for a reservation",
  "landings cut short",
  ...["landed", "check", "conflict", "base fails", "blocked", "send", "drop", "retry"].map((kind) => `task ${kind}`),
];

test("every promise holds through months of faults", () => {
  const run = (seed) => simulate({ seed, events: Number(SIM_EVENTS) });
  if (SIM_SEED) return console.log(run(Number(SIM_SEED)));
  const wanted = [...FAULTS, ...WAYS, ...TRIGGERS.split(" ").map((trigger) => `trigger ${trigger}`)];
  let counts = addCounts(SEEDS.map(run));
  // A change of any rule changes what a seed happens to meet.
  for (let seed = 13; seed <= 40 && (counts.days <= 120 || wanted.some((kind) => !counts[kind])); seed += 1)
    counts = addCounts([counts, run(seed)]);
  expect(Object.keys(counts)).toEqual(expect.arrayContaining(wanted));
  expect(counts.days).toBeGreaterThan(120);
}, 900_000);

test.each([1, 2, 3, 4])("every promise holds for seed %i", (seed) => {
  expect(simulate({ seed, events: 1000 }).events).toBeGreaterThanOrEqual(1000);
});

test("a seed replays the same run", () => {
  expect(simulate({ seed: 3, events: 300 })).toEqual(simulate({ seed: 3, events: 300 }));
});
