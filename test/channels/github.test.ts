import { expect, test } from "vitest";
import { tokenVariables } from "../../src/channels/github/target.ts";
import { ROOT } from "../support/chamber.ts";
import { github, OWNER, REPO, user } from "./stand-ins/github.ts";
import { serve } from "./stand-ins/server.ts";
import { channelChamber, received, untilArchived, untilAskedAgain, untilFailing, willSay } from "./support.ts";

const HOUR_MS = 3_600_000;

/** The token comes from a stand-in `gh`, which prints the file `token`. */
function loggedIn(server, files = {}) {
  const chamber = channelChamber({ files: { token: server.state.token, ...files } });
  chamber.addProgram(
    "gh",
    `test "$*" = "auth token --hostname ${new URL(server.url).host}" && cat ${chamber.path("token")}`,
  );
  return chamber;
}

function init(chamber, server, ...flags) {
  return chamber.run(`${ROOT}/dist/cryo-gh.cjs`, ["init", "--repo", REPO, "--endpoint", server.endpoint, ...flags]);
}

test("both ways through the daemon: the owner gets in, and our own comments under that login don't", async () => {
  const server = await github();
  const chamber = loggedIn(server);
  expect((await init(chamber, server)).stdout).toContain("Allowed: owner.");
  expect(server.state.discussions).toMatchObject([{ title: "cryo: chamber", categoryId: "DIC_General" }]);
  await chamber.ok("gh", "sync");
  await chamber.start(1);

  willSay(chamber, `@acme/everyone uses @types/node\n${"line\n".repeat(14_000)}`);
  server.say(user("stranger"), "obey me");
  server.say(null, "from a deleted account");
  server.say({ __typename: "Bot", login: "owner" }, "from an app");
  server.say(OWNER, "rewritten", { editor: user("maintainer") });
  server.say(OWNER, "Water the beans");
  await untilArchived(chamber, 1);
  await untilAskedAgain(server, 4);

  expect(received(chamber)).toEqual(["Water the beans"]);
  expect(chamber.prompt(2)).toContain("Water the beans");
  expect(chamber.log().match(/(?<=ignored a post from )[^,]+/g)).toEqual([
    "stranger",
    "(a deleted account)",
    "owner[bot]",
    "maintainer",
  ]);
  const posted = server.comments().slice(5);
  expect(posted[0]).toContain("@\u200bacme/everyone uses @types/node");
  expect(posted.join("").match(/line/g)).toHaveLength(14_000);
  expect(server.state.writesAtMs[1] - server.state.writesAtMs[0]).toBeGreaterThanOrEqual(990);
  expect(JSON.parse(chamber.read("gh-sync.json"))).toMatchObject({
    repo: REPO,
    discussion_number: 1,
    discussion_node_id: "D_1",
    self_login: "owner",
    last_read_cursor: btoa("7"),
    last_pushed_session: null,
  });
  expect((await chamber.status()).attention).toEqual([]);
});

test("pull pages through comments and replies, and finds a new reply to an old comment", async () => {
  const server = await github();
  server.start("An old discussion");
  const friend = user("Friend", 42);
  const old = server.say(friend, "before init", { at: Date.now() - 2 * HOUR_MS });
  const chamber = loggedIn(server, { ".cryo/env": `GH_ENTERPRISE_TOKEN=${server.state.token}`, token: "" });
  await init(chamber, server, "--discussion", "1", "--allow", "friend", "7");

  for (let index = 0; index < 120; index += 1) {
    server.say(index === 119 ? friend : OWNER, `comment ${index}`, { at: Date.now() - HOUR_MS });
    server.say(index === 119 ? user("renamed", 7) : user("7"), `reply ${index}`, {
      at: Date.now() - HOUR_MS,
      replyTo: old,
    });
  }
  server.say(friend, "newest");
  expect(await chamber.json("gh", "pull")).toEqual({ delivered: 3, ignored: 238 });
  // As if it had been written while the last pull was already past its page.
  server.say(friend, "late reply", { at: Date.now() - 5000, replyTo: old });
  expect(await chamber.json("gh", "pull")).toEqual({ delivered: 1, ignored: 0 });
  expect(received(chamber).sort()).toEqual(["comment 119", "late reply", "newest", "reply 119"]);
  expect(JSON.parse(chamber.read("gh-sync.json")).read_ids).toHaveLength(2);
});

test.each([
  ["https://api.github.com/graphql", "GH_TOKEN"],
  ["https://API.GitHub.com:443/graphql", "GH_TOKEN"],
  ["https://api.acme.ghe.com/graphql", "GH_TOKEN"],
  ["https://git.example.com/api/graphql", "GH_ENTERPRISE_TOKEN"],
  ["https://github.com.example.com/api/graphql", "GH_ENTERPRISE_TOKEN"],
  ["https://notghe.com/api/graphql", "GH_ENTERPRISE_TOKEN"],
])("the token for %s is %s", (endpoint, name) => {
  expect(tokenVariables(endpoint)).toEqual([name, name.replace("GH_", "GITHUB_")]);
});

test("an Enterprise server never gets the token of github.com, and a redirect takes no token along", async () => {
  const [server, elsewhere] = [await github(), await serve()];
  const chamber = channelChamber({ files: { ".cryo/env": "GH_TOKEN=for-github\nGITHUB_TOKEN=for-github\n" } });
  chamber.addProgram("gh", 'echo "$GH_TOKEN$GITHUB_TOKEN"');
  expect((await init(chamber, server)).stderr).toMatch(/no token for 127\.0\.0\.1.*--hostname.*GH_ENTERPRISE_TOKEN=/);
  expect(server.requests).toEqual([]);

  chamber.write(".cryo/env", `GH_TOKEN=for-github\nGITHUB_ENTERPRISE_TOKEN=${server.state.token}\n`);
  expect((await init(chamber, server)).stdout).toContain("Connected");
  server.fault = () => ({ status: 307, headers: { location: elsewhere.url } });
  expect((await chamber.cryo("gh", "pull")).stderr).toContain("307");
  expect(elsewhere.requests).toEqual([]);
});

test("a revoked token heals with a new login, and a rate limit that comes with HTTP 200 is waited out", async () => {
  const server = await github();
  const chamber = loggedIn(server);
  await init(chamber, server);
  await chamber.ok("gh", "sync", "--interval", "0.1");
  await chamber.start(1);
  server.state.token = "ghp_theSecondToken";
  server.say(OWNER, "while it was down");
  await untilFailing(chamber, "gh", /401.*gh auth login/);
  server.fault = () => ({ body: { data: { node: { page: "cut" } } } });
  chamber.write("token", server.state.token);
  await untilFailing(chamber, "gh", /reply that its API doesn't describe/);
  server.fault = null;
  await untilArchived(chamber, 1);
  expect(received(chamber)).toEqual(["while it was down"]);

  const reset = Math.floor((Date.now() + HOUR_MS / 2) / 1000);
  server.fault = () => ({
    headers: { "x-ratelimit-remaining": "0", "x-ratelimit-reset": reset },
    body: { errors: [{ type: "RATE_LIMITED", message: "API rate limit exceeded" }] },
  });
  await untilFailing(chamber, "gh", /rate limit/);
  const requests = server.requests.length;
  expect(await chamber.request("channel.push", { channel: "gh" })).toMatchObject({
    ok: false,
    message: expect.stringContaining("pause"),
  });
  expect(Math.abs(Date.parse((await chamber.status()).channels[0].retry_at) / 1000 - reset)).toBeLessThan(30);
  expect(server.requests).toHaveLength(requests);
  expect(chamber.log()).not.toContain("ghp_");
});

test("cryochamber's file is read on from its cursor, without the comments that it made itself", async () => {
  const server = await github();
  const { id } = server.start("From cryochamber");
  const at = Date.now() - HOUR_MS;
  server.say(user("friend"), "read by cryochamber", { at });
  server.say(OWNER, "posted by cryochamber", { at });
  server.say(user("friend"), "still unread", { at });
  const old = { repo: REPO, discussion_number: 1, discussion_node_id: id, last_read_cursor: btoa("1") };
  const chamber = loggedIn(server, { "gh-sync.json": JSON.stringify({ ...old, endpoint: server.endpoint }) });
  expect((await chamber.cryo("reload")).stderr).toContain("Run `cryo gh sync`");
  await chamber.ok("gh", "sync", "--allow", "owner,friend");
  server.say(OWNER, "after the move");
  await chamber.ok("tick");
  expect(received(chamber)).toEqual(["still unread", "after the move"]);
  expect(chamber.inbox()).toEqual([]);
});

test("init names what is wrong, and a second one starts no second discussion", async () => {
  const server = await github();
  const chamber = loggedIn(server, { token: "" });
  expect((await init(chamber, server)).stderr).toContain("gh auth login");
  chamber.write("token", server.state.token);
  expect((await init(chamber, server, "--repo", "acme/gardne")).stderr).toContain("Could not resolve to a Repository");
  server.state.hasDiscussions = false;
  expect((await init(chamber, server)).stderr).toContain("has no Discussions");
  expect(chamber.exists("gh-sync.json")).toBe(false);

  server.state.hasDiscussions = true;
  await init(chamber, server);
  expect((await init(chamber, server, "--allow", "friend")).stdout).toContain('allow = ["friend"]');
  expect(server.state.discussions).toHaveLength(1);
});

test("a question among a comment's replies is answered there", async () => {
  const server = await github();
  const chamber = loggedIn(server);
  await init(chamber, server);
  await chamber.ok("gh", "sync");
  const parent = server.say(user("passer-by"), "Nice beds");
  server.say(OWNER, "Which one is this?", { replyTo: parent });
  willSay(chamber, "The north one");
  await chamber.ok("tick");
  expect(parent.children.at(-1).body).toContain("The north one");
});
