import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Overview } from "../../src/tui/all.tsx";
import { chamberScreen } from "../../src/tui/run.tsx";

const SIZE = { width: 100, height: 30 };
const CALM = {
  running: true,
  paused: false,
  attention: [],
  questions: [],
  loops: [],
  current: null,
  sessions: [],
  inbox: 0,
};
const question = (id, text) => ({ id, text, choices: ["Yes", "No"] });
const allow = (name, params) => ({ name, label: name, question: "Allow it?", cmd: "tool.allow", params });
const request = (id, rule) => ({
  kind: "permission",
  id,
  text: `Request ${id}`,
  actions: [allow("allow", { request: id, rule }), allow("once", { request: id, rule, once: true })],
});
const loop = (name, paused = false) => ({ name, status: "idle", paused });

beforeEach(() => vi.useFakeTimers({ toFake: ["hrtime"] }));
afterEach(() => vi.useRealTimers());

/** The real screen on a chamber that only notes what it is asked. The person has had time to read it. */
function open(view, status) {
  const sent = [];
  let listener = null;
  const source = {
    call: async (cmd, params) => {
      if (cmd !== "history") sent.push({ cmd, ...params });
      return { message: "", data: [] };
    },
    follow: (given) => {
      listener = given;
      return { close: () => undefined };
    },
  };
  const screen = chamberScreen(source, view, null, () => undefined);
  const show = (change, forMs) => {
    listener.event({ event: "status", ...CALM, ...change });
    screen.render(SIZE);
    vi.advanceTimersByTime(forMs);
  };
  const press = (...names) => {
    for (const name of names) screen.press({ name, text: name.length === 1 ? name : "" });
  };
  show(status, 1000);
  // Ends its timer. Keys still work.
  screen.close();
  return { sent, show, press, ui: screen.ui };
}

test("a choice that has just come under the pointer is not sent, until it has been seen", () => {
  const { sent, show, press, ui } = open("chat", { questions: [question("q1", "Test?"), question("q2", "Drop it?")] });
  press("ctrl+g");
  show({ questions: [question("q2", "Drop it?")] }, 300);
  press("enter");
  expect([sent, ui.notice.text]).toEqual([[], expect.stringContaining("had just changed")]);
  vi.advanceTimersByTime(1000);
  press("enter");
  expect(sent).toEqual([{ cmd: "answer", question: "q2", text: "Yes" }]);
});

test("a doubled Enter answers, and doesn't also send the draft behind the choices", () => {
  const { sent, press } = open("chat", { questions: [question("q1", "Test?")] });
  press("s", "o", "ctrl+g", "enter");
  vi.advanceTimersByTime(450);
  press("enter");
  expect(sent).toEqual([{ cmd: "answer", question: "q1", text: "Yes" }]);
});

test("one of two questions is answered in words", () => {
  const questions = ["q1", "q2"].map((id) => ({ id, text: "Well?", choices: [] }));
  const { sent, press } = open("chat", { questions });
  press("ctrl+g", "down", "enter", "y", "e", "s", "enter");
  expect(sent).toEqual([{ cmd: "answer", question: "q2", text: "yes" }]);
});

test("a request that has just taken another's place is not allowed by keys typed ahead", () => {
  const [tests, destroy] = [request("a1", "Bash(npm test)"), request("a2", "Bash(terraform destroy)")];
  const { sent, show, press } = open("timeline", { attention: [tests, destroy] });
  press("ctrl+o", "a", "y");
  show({ attention: [destroy] }, 450);
  press("a", "y", "o", "y");
  expect(sent).toEqual([{ cmd: "tool.allow", request: "a1", rule: "Bash(npm test)" }]);
});

test("the next session is not ended in place of the one that was seen", () => {
  const running = (session) => ({ current: { session, loop: "main" }, sessions: [{ session, loop: "main" }] });
  const chat = open("chat", running(1));
  chat.show(running(2), 300);
  chat.press("ctrl+x");
  const timeline = open("timeline", running(1));
  timeline.press("x");
  timeline.show(running(2), 5000);
  timeline.press("y");
  expect([chat.sent, timeline.sent]).toEqual([[], []]);
  timeline.press("x", "y");
  expect(timeline.sent).toEqual([{ cmd: "abort", seen: 2 }]);
  chat.show(running(2), 5000);
  chat.press("ctrl+x");
  expect(chat.sent).toEqual([{ cmd: "session.cancel", seen: 2 }]);
});

test("a key may follow the pointer at once, but a doubled one runs once and takes no pause back", () => {
  const { sent, show, press } = open("loops", { loops: [loop("lint"), loop("water")] });
  press("down", "r", "r", "p");
  show({ loops: [loop("lint"), loop("water", true)] }, 450);
  press("p");
  expect(sent).toEqual(["loop.run", "loop.pause"].map((cmd) => ({ cmd, name: "water" })));
});

test("among all chambers, the one that has just come under the pointer is not paused", () => {
  const chamber = (id) => ({ id, name: id, attention: [], status: CALM });
  const call = vi.fn(() => new Promise(() => undefined));
  const list = { chambers: [chamber("first"), chamber("second")], sourceOf: () => ({ call }) };
  const overview = new Overview(list, null, () => undefined);
  overview.press({ name: "home" });
  vi.advanceTimersByTime(1000);
  list.chambers.shift();
  overview.press({ name: "p" });
  expect(call).not.toHaveBeenCalled();
  vi.advanceTimersByTime(1000);
  overview.press({ name: "p" });
  expect(call).toHaveBeenCalledWith("pause");
});
