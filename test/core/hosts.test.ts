import { expect, test } from "vitest";
import { Core, HOUR, MINUTE, staysRunning } from "../support/core.ts";

const SANDBOX = 'permissions = "sandbox"\n';
const make = (options = {}) => new Core({ agent: staysRunning, settings: SANDBOX, ...options });
/** The refusal, or "" for a yes. */
const reach = (core, host, { mark, loop } = core.session) => core.send({ type: "network.ask", mark, loop, host });
const requests = (core) => core.state.tools.requests.map(({ command, status }) => `${command} ${status}`);

function allow(core, id, onceFor = null) {
  const { rule } = core.state.tools.requests.find((request) => request.id === id);
  core.settings.grants.push({ id, rule, onceFor });
  return core.send({ type: "tool.allow", id });
}

test("a host is asked for once, however often it is tried, and at once", () => {
  const core = make();
  for (const host of ["a.example", "a.example", "b.example:8443", "a.example"])
    expect(reach(core, host)).toContain("The user has been asked");
  expect(requests(core)).toEqual(["a.example open", "b.example:8443 open"]);
  expect(core.outbox.map(({ fields }) => fields.tool_request)).toEqual(["a1", "a2"]);
});

test("twenty requests may be open, and a decision makes room", () => {
  const core = make();
  const answers = Array.from({ length: 21 }, (_, index) => reach(core, `host-${index}.example`));
  expect([answers[19], answers[20]]).toEqual([expect.stringContaining("asked."), expect.stringContaining("too many")]);
  expect(reach(core, "host-0.example")).toContain("has been asked");
  core.send({ type: "tool.deny", id: "a1", reason: null });
  expect(reach(core, "host-20.example")).toContain("has been asked");
});

test("a denied host is not asked for again, and can still be allowed", () => {
  const core = make();
  reach(core, "a.example");
  core.send({ type: "tool.deny", id: "a1", reason: null });
  expect(reach(core, "a.example")).toContain("has denied it");
  expect(core.outbox).toHaveLength(1);
  allow(core, "a1");
  expect(reach(core, "a.example")).toBe("");
});

test.each([
  [true, 1],
  [false, 2],
])("a grant wakes the loop only if its session didn't use it: used %s", (isUsed, sessions) => {
  const core = make();
  reach(core, "a.example");
  expect(allow(core, "a1")).toContain("The running session has it now");
  if (isUsed) expect(reach(core, "a.example")).toBe("");
  core.finish({ idle: true });
  core.advance(MINUTE);
  expect(core.starts).toHaveLength(sessions);
});

test("a grant that one loop uses still wakes another that asked for it", () => {
  const core = make({ loops: { a: 'prompt = "x"' } });
  reach(core, "a.example");
  core.finish({ idle: true });
  core.control("a", "run");
  reach(core, "a.example");
  core.exit();
  core.mail();
  allow(core, "a1");
  expect(reach(core, "a.example")).toBe("");
  core.agent = (_, { loop }) => (loop === "main" ? core.finish({ idle: true }) : core.exit());
  core.finish({ idle: true });
  core.advance(MINUTE);
  expect(core.startsOf("a")).toHaveLength(2);
});

test("a grant for one session lasts to that session's end, and is for its loop alone", () => {
  const core = make();
  reach(core, "a.example");
  allow(core, "a1", "main");
  expect([reach(core, "a.example"), reach(core, "a.example")]).toEqual(["", ""]);
  core.finish({ idle: true });
  core.mail();
  expect(reach(core, "a.example")).toContain("has been asked");
  expect(requests(core)).toEqual(["a.example spent", "a.example open"]);
  allow(core, "a2", "main");
  expect(reach(core, "a.example", { mark: "a-check", loop: "other" })).toContain("not allowed");
});

test("a revoke reaches the running session", () => {
  const core = make();
  reach(core, "a.example");
  allow(core, "a1");
  expect(reach(core, "a.example")).toBe("");
  core.settings.grants.pop();
  expect(core.send({ type: "tool.revoke", id: "a1" })).toBe("Grant a1 is revoked.");
  expect(reach(core, "a.example")).toContain("not allowed");
});

test("work on a stranger's mail has no grant, and asks for none", () => {
  const core = make();
  reach(core, "a.example");
  allow(core, "a1");
  core.session.untrusted = true;
  for (const host of ["a.example", "b.example"]) expect(reach(core, host)).toContain("a stranger's mail");
  expect(requests(core)).toEqual(["a.example allowed"]);
});

test("hosts that a reload adds close their requests, and reach the running session and a job", () => {
  const core = make();
  for (const host of ["api.a.example", "a.example", "b.example:8443"]) reach(core, host);
  core.reload({ settings: `${SANDBOX}hosts = ["*.a.example", "b.example"]` });
  expect([reach(core, "api.a.example"), reach(core, "b.example:8443", { mark: "a-job", loop: "main" })]).toEqual([
    "",
    "",
  ]);
  expect(requests(core)).toEqual(["api.a.example allowed", "a.example open", "b.example:8443 allowed"]);
});

test("a sandbox that can't be made spends no retry, is told of once, and is tried again", () => {
  const core = make({ agent: (core) => core.fail("sandbox") });
  core.advance(6 * HOUR);
  expect([core.retries, core.alerts.length]).toEqual([0, 1]);
  expect(core.starts.length).toBeGreaterThan(1);
  expect(core.starts.length).toBeLessThan(20);
  core.agent = (core) => core.finish({ idle: true });
  core.advance(6 * HOUR);
  expect(core.history.at(-1).outcome).toBe("ok");
});
