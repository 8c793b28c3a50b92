import { once } from "node:events";
import { connect as connectSocket } from "node:net";
import { expect, test } from "vitest";
import { connect } from "../../dist/client.js";
import { makeChamber } from "../support/chamber.ts";
import { makeStreamingChamber } from "../support/streaming-agent.ts";
import { until } from "../support/until.ts";

async function subscribe(chamber) {
  const events = [];
  const client = connect(chamber.dir);
  const { closed } = await client.subscribe((event) => events.push(event));
  const hears = (name, holds = () => true) =>
    until(name, () => events.find((event) => event.event === name && holds(event)));
  return { client, events, closed, hears };
}

test("a message gives the events of its session, in order", async () => {
  const chamber = await makeStreamingChamber().start(1);
  const { client, events, closed, hears } = await subscribe(chamber);
  const { data } = await client.call("send", { body: "How tall?" });
  await hears("status", ({ session, phase }) => session === 2 && phase === "hibernating");

  expect(events[0]).toMatchObject({ event: "status", session: 1 });
  expect(events.filter(({ event }) => !["status", "log", "message.sent"].includes(event))).toMatchObject([
    { event: "message.received", name: data.name, body: "How tall?" },
    { event: "session.started", session: 2, loop: "main", trigger: "mail" },
    { event: "session.output", session: 2, kind: "text", text: "Fetching the tape." },
    { event: "session.output", kind: "tool_call", name: "Bash", text: "measure pear" },
    { event: "session.output", kind: "tool_result", failed: false },
    { event: "session.ended", session: 2, outcome: "ok", cost_usd: 0.25 },
  ]);
  expect(await hears("message.sent")).toMatchObject({ from: "agent", body: expect.stringContaining("two metres") });
  await hears("log", ({ line }) => line.includes("CRYO SESSION 2"));
  for (const { at } of events) expect(at).toMatch(/^\d{4}-.*\+00:00$/);
  await client.call("stop");
  await closed;
});

test("loops, proposals and alerts are announced", async () => {
  const files = { "loops/frost.toml": 'run = "false"\nmax_retries = 0\ncircuit_breaker = 1\n', draft: "## Dig\n" };
  const agent = "[ $CRYO_SESSION = 3 ] && cryo-agent propose draft; cryo-agent hibernate --idle";
  const chamber = await makeChamber({ agent, files, settings: 'fallback_alert = "outbox"' }).start(1);
  const { client, hears } = await subscribe(chamber);
  await client.call("loop.run", { name: "frost" });
  await hears("loop.updated", ({ status }) => status === "running");
  expect(await hears("loop.tripped")).toMatchObject({ name: "frost", consecutive_failures: 1 });
  expect(await hears("alert")).toMatchObject({ subject: expect.stringContaining("frost") });

  await client.call("wake");
  expect(await hears("proposal.updated")).toMatchObject({ id: "p1", title: "Dig", status: "pending" });
  await client.call("proposal.reject", { proposal: "p1" });
  await hears("proposal.updated", ({ status }) => status === "rejected");
});

test("a subscriber that falls behind is dropped, and the others go on", async () => {
  // One line is one event, of three bytes a character.
  const agent = `
while [ $CRYO_SESSION = 2 ] && [ ! -f enough ]; do rm more 2>/dev/null && cat line; sleep 0.01; done
cryo-agent hibernate --idle`;
  const chamber = await makeChamber({ agent, files: { more: "", line: `${"€".repeat(60_000)}\n` } }).start(1);
  const idle = connectSocket(chamber.path(".cryo/cryo.sock")).on("error", () => null);
  idle.write('{"cmd": "subscribe"}\n');
  await once(idle, "readable");
  const { client, hears } = await subscribe(chamber);
  // The agent prints no faster than this process reads, however loaded the machine is.
  await client.subscribe(({ event }) => event === "session.output" && chamber.write("more", ""));
  await client.call("wake");

  // It reads nothing, so only a write can show that the daemon has hung up.
  await until("the idle one to be dropped", () => idle.destroyed || void idle.write("\n"));
  chamber.write("enough", "");
  expect(await hears("session.ended")).toMatchObject({ session: 2, outcome: "ok" });
});

test("cryo events prints JSON lines from before the daemon starts until its reader goes", async () => {
  const chamber = makeChamber();
  const command = chamber.cryo("events");
  let printed = "";
  command.stdout.on("data", (chunk) => {
    printed += chunk;
  });
  await until("the stopped chamber", () => printed.includes('"running":false'));
  await chamber.start(1);
  await until("the daemon", () => printed.includes('"running":true'));
  await chamber.request("wake");
  await until("the session's end", () => /"session.ended".*"session":2.*\n/.test(printed));
  for (const line of printed.split("\n").slice(0, -1))
    expect(Object.keys(JSON.parse(line)).slice(0, 2)).toEqual(["event", "at"]);

  command.stdout.destroy();
  await chamber.request("wake");
  expect(await command).toMatchObject({ exitCode: 0, stderr: expect.stringContaining("not running") });
});
