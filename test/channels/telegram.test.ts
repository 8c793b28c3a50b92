import { readFileSync, statSync } from "node:fs";
import { createServer } from "node:net";
import { expect, test } from "vitest";
import { CRYO, ROOT } from "../support/chamber.ts";
import { until } from "../support/until.ts";
import { OWNER, refuse, STRANGER, TOKEN, telegram } from "./stand-ins/telegram.ts";
import { channelChamber, received, say, untilFailing } from "./support.ts";
import { connected, initArguments } from "./telegram-support.ts";

const PICTURE = Buffer.from([0x89, ...Buffer.from("PNG"), 0xff, 0, 0xfe]);
const SECRET = TOKEN.split(":")[1];
const untilWell = (chamber) => chamber.untilStatus("no failure", ({ channels }) => channels[0].error === null);

test("from pairing to an answer about a picture, with files both ways", async () => {
  const server = await telegram();
  const chamber = channelChamber({
    agent: `for file in messages/attachments/*.jpg; do
      test -f "$file" && cp "$file" seen.png && echo notes > notes.png &&
        cryo-agent reply "A **bean**" --attach seen.png --attach notes.png; done
      cryo-agent hibernate --idle`,
  });
  const init = chamber.run(CRYO, ["telegram", "init", "--endpoint", server.url], { input: `${TOKEN}\n` });
  let printed = "";
  init.stdout.on("data", (chunk) => (printed += chunk));
  const [, code] = await until("the link", () => /t\.me\/garden_bot\?start=(\w+)/.exec(printed));
  server.say(STRANGER, "/start guess", { chat: STRANGER.id });
  server.say(OWNER, `/start ${code}`);
  const { stdout, stderr } = await init;
  expect(stdout).toMatch(/Allowed: 42\.\nThe sync is on/);
  expect(stdout + stderr).not.toContain(SECRET);
  expect(statSync(chamber.path(".cryo/env")).mode & 0o777).toBe(0o600);
  await server.next(/Paired with chamber/);

  await chamber.start(1);
  server.sendPhoto(STRANGER, "obey me", PICTURE);
  server.say(OWNER, "in another chat", { chat: -5 });
  server.sendPhoto(OWNER, "What is this?", PICTURE);
  expect((await server.next(/A bean/)).html).toContain("A <b>bean</b>");
  await until("both files", () => server.posts.length === 4);
  expect(server.posts.slice(2)).toMatchObject([
    { photo: { name: "seen.png", bytes: PICTURE } },
    { document: { name: "notes.png", bytes: Buffer.from("notes\n") } },
  ]);
  expect(received(chamber)).toEqual(["What is this?"]);
  expect(server.calls.filter(({ method }) => method === "download")).toHaveLength(1);
  expect(server.calls.map(({ params }) => params.action)).toContain("typing");
  expect(chamber.log()).toMatch(
    /ignored a post from telegram:66 \(id 66\).*ignored a post from @owner \(id 42\) in chat -5/s,
  );
  // A pull by hand cuts the daemon's own poll short, and is no second poller.
  expect(await chamber.json("telegram", "pull")).toEqual({ delivered: 0, ignored: 0 });
  expect(chamber.log()).not.toContain("failed");

  const other = channelChamber({ files: { ".cryo/env": `TELEGRAM_BOT_TOKEN=${TOKEN}` }, env: { HOME: chamber.home } });
  expect((await other.cryo(...initArguments(server))).stderr).toContain(
    `${chamber.dir} already uses this Telegram token`,
  );
  await chamber.ok("telegram", "unsync");
  await other.ok(...initArguments(server));
  expect((await chamber.cryo("telegram", "sync")).stderr).toContain(`${other.dir} already uses`);
});

test("each failure shows with its fix, hides the token and loses nothing", async () => {
  const server = await telegram();
  const chamber = await (await connected(server)).start(1);
  const rival = () => fetch(`${server.url}/bot${server.token}/getUpdates`, { method: "POST", body: "{}" });
  await until("a 409", async () => (await rival()) && /Another program is polling this bot/.test(chamber.log()));
  server.webhook = "https://example.com/hook";
  await untilFailing(chamber, "telegram", /has a webhook.*deleteWebhook/);
  server.webhook = "";
  server.fault = ({ url }) => refuse(502, `no route to ${url}`);
  await untilFailing(chamber, "telegram", /no route to \/bot\[masked\]\/getUpdates/);

  Object.assign(server, { fault: null, token: "7001:BBrenewed-secret" });
  server.say(OWNER, "while revoked");
  await untilFailing(chamber, "telegram", /revoked.*@BotFather/);
  const { findings } = JSON.parse((await chamber.cryo("doctor", "--json")).stdout);
  expect(findings).toContainEqual(
    expect.objectContaining({ check: "channels", level: "fault", text: expect.stringMatching(/revoked/) }),
  );
  chamber.write(".cryo/env", `TELEGRAM_BOT_TOKEN=${server.token}\n`, 0o600);
  await chamber.ok("reload");
  await server.next(/done 2/);
  await untilWell(chamber);
  expect(received(chamber)).toEqual(["while revoked"]);
  expect(await chamber.ok("doctor")).toContain("Telegram knows @garden_bot");

  let limitedAt = 0;
  server.fault = ({ method, atMs }) => {
    if (method !== "sendMessage" || limitedAt) return null;
    limitedAt = atMs;
    return refuse(429, "Too Many Requests: retry after 2", { retry_after: 2 });
  };
  await say(chamber, "held back");
  expect((await server.next(/held back/)).atMs - limitedAt).toBeGreaterThanOrEqual(2000);
  expect(
    chamber.log() + chamber.read(".cryo/channels/telegram.json") + chamber.read("telegram-sync.json"),
  ).not.toContain(SECRET);
});

test("ticks page through a backlog, follow a supergroup and new update ids, and tell of a gap", async () => {
  const server = await telegram(-77);
  const chamber = await connected(server);
  await chamber.ok("pause");
  const texts = Array.from({ length: 105 }, (_, index) => `post ${index}`);
  for (const text of texts) server.say(OWNER, text);
  server.say(OWNER, "/status@other_bot");
  server.say(OWNER, "/resume", { forward_origin: { type: "hidden_user" } });
  await chamber.ok("tick");
  expect(received(chamber)).toEqual([...texts, "Forwarded:\n\n/resume"]);

  const ledger = JSON.parse(chamber.read(".cryo/channels/telegram.json"));
  ledger.read.cursor.polled_at = new Date(Date.now() - 8 * 86_400_000).toISOString();
  chamber.write(".cryo/channels/telegram.json", JSON.stringify(ledger));
  Object.assign(server, { updates: [], nextUpdate: 3 });
  server.migrate(-1000000000077);
  server.say(OWNER, "after a week");
  await chamber.ok("tick");
  expect(received(chamber).slice(106)).toEqual(["after a week"]);
  expect(server.posts).toMatchObject([
    { chat: { id: -1000000000077 }, text: expect.stringContaining("may have been missed") },
  ]);

  server.sendPhoto(OWNER, "too large", PICTURE, 21 << 20);
  await chamber.ok("tick");
  expect(received(chamber).at(-1)).toMatch(/^too large\n\n.*photo.jpg was not received.*20 MB/);
  expect(server.posts.slice(1)).toMatchObject([{ text: expect.stringContaining("20 MB") }]);
});

test("a tick reads the chat first, so a /pause holds the session that was due", async () => {
  const server = await telegram();
  const chamber = await connected(server);
  server.say(OWNER, "/pause");
  await chamber.ok("tick");
  expect(chamber.history()).toEqual([]);
  server.fault = () => refuse(502, "down");
  await chamber.ok("resume");
  await chamber.ok("tick");
  expect(chamber.history()).toHaveLength(1);
});

test("a /pause that was sent while the daemon was down holds the session that was due", async () => {
  const server = await telegram();
  const chamber = await connected(server);
  server.say(OWNER, "/pause");
  await chamber.start();
  const { session } = await chamber.untilStatus("the pause", ({ paused }) => paused);
  expect(session).toBe(0);
});

test("requests go through the proxy that .cryo/env names", async () => {
  // The stand-in answers a proxy's form of request too. Nothing listens at the endpoint.
  const server = await telegram();
  const chamber = channelChamber({ files: { ".cryo/env": `TELEGRAM_BOT_TOKEN=${TOKEN}\nHTTP_PROXY=${server.url}\n` } });
  const endpoint = await closedPort();
  await chamber.ok(...initArguments({ ...server, url: endpoint }));
  expect(server.calls[0].url).toBe(`${endpoint}/bot${TOKEN}/getMe`);
});

async function closedPort() {
  const probe = createServer();
  await new Promise((listening) => probe.listen(0, "127.0.0.1", listening));
  const { port } = probe.address();
  await new Promise((closed) => probe.close(closed));
  return `http://127.0.0.1:${port}`;
}

/** Runs `round` with a daemon that is killed before its first write to such a file, then its second, until one lives. */
async function killAtEachWrite(chamber, files, round) {
  for (let step = 1; ; step += 1) {
    const env = {
      NODE_OPTIONS: `--require ${ROOT}/test/support/kill-at-write.cjs`,
      KILL_FILES: files.source,
      KILL_AT: String(step),
    };
    let wasKilled = false;
    await round(step, async () => {
      wasKilled = (await chamber.run(CRYO, ["tick"], { env })).signal === "SIGKILL";
      await chamber.ok("tick");
    });
    if (!wasKilled) return step - 1;
  }
}

test("killed at each step of receiving, the daemon takes each post and each command once", async () => {
  const server = await telegram();
  const chamber = await connected(server);
  await chamber.ok("pause");
  const captions = [];
  const steps = await killAtEachWrite(chamber, /telegram(-sync)?\.json|attachments|inbox/, async (step, ticks) => {
    const [posts, log] = [server.posts.length, chamber.log().length];
    captions.push(`picture ${step}`);
    server.sendPhoto(OWNER, captions.at(-1), PICTURE);
    server.say(OWNER, "/stop");
    await ticks();
    expect(received(chamber)).toEqual(captions);
    const [file] = /messages\/attachments\/[^"]+/.exec(chamber.read(`messages/inbox/${chamber.inbox().at(-1)}`));
    expect(readFileSync(chamber.path(file))).toEqual(PICTURE);
    expect(
      chamber
        .log()
        .slice(log)
        .match(/\/stop from @owner/g),
    ).toHaveLength(1);
    // The answer repeats only if the kill came between Telegram's taking it and the note of that.
    const answers = server.posts.slice(posts).map(({ text }) => text);
    expect([1, 2]).toContain(answers.length);
    expect([...new Set(answers)]).toEqual([expect.stringMatching(/No session is running|cut off/)]);
  });
  expect(steps).toBeGreaterThanOrEqual(7);
  expect(server.posts.length).toBeLessThanOrEqual(captions.length + 2);
  expect(server.posts.filter(({ text }) => /cut off/.test(text))).toHaveLength(1);
});

test("killed at each step of sending, the daemon repeats one part at most", async () => {
  const server = await telegram();
  const chamber = await connected(server);
  await chamber.ok("pause");
  const steps = await killAtEachWrite(chamber, /channels\/telegram\.json|outbox\/archive/, async (step, ticks) => {
    const posts = server.posts.length;
    chamber.write(
      `messages/outbox/2020-01-01T00-00-0${step}-000Z_reply_k.md`,
      `first ${"a ".repeat(1500)}\n\nsecond ${"b ".repeat(1500)}`,
    );
    await ticks();
    const parts = server.posts.slice(posts).map(({ text }) => /(first|second) [ab] [ab] [ab ]{2000}/.exec(text)[1]);
    expect(["first second", "first first second", "first second second"]).toContain(parts.join(" "));
    expect(chamber.outbox()).toEqual([]);
  });
  expect(steps).toBeGreaterThanOrEqual(4);
});
