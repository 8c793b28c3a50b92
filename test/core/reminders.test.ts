import { expect, test } from "vitest";
import { nextTime, repeatProblem } from "../../src/core/main/reminders.ts";
import { Core, crashes, DAY, HOUR, idles, MINUTE } from "../support/core.ts";

const reminders = (core) => core.outbox.filter(({ subject }) => subject === "Reminder");
const minutes = (core) => reminders(core).map(({ at }) => (at - core.origin) / MINUTE);
const spends = (costUsd) => (core) => core.finish({ idle: true }, { usage: { tokens: NO_TOKENS, costUsd } });
const NO_TOKENS = { input: null, output: null, cached: null };

function withTodo(todo, options) {
  const core = new Core(options);
  core.todos = [{ id: 1, text: "Take your pills", dueAt: core.now + HOUR, ...todo }];
  core.look();
  return core;
}

test("a daily reminder is posted on time with the budget spent, and no session", () => {
  const core = withTodo({ say: true, every: "1d" }, { settings: "limits.cost_total = 1", agent: spends(1) });
  core.advance(3 * DAY);
  expect(minutes(core)).toEqual([60, 1500, 2940]);
  expect(reminders(core)[0].body).toBe("Take your pills");
  expect(core.starts).toHaveLength(1);
  expect(core.outlook.nextRunAt).toBe(core.origin + HOUR + 3 * DAY);
});

test("a reminder for one time is posted once, also while paused, and keeps a complete chamber until then", () => {
  const core = withTodo({ say: true }, { agent: (one) => one.finish({ complete: true }) });
  expect(core.outlook.phase).toBe("hibernating");
  core.send({ type: "pause" });
  core.advance(DAY);
  core.boot();
  expect(minutes(core)).toEqual([60]);
  expect(core.todos).toEqual([]);
});

test("the times that were missed in a suspend come as one", () => {
  const core = withTodo({ say: true, cron: "0 * * * *" });
  core.jump(10 * HOUR + MINUTE);
  core.advance(HOUR);
  expect(minutes(core)).toEqual([601, 660]);
});

test("a todo that repeats wakes the agent each time, until it is removed", () => {
  const core = withTodo({ every: "2h" });
  core.advance(6 * HOUR);
  core.todos = [];
  core.advance(DAY);
  expect(core.seconds().map((second) => second / 3600)).toEqual([0, 1, 3, 5]);
  expect(reminders(core)).toEqual([]);
});

test.each([
  ["a limit", { settings: "limits.cost_per_day = 1", agent: spends(1) }],
  ["a rest", { agent: (core) => core.fail("quota", core.now + 8 * HOUR) }],
  ["failures", { agent: crashes }],
])("a todo that %s holds for five minutes is posted once, and still reaches the agent", (_, options) => {
  const core = withTodo({}, options);
  core.advance(4 * HOUR);
  expect(minutes(core)).toEqual([65]);
  core.agent = idles;
  core.send({ type: "wake", force: true, byPerson: true });
  expect(core.starts.at(-1).reminders).toEqual([{ id: 1, dueAt: core.origin + HOUR }]);
});

test("a held todo that repeats is posted each time, but at most twice an hour", () => {
  const options = { settings: "limits.cost_total = 1", agent: spends(1) };
  const [daily, eager] = [withTodo({ every: "1d" }, options), withTodo({ every: "1m" }, options)];
  daily.advance(2 * DAY);
  eager.advance(3 * HOUR);
  expect(minutes(daily)).toEqual([65, 1505]);
  expect(minutes(eager)).toEqual([65, 101, 137, 173]);
});

test("a todo that a person's pause holds is not posted", () => {
  const core = withTodo({}, { settings: "limits.cost_per_day = 1", agent: spends(1) });
  core.send({ type: "pause" });
  core.advance(4 * HOUR);
  expect(reminders(core)).toEqual([]);
});

test("a repeat that can't be read is told of", () => {
  const core = withTodo({ say: true, every: "often" });
  core.advance(DAY);
  expect(core.alerts.map(({ subject }) => subject)).toEqual(["Todo #1 won't come back"]);
});

test("days and months go by the calendar", () => {
  const next = (every, from, after = from) =>
    new Date(nextTime({ every, dueAt: Date.parse(from) }, Date.parse(after), "Europe/Berlin")).toISOString();
  expect(next("1d", "2027-03-27T08:00Z")).toBe("2027-03-28T07:00:00.000Z");
  expect(next("1 month", "2027-01-15T08:00Z", "2029-06-20T00:00Z")).toBe("2029-07-15T07:00:00.000Z");
  expect(next("90m", "2027-01-01T00:00Z", "2027-01-01T03:00Z")).toBe("2027-01-01T04:30:00.000Z");
});

test.each([{ every: "5s" }, { every: "soon" }, { every: "99999y" }, { cron: "9am" }, { every: "1d", cron: "@daily" }])(
  "%o is refused",
  (repeat) => expect(repeatProblem(repeat)).toMatch(/--every|cron line/),
);
