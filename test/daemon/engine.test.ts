import { expect, onTestFinished, test } from "vitest";
import { Store } from "../../src/app/store/store.ts";
import { unseenEnd } from "../../src/core/sessions/end.ts";
import { initialState, NO_OVERRIDES } from "../../src/core/state/state.ts";
import { step } from "../../src/core/step.ts";
import { REAL_TIME } from "../../src/daemon/clock.ts";
import { Engine } from "../../src/daemon/engine.ts";
import { Core, settingsFrom, staysRunning } from "../support/core.ts";
import { until } from "../support/until.ts";

test("a fact on which a rule throws is told as a bug, holds up no other, and is tried again", async () => {
  let state = initialState(Date.now());
  const settings = settingsFrom();
  const written = [];
  const disk = {
    state: () => state,
    settings: () => settings,
    save(next) {
      state = next;
    },
    write: ({ write }) => written.push(write) && null,
    log: (lines) => lines,
  };
  const world = { mail: { count: 0, digest: "", newestAt: null, settlesAt: null }, reminders: [], agents: [] };
  const engine = new Engine(new Store(disk), REAL_TIME, () => world);
  onTestFinished(() => engine.close());
  engine.dispatch({ type: "daemon.started", pid: 1, nonce: "n", overrides: NO_OVERRIDES });
  await until("a session", () => state.runs[0]?.session);

  const broken = { type: "session.ended", session: 1, end: null };
  const ended = engine.report(broken);
  await engine.report({ type: "pause" });
  await until("the alert", () => written.length > 0);
  expect([state.paused, engine.fault.kind, written[0].letter.subject]).toEqual([
    true,
    "bug",
    "cryo has met a bug of its own",
  ]);

  broken.end = unseenEnd("stop");
  engine.reconcileSoon();
  await ended;
  expect([state.runs, engine.fault]).toEqual([[], null]);
});

test("a step that breaks an invariant throws, and one that finds it broken does not", () => {
  const { state, settings, now } = new Core({ agent: staysRunning });
  const ask = (from, event) => () => step(from, event, settings, { now, awakeMs: 0 });
  const twin = { ...state, sequence: state.sequence - 1 };
  const job = { type: "agent.job", session: 1, command: "x" };
  expect(() => step(twin, job, { ...settings, allowAgentCommands: true }, { now, awakeMs: 0 })).toThrow(
    /bug.*agent\.job.*processes have marks of their own/,
  );
  expect(ask({ ...state, sessionNumber: 5 }, { type: "pause" })).not.toThrow();
});

test("the first session has the mail that it waited for, however time passes during a reconcile", async () => {
  const startedAt = Date.now();
  let [now, state] = [startedAt, initialState(startedAt)];
  const settings = settingsFrom();
  const disk = { state: () => state, settings: () => settings, save: (next) => (state = next), log: (lines) => lines };
  const time = {
    ...REAL_TIME,
    read: () => ({ now, awakeMs: now - startedAt }),
    after: (_, go) => REAL_TIME.after(0, go),
  };
  let hasSettled = false;
  const engine = new Engine(new Store(disk), time, (at) => {
    hasSettled = at >= startedAt + 5;
    now += 1;
    const mail = { count: hasSettled ? 1 : 0, digest: "", newestAt: startedAt };
    return { mail: { ...mail, settlesAt: hasSettled ? null : startedAt + 5 }, reminders: [], agents: [] };
  });
  onTestFinished(() => engine.close());
  const seen = [];
  engine.parts.push({ changed: () => state.runs[0]?.session && seen.push(hasSettled) });
  engine.dispatch({ type: "daemon.started", pid: 1, nonce: "n", overrides: NO_OVERRIDES });
  await until("a session", () => seen.length > 0);
  expect(seen[0]).toBe(true);
});
