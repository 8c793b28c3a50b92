import { mkdirSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { CRYO } from "../support/chamber.ts";
import { until } from "../support/until.ts";
import { HANG, serve } from "./stand-ins/server.ts";
import { discord } from "./stand-ins/webhooks.ts";
import { channelChamber, say, setNotify, untilArchived, untilFailing } from "./support.ts";

const bodies = (requests) => requests.map(({ body }) => JSON.parse(body).body);

test("each channel gets every message in order, and a file is archived only when all have it", async () => {
  const hook = await serve();
  const secret = "/hooks/s3cr3t-part-of-the-path";
  hook.fault = ({ url }) => ({ status: 404, body: `Cannot POST ${url.pathname}` });
  const notify = { webhook: "${HOOK}", command: "cat >> piped" };
  const files = { ".cryo/env": `HOOK=${hook.url}${secret}\n` };
  const chamber = await channelChamber({ notify, files, says: ["one", "two"] }).start(1);

  await chamber.untilStatus("the command to have both", ({ channels }) => channels[1].waiting === 0);
  expect(await untilFailing(chamber, "webhook", /404/)).toContain("Check `webhook`");
  expect(chamber.outbox()).toHaveLength(2);

  await chamber.ok("stop");
  const status = await chamber.json("status");
  expect(status.channels).toMatchObject([
    { name: "webhook", waiting: 2, error: expect.stringContaining("404") },
    { name: "command", waiting: 0, error: null },
  ]);
  expect(status.attention).toContainEqual({ kind: "channel", text: expect.stringContaining("404") });
  expect(JSON.stringify(status) + chamber.log() + chamber.read(".cryo/channels/webhook.json")).not.toContain("s3cr3t");
  expect(await chamber.cryo("doctor")).toMatchObject({ exitCode: 1, stdout: expect.stringContaining("answered 404") });
  expect(chamber.log().match(/sending failed/g)).toHaveLength(1);

  hook.fault = null;
  await chamber.start();
  await untilArchived(chamber, 2);
  expect(bodies(hook.accepted)).toEqual(["one", "two"]);
  expect(chamber.read("piped")).toBe(hook.accepted.map(({ body }) => `${body}\n`).join(""));
  expect((await chamber.json("receive")).map(({ body }) => body)).toEqual(["one", "two"]);
  await chamber.untilStatus("the failure to clear", ({ attention }) => attention.length === 0);
});

test("turning a channel on leaves the backlog, and files that are no messages jam nothing", async () => {
  const hook = await serve();
  const chamber = await channelChamber({ says: ["old"], env: { API_KEY: "sk-12345678" } }).start(1);
  expect(chamber.exists(".cryo/channels")).toBe(false);
  setNotify(chamber, { webhook: hook.url });
  await chamber.request("reload");

  mkdirSync(chamber.path("messages/outbox/folder"));
  symlinkSync(chamber.path("plan.md"), chamber.path("messages/outbox/link.md"));
  chamber.write("messages/outbox/chart.png", "\0PNG");
  chamber.write("messages/outbox/note.txt", "by hand, sk-12345678");
  await say(chamber, "new");
  await untilArchived(chamber, 3);
  expect(bodies(hook.accepted).sort()).toEqual([
    expect.stringMatching(/a file .* chart\.png/),
    "by hand, [masked]",
    "new",
  ]);
  expect(chamber.outbox()).toEqual([expect.stringContaining("old")]);

  setNotify(chamber, {});
  await chamber.request("reload");
  await say(chamber, "while off");
  setNotify(chamber, { webhook: hook.url });
  await chamber.request("reload");
  await say(chamber, "on again");
  await untilArchived(chamber, 4);
  expect(bodies(hook.accepted).slice(3)).toEqual(["on again"]);
});

test("a hung service delays no session and no stop, and after a kill the message goes on from its next part", async () => {
  const hook = await discord();
  hook.fault = () => hook.accepted.length === 1 && HANG;
  const long = ["a", "b", "c"].map((letter) => letter.repeat(1900)).join("\n");
  const chamber = await channelChamber({ notify: { webhook: hook.url, format: "discord" }, says: [long] }).start(1);
  await until("the second part", () => hook.requests.length >= 2);
  await say(chamber, "later");
  await chamber.killDaemon();

  const [tries, logged] = [hook.requests.length, chamber.log().length];
  await chamber.start();
  await until("the second part again", () => hook.requests.length > tries);
  await chamber.ok("stop");
  // Had the stop waited for the request, its timeout would be on record.
  expect(chamber.log().slice(logged)).not.toContain("did not answer");

  hook.fault = null;
  await chamber.start();
  await untilArchived(chamber, 2);
  expect(hook.accepted.map(({ body }) => JSON.parse(body).content.trim().at(-1))).toEqual(["a", "b", "c", "r"]);
});

test("Retry-After is obeyed, and holds across a restart", async () => {
  const hook = await serve();
  hook.fault = () => hook.requests.length === 1 && { status: 429, headers: { "retry-after": "1" } };
  const chamber = await channelChamber({ notify: { webhook: hook.url }, says: ["one"] }).start(1);
  await untilArchived(chamber, 1);
  expect(hook.requests[1].atMs - hook.requests[0].atMs).toBeGreaterThanOrEqual(990);

  hook.fault = () => ({ status: 429, headers: { "retry-after": "3600" } });
  await say(chamber, "two");
  await untilFailing(chamber, "webhook", /429/);
  await chamber.killDaemon();
  const { channels } = await chamber.json("tick");
  expect(hook.requests).toHaveLength(3);
  expect(Date.parse(channels[0].retry_at)).toBeGreaterThan(Date.now() + 3_000_000);
});

test("a message that the service always refuses gives way to a notice, and one that a proxy drops does not", async () => {
  const hook = await serve();
  hook.fault = ({ body }) =>
    hook.requests.length <= 4 ? { status: 502 } : body.includes("forbidden") && { status: 400, body: "blocked word" };
  const chamber = await channelChamber({ notify: { webhook: hook.url }, says: ["first", "forbidden", "last"] }).start(
    1,
  );
  await untilArchived(chamber, 3);
  expect(bodies(hook.accepted)).toEqual(["first", expect.stringContaining("was refused"), "last"]);
});

test("a finished chamber stays until its last message is delivered", async () => {
  const hook = await serve();
  hook.fault = () => ({ status: 503 });
  const agent = "cryo-agent send farewell\ncryo-agent hibernate --complete";
  const chamber = await channelChamber({ notify: { webhook: hook.url }, agent }).start(1);
  const tries = hook.requests.length;
  await until("more tries", () => hook.requests.length > tries + 2);
  hook.fault = null;
  await until("the daemon to exit", () => chamber.log().includes("exited cleanly"));
  expect(bodies(hook.accepted)[0]).toBe("farewell");
  expect(chamber.outbox()).toEqual([]);
});

test("a chamber loads a channel's code only once it is on, and undici only for a request", async () => {
  const spy = `process.on("exit", () => {
    const fs = require("node:fs");
    const sources = Object.keys(require.cache).map((file) => fs.readFileSync(file, "utf8"));
    if (/cryo\\.cjs$/.test(process.argv[1])) fs.writeFileSync("loaded", sources.join());
  });`;
  const chamber = channelChamber({ files: { "spy.cjs": spy } });
  const marks = { relay: "allowed_mentions", zulip: "apply_markdown", gh: "addDiscussionComment", undici: "UND_ERR_" };
  const loaded = async () => {
    await chamber.run(CRYO, ["tick"], { env: { NODE_OPTIONS: `--require ${chamber.path("spy.cjs")}` } });
    const code = chamber.read("loaded");
    expect(code).toContain("exited cleanly");
    return Object.keys(marks).filter((name) => code.includes(marks[name]));
  };
  expect(await loaded()).toEqual([]);
  const server = await serve();
  setNotify(chamber, { webhook: server.url });
  await chamber.ok("reload");
  expect(await loaded()).toEqual(["relay"]);
  const target = { repo: "a/b", discussion_number: 1, discussion_node_id: "D", endpoint: server.url, sync: true };
  chamber.write("gh-sync.json", JSON.stringify(target));
  chamber.write(".cryo/env", "GH_ENTERPRISE_TOKEN=token\n");
  await chamber.ok("reload");
  expect(await loaded()).toEqual(["relay", "gh", "undici"]);
});
