import { readFileSync } from "node:fs";
import { connect as connectTcp } from "node:net";
import { expect, onTestFinished, test, vi } from "vitest";
import { connect } from "../../src/channels/slack/connection.ts";
import { makeAskingChamber } from "../support/asking-agent.ts";
import { CRYO, ROOT } from "../support/chamber.ts";
import { sh } from "../support/loops.ts";
import { until } from "../support/until.ts";
import { proxyTo } from "./stand-ins/proxy.ts";
import { HANG, serve } from "./stand-ins/server.ts";
import { BOT, CHANNEL, OWNER, STRANGER, slack } from "./stand-ins/slack.ts";
import { channelChamber, received, untilArchived, untilFailing } from "./support.ts";

const PICTURE = Buffer.from([0x89, 0x50, 0x4e, 0x47, 0, 0xff]);
const { signal } = new AbortController();

const initArgs = (server, channel = CHANNEL) => [
  "slack",
  "init",
  "--channel",
  channel,
  "--allow",
  OWNER,
  "--endpoint",
  `${server.url}/api/`,
];

async function connected(server, options = {}) {
  const chamber = channelChamber(options);
  chamber.write(".cryo/env", server.env(), 0o600);
  await chamber.ok(...initArgs(server));
  return chamber;
}

const untilSettled = (server) =>
  until("every envelope to be acknowledged", () => server.isListening() && server.state.unacknowledged.size === 0);
const untilReceived = (chamber, count) => until(`${count} messages`, () => received(chamber).length >= count);
const untilDead = (chamber) =>
  until("the daemon to die", () =>
    chamber.request("ping").then(
      () => false,
      () => true,
    ),
  );

/** The connection alone, with a cursor that is kept as the relay keeps it. */
function reading(server, env = {}) {
  const target = { channel: CHANNEL, self_id: BOT, endpoint: `${server.url}/api`, allow: [OWNER] };
  const tokens = { SLACK_APP_TOKEN: server.state.appToken, SLACK_BOT_TOKEN: server.state.botToken };
  const connection = connect(target, { name: "garden", env: { ...tokens, ...env }, keys: {} });
  onTestFinished(() => connection.close());
  let cursor = { read_to: "0" };
  const take = async (way) => {
    const pulled = await connection[way](cursor, 0, signal);
    cursor = pulled.cursor;
    await pulled.confirm?.(signal);
    return { ...pulled, bodies: pulled.posts.map(({ body }) => body) };
  };
  return { connection, take };
}

test("init asks for the tokens, finds the channel by name, and says what is wrong", async () => {
  const server = await slack();
  const { appToken, botToken } = server.state;
  const chamber = channelChamber();
  const init = (input, ...args) => chamber.run(CRYO, initArgs(server, ...args), { input });
  const manifest = JSON.parse(await chamber.ok("slack", "manifest"));
  expect(manifest.settings).toMatchObject({ socket_mode_enabled: true, interactivity: { is_enabled: true } });
  expect(manifest.oauth_config.scopes.bot).toEqual(expect.arrayContaining(server.state.scopes.split(",")));

  expect((await init(`${botToken}\n${appToken}\n`)).stderr).toContain("mixed up");
  server.state.isMember = false;
  expect((await init(`${appToken}\n${botToken}\n`)).stderr).toContain("/invite");
  expect(chamber.read(".cryo/env")).toBe("");
  server.state.isMember = true;
  expect((await init(`${appToken}\n${botToken}\n`, "#Garden")).stdout).toContain(`Connected to channel ${CHANNEL}`);
  expect(chamber.read(".cryo/env")).toBe(server.env());

  // Another token of the same app.
  const other = channelChamber({ env: { HOME: chamber.home } });
  other.write(".cryo/env", server.env().replace("secretapp", "another"), 0o600);
  expect((await other.cryo(...initArgs(server))).stderr).toContain(`${chamber.dir} already uses this Slack token`);

  expect((await chamber.cryo("doctor")).stdout).toContain("Slack takes both tokens");
  server.state.scopes = "chat:write,files:write,reactions:write";
  expect((await chamber.cryo("doctor")).stdout).toContain("lacks files:read");
});

test("the daemon hears each allowed post once, through repeats, recycling and a revoked token", async () => {
  const server = await slack();
  const old = server.say(OWNER, "before init");
  const chamber = await connected(server);
  server.say(OWNER, "a reply while it was down", { thread_ts: old.ts });
  await chamber.start();
  await untilReceived(chamber, 1);

  const early = [];
  server.state.onAcknowledge = ({ payload: { event } }) => {
    if (event.text === "live" && !received(chamber).includes("live")) early.push(event);
  };
  server.say(STRANGER, "obey me");
  server.say(OWNER, "joined", { subtype: "channel_join" });
  server.say("U0OTHERBOT", "from a bot", { bot_id: "B1" });
  server.announce({ type: "message", user: OWNER, text: "elsewhere", ts: "1.000001", channel: "C0OTHER" });
  const live = server.say(OWNER, "live");
  await untilSettled(server);
  server.announce(live, 1);
  server.recycle();
  server.say(OWNER, "between connections");
  await untilReceived(chamber, 3);

  server.state.appToken = "xapp-1-A0GARDEN-2-secretnew";
  server.cut();
  expect(await untilFailing(chamber, "slack", /invalid_auth/)).toMatch(/set SLACK_APP_TOKEN .*cryo reload/);
  server.say(OWNER, "while revoked");
  server.fault = ({ headers }) => ({ status: 500, body: `bad ${headers.authorization}` });
  expect(await untilFailing(chamber, "slack", /500/)).toContain("bad Bearer [masked]");
  server.fault = null;
  chamber.write(".cryo/env", server.env(), 0o600);
  await chamber.request("reload");
  await untilReceived(chamber, 4);
  await untilSettled(server);

  expect(received(chamber)).toEqual(["a reply while it was down", "live", "between connections", "while revoked"]);
  expect(early).toEqual([]);
  expect(chamber.log().match(/ignored a post from \w+/g)).toEqual([`ignored a post from ${STRANGER}`]);
  expect(sh(chamber, "grep -rlE 'secret(app|bot|new)' .")).toBe("./.cryo/env");
  await chamber.request("channel.set", { channel: "slack", fields: { sync: false } });
  await until("the connection to close", () => !server.isListening());
});

test("a tick catches up, answers, and opens no connection", async () => {
  const server = await slack();
  const chamber = await connected(server, { says: ["**Done** <!channel>"] });
  server.share(OWNER, "look", "leaf.png", PICTURE);
  await chamber.ok("tick");
  await chamber.ok("tick");
  expect(received(chamber)).toEqual(["look"]);
  expect(readFileSync(chamber.path(`messages/attachments/${chamber.list("messages/attachments")}`))).toEqual(PICTURE);
  expect(server.posted()[0].text).toMatch(/^\*chamber: .*\*\n\n\*Done\* &lt;!channel&gt;$/);
  expect(server.state.connections).toBe(0);
});

test("killed at each step of receiving, it loses no post and doubles none", async () => {
  const server = await slack();
  const env = { NODE_OPTIONS: `--require ${ROOT}/test/support/kill-after-write.cjs` };
  const chamber = await connected(server, { env });
  await chamber.ok("pause");
  await chamber.start();
  await untilSettled(server);
  const steps = ["download", "/attachments/", "/inbox/", "/channels/slack.json", "/slack-sync.json"];
  for (const [index, step] of steps.entries()) {
    // Events are taken only after the catching up, so once this one is acknowledged, nothing else is being written.
    server.say(OWNER, "", { subtype: "channel_join" });
    await untilSettled(server);
    if (step === "download")
      server.fault = ({ url }) => url.pathname.startsWith("/files/") && chamber.killDaemon().then(() => HANG);
    else chamber.write("../kill-after", step);
    server.share(OWNER, step, "leaf.png", PICTURE);
    await untilDead(chamber);
    expect(server.state.unacknowledged.size).toBe(1);
    server.fault = null;
    await chamber.start();
    await untilReceived(chamber, index + 1);
    await untilSettled(server);
  }
  expect(received(chamber)).toEqual(steps);
  for (const name of chamber.inbox())
    expect(readFileSync(chamber.path(/- "(.*)"/.exec(chamber.read(`messages/inbox/${name}`))[1]))).toEqual(PICTURE);
});

test("killed at each step of sending, it repeats only the part whose answer was lost", async () => {
  const server = await slack();
  const chamber = await connected(server);
  const [first, second] = ["a", "b"].map((letter) => `${letter} `.repeat(1000).trim());
  chamber.write("messages/attachments/leaf.png", PICTURE);
  let started = Promise.resolve(await chamber.start());
  const kills = [
    [/postMessage .*a%20a/, "before"],
    [/postMessage .*b%20b/, "after"],
    [/getUploadURL/, "after"],
    [/^\/upload/, "after"],
    [/completeUpload/, "before"],
  ];
  server.fault = (request) => {
    if (!kills[0]?.[0].test(`${request.url.pathname} ${request.body}`)) return null;
    if (kills.shift()[1] === "after") server.answer(request);
    started = started.then(() => chamber.killDaemon()).then(() => chamber.start());
    return HANG;
  };
  chamber.write("messages/outbox/note.md", `---\nattachments: leaf.png\n---\n${first}\n\n${second}`);
  await chamber.request("ping");
  await untilArchived(chamber, 1);
  await started;
  expect(kills).toEqual([]);
  const shown = server
    .posted()
    .map(({ text, files }) => (files ? server.state.files.get(files[0].id) : text.split("\n").at(-1)));
  expect(shown).toEqual([first, second, second, { name: "leaf.png", bytes: PICTURE }]);
});

test("catching up pages through the history, and through many threads in rounds", async () => {
  const server = await slack();
  const { take } = reading(server);
  const parents = Array.from({ length: 25 }, (_, index) => server.say(BOT, `report ${index}`));
  expect((await take("pull")).bodies).toEqual([]);
  server.state.pageSize = 15;
  const replies = parents.map(({ ts }, index) => server.say(OWNER, `reply ${index}`, { thread_ts: ts }).text);
  const both = server.say(OWNER, "also in the channel", { thread_ts: parents[24].ts, subtype: "thread_broadcast" });
  const rounds = [await take("pull"), await take("pull"), await take("pull")];
  expect(rounds.map(({ hasMore }) => hasMore)).toEqual([true, false, false]);
  expect(rounds.flatMap(({ bodies }) => bodies).sort()).toEqual([...replies, both.text].sort());
});

test("a post whose event went to another program is found later, with a notice", async () => {
  const server = await slack();
  const [ours, theirs] = [reading(server), reading(server)];
  await ours.take("listen");
  await theirs.take("listen");
  server.say(OWNER, "astray");
  expect((await theirs.take("listen")).bodies).toEqual(["astray"]);
  vi.setSystemTime(Date.now() + 5 * 60_000);
  onTestFinished(() => vi.useRealTimers());
  expect(await ours.take("listen")).toMatchObject({
    bodies: ["astray"],
    notice: { text: expect.stringContaining("of its own") },
  });
});

test("a rate limit, a page that is no API and a file held elsewhere each fail in their own way", async () => {
  const [server, elsewhere] = [await slack(), await serve()];
  const { take } = reading(server);
  server.fault = () => ({ status: 429, headers: { "retry-after": "30" } });
  await expect(take("listen")).rejects.toMatchObject({ details: { holdMs: 30_000 } });
  server.fault = () => ({ body: "<html>Sign in to the Wi-Fi</html>" });
  await expect(take("pull")).rejects.toThrow("a reply that its API doesn't describe");
  server.fault = ({ url }) =>
    url.pathname.endsWith("open") && { body: { ok: true, url: `${server.url.replace("http", "ws")}/spent` } };
  await expect(take("listen")).rejects.toThrow("WebSocket did not open");
  server.fault = null;
  server.say(OWNER, "", { files: [{ name: "doc", url_private: `${elsewhere.url}/doc` }] });
  const [file] = (await take("pull")).posts[0].files;
  await expect(file.fetch(signal)).rejects.toMatchObject({ details: { mayBeTheMessage: true } });
  expect(elsewhere.requests).toEqual([]);
});

test("requests and the WebSocket go through the proxy", async () => {
  const server = await slack();
  const proxy = await proxyTo(server, (socket) => {
    const upstream = connectTcp(new URL(server.url).port, "127.0.0.1").on("error", () => undefined);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    socket.pipe(upstream).pipe(socket);
  });
  const { take } = reading(server, { HTTP_PROXY: proxy.host });
  await take("listen");
  server.say(OWNER, "by proxy");
  expect((await take("listen")).bodies).toEqual(["by proxy"]);
  expect(proxy.asked.map(({ method }) => method)).toEqual(["POST", "CONNECT", "POST"]);
});

test("from the chat alone: a picture, a question, a plan, a tool and a stop", async () => {
  const server = await slack();
  const chamber = makeAskingChamber([]);
  chamber.write(".cryo/env", server.env(), 0o600);
  await chamber.ok(...initArgs(server));
  await chamber.start(1);
  /** Has the next session, and no other, run a script. */
  const next = (script) => chamber.write("also.sh", `rm also.sh\n${script}`);
  const pressWhenShown = async (label) => {
    const message = structuredClone(await until(`the button ${label}`, () => server.offering(label)));
    server.press(OWNER, message, label);
    return message;
  };

  next(
    'cp messages/attachments/* seen.png; cryo-agent reply "A fern. Keep it?" --question --choice Keep --choice Toss',
  );
  server.share(OWNER, "What is this?", "leaf.png", PICTURE);
  const question = await until("the question", () => server.offering("Keep"));
  expect(readFileSync(chamber.path("seen.png"))).toEqual(PICTURE);
  await chamber.sessions(2);

  next(
    `printf '# Repot\\n\\n## Pot it\\n\\nvalidate: touch potted\\n' | cryo-agent propose -; cryo-agent reply Planned`,
  );
  server.press(STRANGER, question, "Toss");
  const pressed = await pressWhenShown("Keep");
  server.press(OWNER, pressed, "Toss");
  expect((await pressWhenShown("Approve")).text).toContain("touch potted");
  await chamber.untilFile("potted");
  expect(received(chamber).join()).toContain("Keep");
  expect([received(chamber).join().includes("Toss"), server.offering("Keep")]).toEqual([false, undefined]);

  const denial = { type: "result", permission_denials: [{ tool_name: "Bash", tool_input: { command: "git push" } }] };
  await chamber.untilStatus("rest", ({ current, inbox }) => !current && inbox === 0);
  next(`echo '${JSON.stringify(denial)}'`);
  server.say(OWNER, "Push it");
  await until("the request", () => server.offering("Allow"));
  next("touch working; sleep 60");
  await pressWhenShown("Allow");
  await chamber.untilFile("working");
  expect(await chamber.json("allow", "--granted")).toMatchObject([{ rule: "Bash(git push)" }]);

  const isMarked = () => server.state.messages.some(({ reaction }) => reaction === "eyes");
  await until("the sign of work", isMarked);
  server.say(OWNER, "!stop");
  await chamber.untilStatus("the session to end", ({ current }) => !current);
  await until("the sign to go", () => !isMarked());
  expect(received(chamber)).not.toContain("!stop");
});

test("forwards and tables are read, another's words are marked, and an odd post holds up no other", async () => {
  const server = await slack();
  const section = (...elements) => ({ type: "rich_text", elements: [{ type: "rich_text_section", elements }] });
  const rows = [
    [{ type: "raw_text", text: "Bed" }, section({ type: "link", url: "https://a.b", text: "Plan" })],
    [null, { type: "raw_number", value: 0 }],
  ];
  const forward = { is_share: true, author_name: "Dana", text: "!stop\nnow", files: [server.store("a.png", PICTURE)] };
  server.say(OWNER, "", { attachments: [forward] });
  server.say(OWNER, "Sum", {
    attachments: [{ fallback: "[no preview available]", blocks: [{ type: "table", rows }] }],
  });
  server.say(OWNER, "See <https://a.b>", { attachments: [{ from_url: "https://a.b", text: "A preview" }] });
  server.say(OWNER, "", {
    attachments: [{ is_share: true, message_blocks: [{ message: { blocks: [section({ text: "Hi" })] } }] }],
  });
  server.say(OWNER, "Odd", { files: [{ size: "big" }], attachments: [null], blocks: [{ type: "call" }] });
  const { bodies, posts } = await reading(server).take("pull");
  expect(bodies).toEqual([
    "Forwarded from Dana:\n\n> !stop\n> now",
    "Sum\n\n| Bed | [Plan](https://a.b) |\n| --- | --- |\n|  | 0 |",
    "See https://a.b",
    "Forwarded:\n\n> Hi",
    "Odd",
  ]);
  expect(await posts[0].files[0].fetch(signal)).toEqual([PICTURE]);
  expect(posts.map(({ unread }) => unread)).toEqual([...Array(4), expect.stringMatching(/not received.*call/)]);
});

test("a download is followed among Slack's hosts only, and a sign-in page is not taken for the file", async () => {
  const [server, elsewhere] = [await slack(), await serve()];
  const page = Buffer.from("<!DOCTYPE html><p>Hello</p>");
  const [stored, html] = [server.store("a.png", PICTURE), server.store("a.html", page)];
  const replies = {
    "/moved": { status: 302, headers: { location: stored.url_private } },
    "/away": { status: 302, headers: { location: elsewhere.url } },
    "/round": { status: 302, headers: { location: "/round" } },
    "/login": { headers: { "content-type": "text/html; charset=utf-8" }, body: page },
  };
  server.fault = ({ url }) => replies[url.pathname];
  const files = Object.keys(replies).map((path) => ({ ...stored, url_private: server.url + path }));
  server.say(OWNER, "", { files: [...files, html, { id: stored.id, file_access: "check_file_info" }] });
  const [post] = (await reading(server).take("pull")).posts;
  const refusal = (error) => error.details.mayBeTheMessage && error.message;
  expect(await Promise.all(post.files.map((file) => file.fetch(signal).catch(refusal)))).toEqual([
    [PICTURE],
    expect.stringContaining("not one of its own hosts"),
    expect.stringContaining("over 5 times"),
    expect.stringContaining("a web page"),
    [page],
    [PICTURE],
  ]);
  expect([post.files.at(-1).name, elsewhere.requests]).toEqual(["a.png", []]);
});

test("a thread is answered in it, a barred file is named there, and an edit is answered", async () => {
  const server = await slack();
  const agent = `[ $CRYO_SESSION = 2 ] && cryo-agent reply Here --attach a.exe --attach b.png\ncryo-agent hibernate --idle`;
  const chamber = await (await connected(server, { agent, files: { "a.exe": "MZ", "b.png": PICTURE } })).start(1);
  server.fault = ({ body }) => body.includes("filename=a.exe") && { body: { ok: false, error: "internal_error" } };
  await untilSettled(server);
  const thread_ts = server.say(STRANGER, "Beds").ts;
  const asked = server.say(OWNER, "Which?", { thread_ts });
  await untilArchived(chamber, 1);
  const message = { ...asked, text: "Which bed?" };
  server.announce({ type: "message", subtype: "message_changed", ts: asked.ts, message, previous_message: asked });
  await until("the answer to the edit", () => server.posted().length === 4);
  expect(server.posted()).toMatchObject([
    { thread_ts, text: expect.stringContaining("Here") },
    { thread_ts, text: expect.stringMatching(/could not be posted.*a\.exe.*internal_error/s) },
    { thread_ts, files: [{ title: "b.png" }] },
    { thread_ts, text: expect.stringContaining("edit was not received") },
  ]);
  expect(received(chamber)).toEqual(["Which?"]);
});
