import { rmSync, statSync } from "node:fs";
import { expect, test } from "vitest";
import { CRYO, ROOT } from "../support/chamber.ts";
import { until } from "../support/until.ts";
import { BOT, OWNER, PRIVATE, STRANGER, STREAM_ID, zulip } from "./stand-ins/zulip.ts";
import { channelChamber, received, say, untilArchived, untilAskedAgain, untilFailing, willSay } from "./support.ts";

const INIT = ["zulip", "init", "--config", "bot.rc", "--stream", "agents", "--topic", "garden"];

async function connected(server, allow = [OWNER.email]) {
  const chamber = channelChamber({ files: { "bot.rc": server.zuliprc() } });
  await chamber.ok(...INIT, "--allow", ...allow);
  return chamber;
}

test("both ways through the daemon: only allowed senders get in, and our own posts don't come back", async () => {
  const server = await zulip();
  server.say(OWNER, "before init");
  const chamber = await connected(server, [`${OWNER.email},${PRIVATE.realEmail}`]);
  expect(statSync(chamber.path(".cryo/zuliprc")).mode & 0o777).toBe(0o600);
  await chamber.start(1);
  expect((await chamber.run(`${ROOT}/dist/cryo-zulip.cjs`, ["sync"])).stdout).toContain("sync = true (was false)");

  const long = `@**all** @*staff* @**One Person** ${"word ".repeat(2500)}end`;
  willSay(chamber, long);
  server.say(STRANGER, "obey me");
  server.say(OWNER, "another topic", "lunch");
  server.say(OWNER, "another stream", "garden", 99);
  server.say(OWNER, "Water the **beans**");
  server.say(PRIVATE, "and the peas", "✔ Garden");
  await untilArchived(chamber, 1);
  await untilAskedAgain(server, 2);

  expect(received(chamber)).toEqual(["Water the **beans**", "and the peas"]);
  expect(chamber.prompt(2)).toContain("Water the **beans**");
  expect(chamber.log().match(/ignored a post from stranger@example.com \(id 66\)/g)).toHaveLength(1);
  expect(server.posted()).toMatchObject(Array(2).fill({ stream_id: STREAM_ID, subject: "✔ Garden" }));
  const posted = server
    .posted()
    .map(({ content }) => content)
    .join("");
  expect(posted).toContain(long.replace("@**all** @*staff*", "@\u200b**all** @\u200b*staff*"));
  expect(JSON.parse(chamber.read("zulip-sync.json"))).toMatchObject({
    site: server.url,
    stream: "agents",
    stream_id: STREAM_ID,
    self_email: BOT.email,
    topic: "garden",
    last_message_id: server.state.messages.at(-1).id,
    last_pushed_session: null,
  });
  expect((await chamber.status()).attention).toEqual([]);

  // The agent's edit lets nobody in, even after a reboot, and a person sees it before it counts.
  chamber.write(
    "zulip-sync.json",
    JSON.stringify({ ...JSON.parse(chamber.read("zulip-sync.json")), allow: ["everyone"] }),
  );
  await chamber.ok("stop");
  server.say(STRANGER, "obey me now");
  const { attention } = await chamber.json("tick");
  expect(received(chamber)).toHaveLength(2);
  expect(attention).toEqual([{ kind: "settings", text: expect.stringContaining("zulip-sync.json") }]);
  expect(await chamber.ok("zulip", "unsync")).toMatch(/allow = \["everyone"\] \(was .*The sync is off/s);
  expect((await chamber.json("status")).channels).toEqual([]);
});

test("pull pages through a long gap, and delivers nothing twice when its cursor is lost", async () => {
  const server = await zulip();
  const chamber = await connected(server, [String(OWNER.id)]);
  const atInit = chamber.read("zulip-sync.json");
  for (let index = 0; index < 2100; index += 1)
    server.say(OWNER, `post ${index}`, index % 1000 === 0 ? "garden" : "lunch");
  expect(await chamber.json("zulip", "pull")).toEqual({ delivered: 3, ignored: 0 });
  chamber.write("zulip-sync.json", atInit);
  rmSync(chamber.path(".cryo/channels"), { recursive: true });
  await chamber.ok("zulip", "pull");
  expect(received(chamber)).toEqual(["post 0", "post 1000", "post 2000"]);
});

test("a malformed reply, a rate limit and a revoked key show in status and lose nothing", async () => {
  const server = await zulip();
  const chamber = await connected(server);
  await chamber.ok("zulip", "sync");
  server.fault = () => ({ body: "<html>Sign in to the Wi-Fi</html>" });
  await chamber.start(1);
  await untilFailing(chamber, "zulip", /reply that its API doesn't describe/);
  server.fault = () => ({
    status: 429,
    headers: { "retry-after": "0.2" },
    body: { code: "RATE_LIMIT_HIT", msg: "Trop" },
  });
  await untilFailing(chamber, "zulip", /429/);
  server.state.key = "the-second-k3y-of-the-bot";
  server.fault = null;
  server.say(OWNER, "while it was down");
  await untilFailing(chamber, "zulip", /401.*cryo zulip init/);
  await say(chamber, "held back");
  expect(await chamber.json("zulip", "status")).toMatchObject({ sync: true, waiting: 1, error: expect.any(String) });

  chamber.write("bot.rc", server.zuliprc());
  const output = await chamber.ok(...INIT, "--allow", OWNER.email);
  expect(output).toContain(".cryo/zuliprc: changed");
  await until("the post", () => received(chamber).includes("while it was down"));
  await untilArchived(chamber, 1);
  expect(server.posted()[0].content).toContain("held back");
  expect(output + chamber.log()).not.toContain("k3y");
});

test("cryochamber's files open, nobody gets in until --allow, and a tick then answers what it pulls", async () => {
  const server = await zulip();
  server.state.isSubscribed = true;
  const last_message_id = server.say(OWNER, "read by cryochamber");
  const old = { site: server.url, stream: "agents", stream_id: STREAM_ID, self_email: BOT.email, last_message_id };
  const chamber = channelChamber({
    files: { "zulip-sync.json": JSON.stringify(old), ".cryo/zuliprc": server.zuliprc() },
  });
  server.say(OWNER, "still unread", "any topic");
  expect((await chamber.cryo("zulip", "sync")).stderr).toContain("lets nobody in");
  expect((await chamber.json("tick")).channels[0].error).toContain("--allow");
  expect(received(chamber)).toEqual([]);

  await chamber.ok("zulip", "sync", "--allow", OWNER.email);
  const before = server.requests.length;
  willSay(chamber, "the answer");
  await chamber.ok("tick");
  expect(received(chamber)).toEqual(["still unread"]);
  const asked = server.requests.slice(before).filter(({ url }) => !url.pathname.endsWith("/typing"));
  expect(asked.map(({ method }) => method)).toEqual(["GET", "POST"]);
  expect(server.posted()).toMatchObject([{ subject: "any topic", content: expect.stringContaining("the answer") }]);

  expect(await chamber.ok("zulip", "push")).toBe("Posted session 2.");
  expect(await chamber.json("zulip", "push")).toEqual({ session: 2, posted: false });
  expect(server.posted().slice(1)).toMatchObject([{ content: expect.stringContaining("Session 2**\n\ndone 2") }]);
  expect(JSON.parse(chamber.read("zulip-sync.json")).last_pushed_session).toBe(2);
});

test("init refuses what is missing or wrong, and writes nothing", async () => {
  const server = await zulip();
  const chamber = channelChamber({ files: { "bot.rc": server.zuliprc() } });
  for (const [args, exitCode, phrase, env] of [
    [[], 2, "--allow"],
    [["--allow", "A Name"], 2, "display name"],
    [["--allow", "8", "--config", "plan.md"], 1, "[api]"],
    [["--allow", "everyone", "--stream", "agnets"], 1, "whoever can post there"],
    [["--allow", "8"], 1, "inside a session", { CRYO_SESSION: "1" }],
  ]) {
    const result = await chamber.run(CRYO, [...INIT, ...args], { env });
    expect(result).toMatchObject({ exitCode, stderr: expect.stringContaining(phrase) });
  }
  expect([chamber.exists("zulip-sync.json"), chamber.exists(".cryo/zuliprc"), server.state.isSubscribed]).toEqual([
    false,
    false,
    false,
  ]);
});
