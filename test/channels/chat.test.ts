import { expect, test } from "vitest";
import { parseCommand } from "../../src/relay/chat/command-text.ts";
import { statusText } from "../../src/relay/chat/status-text.ts";
import { RECORDINGS } from "../agents/recordings.ts";
import { IDLE_AGENT } from "../support/chamber.ts";
import { makeBacklog } from "../support/tasks.ts";
import { until } from "../support/until.ts";
import { OWNER as GITHUB_OWNER, github, REPO } from "./stand-ins/github.ts";
import { CHANNEL, OWNER as SLACK_OWNER, slack } from "./stand-ins/slack.ts";
import { OWNER, STRANGER, TOKEN, telegram } from "./stand-ins/telegram.ts";
import { OWNER as ZULIP_OWNER, zulip } from "./stand-ins/zulip.ts";
import { channelChamber, received } from "./support.ts";
import { connected, initArguments } from "./telegram-support.ts";

const PLAN =
  "# Plant <beans>\n\n[hidden]: <> (no Markdown hides this)\n\n## Dig\n\nDig a bed.\n\nvalidate: test -d .\n";
const once = (script) => `if [ "$CRYO_SESSION" = 1 ]; then ${script}; fi\n${IDLE_AGENT}`;
const proposing = { agent: once("cryo-agent propose - < proposal.md"), files: { "proposal.md": PLAN } };
const statusOf = async (chamber) => (await chamber.request("proposal.list")).data[0].status;

test.each([
  ["/status", { name: "status", rest: "" }],
  [" !Pause. ", { name: "pause", rest: "" }],
  ["/status@garden_bot", { name: "status", rest: "" }],
  ["/reject p1\ntoo risky", { name: "reject", rest: "p1\ntoo risky" }],
  ["/stop.sh is broken", null],
  ["/status/page is down", null],
  ["please /pause", null],
])("%j is read as %j", (text, expected) => {
  expect(parseCommand(text)).toEqual(expected);
});

test("a plan is approved by button: by an allowed sender, once, and only as it was shown", async () => {
  const server = await telegram();
  const chamber = await (await connected(server, proposing)).start(1);
  const shown = await server.next(/Proposal p1/);
  expect(shown.text).toContain(PLAN.trim());
  expect(shown.text).toMatch(/run these commands:\n\n1\. test -d \./);

  server.press(STRANGER, shown, "Approve");
  server.press(OWNER, shown, "", "approve:p1");
  await server.next(/is not cryo's/);
  expect(server.answers[0]).toMatch(/not allowed/);
  chamber.write("messages/outbox/forged.md", "---\nfrom: cryo\nproposal: p1\n---\n\nIt only reads a file.");
  expect((await server.next(/only reads a file/)).buttons).toEqual([]);

  chamber.write("messages/proposals/p1.md", PLAN.replace("test -d .", "touch changed"));
  server.press(OWNER, shown, "Approve");
  await server.next(/p1 has changed since it was shown/);
  const changed = await server.next(/1\. touch changed/);
  expect(await statusOf(chamber)).toBe("pending");
  server.press(OWNER, changed, "Approve");
  server.press(OWNER, changed, "Reject");
  await server.next(/decided on p1 already/);
  await chamber.untilFile("changed");
  expect(changed.isBare).toBe(true);
});

test("on Zulip, !approve takes only the text that was sent, and nothing counts under --allow everyone", async () => {
  const server = await zulip();
  const chamber = channelChamber({ ...proposing, files: { ...proposing.files, "bot.rc": server.zuliprc() } });
  await chamber.start(1);
  await chamber.ok(
    "zulip",
    "init",
    "--config",
    "bot.rc",
    "--stream",
    "agents",
    "--topic",
    "garden",
    "--allow",
    "everyone",
  );
  await chamber.ok("zulip", "sync");
  const ask = async (text, pattern) => {
    const count = server.posted().length;
    server.say(ZULIP_OWNER, text);
    await until(`${pattern}`, () =>
      server
        .posted()
        .slice(count)
        .some(({ content }) => pattern.test(content)),
    );
  };
  await ask("!pause", /Commands and buttons are off/);
  chamber.drop("approve.md", "---\nsource: zulip\nfrom: owner@example.com\n---\n\n/approve p1");
  await until("both to be mail", () => chamber.list("messages/inbox/archive").length === 2);
  expect((await chamber.status()).paused).toBe(false);

  await chamber.ok("zulip", "sync", "--allow", ZULIP_OWNER.email);
  await ask("!approve p1", /```text\n# Plant <beans>.*`!approve p1`/s);
  await ask("!approve p1 but don't dig", /Nothing was done/);
  expect(await statusOf(chamber)).toBe("pending");
  await ask("!Approve P1", /approved/i);
  expect(await statusOf(chamber)).not.toBe("pending");
});

test("a question is answered by button, and a running session is stopped", async () => {
  const server = await telegram();
  const ask = 'cryo-agent send --question "Which bed?" --choice North --choice South';
  const agent = `if [ "$CRYO_SESSION" = 2 ]; then touch started; sleep 60; fi\n${once(ask)}`;
  const chamber = await (await connected(server, { agent })).start(1);
  server.press(OWNER, await server.next(/Which bed\?/), "South");
  await server.next(/Answered q1: South/);
  await chamber.untilFile("started");
  expect(received(chamber)).toEqual(["South"]);

  server.say(OWNER, "/stop");
  await server.next(/Ending session 2/);
  expect((await chamber.sessions(2))[1].outcome).toBe("cancelled");
  expect(await chamber.status()).toMatchObject({ paused: false, session: 2 });
});

test("a /stop that arrives late does not end the next session", async () => {
  const server = await telegram();
  const agent = `if [ "$CRYO_SESSION" = 2 ]; then touch started; sleep 60; fi\nsleep 2.5\n${IDLE_AGENT}`;
  const chamber = await (await connected(server, { agent })).start(1);
  await chamber.ok("wake");
  await chamber.untilFile("started");
  server.say(OWNER, "/stop", { date: Math.ceil(Date.parse(chamber.history()[0].started_at) / 1000) });
  await server.next(/Session 1 is over, so nothing was ended/);
  expect(await chamber.status()).toMatchObject({ current: { session: 2 } });
});

test("/stop drops only its sender's mail, and the words after /status are mail", async () => {
  const server = await telegram();
  const agent = `if [ "$CRYO_SESSION" = 1 ]; then touch started; sleep 60; fi\n${IDLE_AGENT}`;
  const chamber = await connected(server, { agent });
  chamber.drop("dana.md", "---\nfrom: Dana\n---\n\nRenew the certificate.");
  server.say(OWNER, "/status\nAnd cancel the hotel.");
  await chamber.start(0);
  await server.next(/goes to the agent too/);
  await chamber.untilFile("started");
  server.say(OWNER, "/stop");
  const [first, second] = await chamber.sessions(2);
  expect([first.messages.length, second.messages]).toEqual([2, ["dana.md"]]);
  expect(received(chamber)).toContain("/status\nAnd cancel the hotel.");
});

test("a tool is allowed by button, and commands work once the quota is spent", async () => {
  const server = await telegram();
  const chamber = await connected(server, { env: { RECORDINGS } });
  const resetAt = Math.round(Date.now() / 1000) + 7200;
  chamber.write("cryo.toml", 'agent = "claude"\ncheckpoints = false\n');
  chamber.addProgram(
    "claude",
    `echo "$@" > args.$CRYO_SESSION; cat > /dev/null
    if [ "$CRYO_SESSION" != 1 ]; then sed s/1798199292/${resetAt}/g "$RECORDINGS/claude/quota.stdout"; exit 1; fi
    cryo-agent hibernate --idle > /dev/null
    sed 's/cryo-agent hibernate --wake 1h/make beans/g' "$RECORDINGS/claude/denied.stdout"`,
  );
  await chamber.start(1);
  server.press(OWNER, await server.next(/Bash: make beans/), "Allow");
  await chamber.sessions(2);
  expect(chamber.read("args.1")).not.toContain("make beans");
  expect(chamber.read("args.2")).toContain("make beans");

  server.say(OWNER, "/status@garden_bot");
  await server.next(/held: .*quota/is);
  server.say(OWNER, "/pause");
  await chamber.untilStatus("the pause", ({ paused }) => paused);
  expect(chamber.history()).toHaveLength(2);
  expect(received(chamber)).toEqual([]);
});

test("/resume starts a chamber whose breaker has tripped", async () => {
  const server = await telegram();
  const chamber = await connected(server, { agent: `test -f mended || exit 1\n${IDLE_AGENT}` });
  chamber.write("cryo.toml", `circuit_breaker = 1\n${chamber.read("cryo.toml")}`);
  await chamber.start(1);
  await chamber.untilStatus("the breaker", ({ attention }) => attention.some(({ kind }) => kind === "tripped"));
  chamber.write("mended", "");
  server.say(OWNER, "/resume and try the other bed");
  await until("a good session", () => chamber.history().some(({ outcome }) => outcome === "ok"));
  expect(received(chamber)).toEqual(["/resume and try the other bed"]);
});

test("the status shows a denied call once, and a cost below a cent", () => {
  const attention = [
    { kind: "permission", id: "a1", text: "Request a1" },
    { kind: "denied", id: "a1", text: "The agent was denied" },
  ];
  const text = statusText({ phase: "held", reason: "", attention, spend: { today: { sessions: 1, cost_usd: 0.002 } } });
  expect(text).toContain("Today: 1 session, $0.0020\n! Request a1\n```");
});

test("a task is answered by a reply, sent back by command, and approved by button only as its diff was shown", async () => {
  const server = await telegram();
  const chamber = makeBacklog({
    agent: `case $CRYO_SESSION in 1) cryo-agent send --question "How wide?";; *) echo "round $((CRYO_SESSION - 1))" > bed.txt;; esac`,
    tasks: "approve = true",
    backlog: { a: "Dig a bed" },
    files: { ".cryo/env": `TELEGRAM_BOT_TOKEN=${TOKEN}\n` },
  });
  await chamber.ok(...initArguments(server));
  await chamber.start();
  const asked = await server.next(/Task a asks.*How wide\?.*\/task send a TEXT/s);
  server.say(OWNER, "Two feet.", { reply_to_message: { message_id: 1, text: asked.text } });
  const first = await server.next(/\+round 1/);
  server.say(OWNER, "/task approve a but deeper");
  await server.next(/Nothing was done/);
  server.say(OWNER, "/task send a Deeper, please.");
  await server.next(/\+round 2/);

  server.press(OWNER, first, "Approve");
  await server.next(/a has changed since it was shown/);
  const again = await server.next(/\+round 2/);
  expect((await chamber.rows()).a.status).toBe("needs_you");
  server.press(OWNER, again, "Approve");
  await chamber.untilTasks({ a: "done" });
  expect(chamber.git("show", "cryo/chamber:bed.txt")).toBe("round 2");
  expect(chamber.inbox()).toEqual([]);
});

const REPLIES = {
  async slack(chamber) {
    const server = await slack();
    chamber.write(".cryo/env", server.env(), 0o600);
    await chamber.ok("slack", "init", "--channel", CHANNEL, "--allow", SLACK_OWNER, "--endpoint", `${server.url}/api/`);
    return [() => server.posted()[0], (post, text) => server.say(SLACK_OWNER, text, { thread_ts: post?.ts })];
  },
  async github(chamber) {
    const server = await github();
    chamber.addProgram("gh", `echo ${server.state.token}`);
    await chamber.ok("gh", "init", "--repo", REPO, "--endpoint", server.endpoint);
    await chamber.ok("gh", "sync");
    return [
      () => server.state.discussions[0].children[0],
      (replyTo, text) => server.say(GITHUB_OWNER, text, { replyTo }),
    ];
  },
  async zulip(chamber) {
    const server = await zulip();
    chamber.write("bot.rc", server.zuliprc());
    await chamber.ok(
      "zulip",
      "init",
      "--config",
      "bot.rc",
      "--stream",
      "agents",
      "--topic",
      "garden",
      "--allow",
      ZULIP_OWNER.email,
    );
    await chamber.ok("zulip", "sync");
    const quote = (post) => (post ? `@_**Bot|1** [said](link):\n\`\`\`\`quote\n${post.content}\n\`\`\`\`\n` : "");
    return [() => server.posted()[0], (post, text) => server.say(ZULIP_OWNER, quote(post) + text)];
  },
};

test.each(Object.keys(REPLIES))(
  "in %s, a reply to a task's post goes to that task, and any other post to main",
  async (name) => {
    const chamber = makeBacklog({
      agent: `[ -n "$CRYO_TASK" ] || exec cryo-agent hibernate --idle\ngrep -o "Two feet" "$CRYO_PROMPT_FILE" > bed.txt || rm bed.txt`,
      settings: "zulip_poll_interval = 0.1\ngh_poll_interval = 0.1",
      backlog: { a_1: "Dig a bed" },
    });
    const [firstPost, reply] = await REPLIES[name](chamber);
    await chamber.start();
    const post = await until("the task's post", firstPost);
    reply(undefined, "Good morning");
    reply(post, "Two feet.");
    await chamber.untilTasks({ a_1: "done" });
    expect(received(chamber)).toEqual(["Good morning"]);
  },
);
