import * as fs from "node:fs";
import { createServer } from "node:http";
import { delimiter, join } from "node:path";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { skipOutsideCi } from "../support/skip.ts";
import { makeBacklog } from "../support/tasks.ts";
import { until } from "../support/until.ts";

const GH = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, "gh"))
  .find(fs.existsSync);
const PERMISSIONS = { owner: "admin", colleague: "write", reader: "read" };
const branchOf = (id) => `cryo/chamber-tasks/${id}`;

/** The real `gh` speaks plain HTTP to github.localhost, and reaches the stand-in as its proxy. */
async function withGitHub(context, options) {
  skipOutsideCi(context, !GH && "gh is not installed.");
  const chamber = makeBacklog({ ...options, tasks: 'land = "pr"\nmax_iterations = 9' });
  const hub = { pulls: [], lists: {}, onOpen: async () => {}, isDown: false };
  const answer = async (request, { pathname, searchParams }) => {
    const path = pathname.replace("/repos/acme/app", "");
    if (hub.isDown) return [401, { message: "Bad credentials" }];
    if (path === "") return [200, { owner: { login: "acme" } }];
    if (path === "/pulls" && request.method === "POST") {
      const { base, ...fields } = await json(request);
      const number = hub.pulls.length + 1;
      const html_url = `http://github.localhost/acme/app/pull/${number}`;
      hub.pulls.push({ ...fields, number, html_url, state: "open", merged_at: null, base: { ref: base } });
      await hub.onOpen();
      return [201, hub.pulls[number - 1]];
    }
    if (path === "/pulls") return [200, hub.pulls.filter(({ head }) => `acme:${head}` === searchParams.get("head"))];
    const pull = hub.pulls[/^\/pulls\/(\d+)$/.exec(path)?.[1] - 1];
    if (pull) return [200, Object.assign(pull, request.method === "PATCH" && (await json(request)))];
    const permission = PERMISSIONS[/^\/collaborators\/(.+)\/permission$/.exec(path)?.[1]];
    if (permission) return [200, { permission }];
    if (path === "/actions/jobs/7/logs")
      return [200, "2026-01-01T00:00:00.0Z lint is unhappy\n2026-01-01T00:00:01.0Z ##[error]Exit 1\nCleaning up"];
    const list = hub.lists[path] ?? [];
    if (path.endsWith("/check-runs")) return [200, { check_runs: list }];
    if (path.endsWith("/status")) return [200, { statuses: list }];
    if (!/\/(comments|reviews)$/.test(path)) return [404, { message: "Not Found" }];
    const page = Number(searchParams.get("page") ?? 1);
    const next = `<http://api.github.localhost${pathname}?page=${page + 1}>; rel="next"`;
    return [200, list.slice(2 * page - 2, 2 * page), list.length > 2 * page ? { link: next } : {}];
  };
  const server = createServer(async (request, response) => {
    const [status, body, headers] = await answer(request, new URL(request.url));
    const isText = typeof body === "string";
    response.writeHead(status, { "content-type": isText ? "text/plain" : "application/json", ...headers });
    response.end(isText ? body : JSON.stringify(body));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  const proxy = `http://127.0.0.1:${server.address().port}`;
  const variables = `HTTP_PROXY=${proxy} HTTPS_PROXY=${proxy} GH_TOKEN=dummy GH_NO_UPDATE_NOTIFIER=1 DO_NOT_TRACK=1`;
  chamber.addProgram("gh", `${variables} exec "${GH}" "$@"`);

  const [origin, address] = [join(chamber.root, "origin.git"), "http://github.localhost/acme/app.git"];
  chamber.git("clone", "--quiet", "--bare", ".", origin);
  chamber.git("remote", "add", "origin", address);
  chamber.git("config", `url.${origin}.insteadOf`, address);
  const stored = (id) => chamber.timer().backlog.tasks.find((task) => task.id === id);
  const untilOpen = (id, sessions) =>
    until(`the pull request of ${id} is open after ${sessions} sessions`, async () => {
      const row = (await chamber.rows())[id];
      return row.sessions === sessions && row.note?.includes("pull request is open");
    });
  /** A retry stands in for the minute until the next look. */
  const look = async (id) => {
    await chamber.request("task.retry", { task: id });
  };
  return { chamber, hub, stored, untilOpen, look, onOrigin: (...args) => chamber.git("-C", origin, ...args) };
}

test("a pull request is opened once, takes comments, checks, a person's push and a conflict, and is merged", async (context) => {
  const { chamber, hub, untilOpen, look, onOrigin } = await withGitHub(context, {
    agent: `echo "round $CRYO_SESSION" > shared.txt; ls > "$CRYO_DIR/saw"
[ "$CRYO_SESSION" != 2 ] || git commit -qa --amend -m Mine`,
    backlog: { a: "# Say @it\n" },
  });
  const branch = branchOf("a");
  const killed = new Promise((resolve) => {
    hub.onOpen = async () => resolve(process.kill(chamber.timer().pid, "SIGKILL"));
  });
  const main = onOrigin("rev-parse", "main");
  await chamber.start();
  await killed;
  await chamber.start();
  await untilOpen("a", 1);
  expect(hub.pulls).toMatchObject([{ title: "Say @it", head: branch, base: { ref: "main" } }]);
  expect(onOrigin("log", "--format=%B", `main..${branch}`).trim()).toBe("Say @it\n\nCryo-Task: a");
  expect(onOrigin("rev-parse", "main")).toBe(main);

  const by = (id, login, body, more = {}) => ({ id, user: login && { login }, body, ...more });
  hub.lists["/issues/1/comments"] = [
    by(1, "reader", "UNHEARD", { author_association: "MEMBER" }),
    by(2, "some[bot]", "UNHEARD"),
    by(3, null, "UNHEARD"),
    by(4, "owner", "Say it louder."),
  ];
  hub.lists["/pulls/1/reviews"] = [
    by(1, "colleague", "Not yet.", { state: "CHANGES_REQUESTED" }),
    by(2, "owner", "UNHEARD", { state: "PENDING" }),
    by(3, "owner", "UNHEARD", { state: "APPROVED" }),
  ];
  hub.lists["/pulls/1/comments"] = [
    by(1, "colleague", "This word.", { path: "shared.txt", line: 1, pull_request_review_id: 1 }),
    by(2, "owner", "UNHEARD", { path: "shared.txt", line: 1, pull_request_review_id: 2 }),
  ];
  await look("a");
  await untilOpen("a", 2);
  for (const text of ["Say it louder.", "Not yet.", "colleague wrote on shared.txt, line 1:\nThis word."])
    expect(chamber.prompt(2)).toContain(text);
  expect(onOrigin("show", `${branch}:shared.txt`)).toBe("round 2");

  chamber.git("switch", "--quiet", "--detach", `origin/${branch}`);
  chamber.commit({ "theirs.txt": "by a person\n" });
  chamber.git("push", "--quiet", "origin", `HEAD:${branch}`);
  const theirs = chamber.git("rev-parse", "HEAD");
  const run = {
    output: { title: null, summary: null },
    html_url: "http://github.localhost/acme/app/actions/runs/3/job/7",
  };
  hub.lists[`/commits/${theirs}/check-runs`] = [
    { ...run, name: "lint", conclusion: "failure" },
    { ...run, name: "UNHEARD", conclusion: null },
  ];
  hub.lists[`/commits/${theirs}/status`] = [{ context: "build", state: "error", description: "No compiler" }];
  await look("a");
  await untilOpen("a", 3);
  expect(chamber.prompt(3)).toMatch(
    /"lint" failed.\n.*job\/7\nlint is unhappy\n##\[error\]Exit 1\n\n.*"build" failed.\nNo compiler/,
  );
  expect(chamber.read("saw")).toContain("theirs.txt");

  chamber.git("switch", "--quiet", "main");
  chamber.commit({ "shared.txt": "moved on\n" });
  chamber.git("push", "--quiet", "origin", "main");
  await look("a");
  await untilOpen("a", 4);
  expect(chamber.prompt(4)).toContain("CONFLICT");
  expect(onOrigin("rev-list", "main", theirs, `^${branch}`)).toBe("");
  expect(onOrigin("show", `${branch}:shared.txt`, `${branch}:theirs.txt`)).toBe("round 4\nby a person");

  const merged = onOrigin("rev-parse", branch);
  onOrigin("update-ref", "refs/heads/main", merged);
  Object.assign(hub.pulls[0], { state: "closed", merged_at: "2026-01-01T00:00:00Z", merge_commit_sha: merged });
  await look("a");
  expect((await chamber.untilTasks({ a: "done" })).a).toMatchObject({ commit: merged, sessions: 4 });
  expect(chamber.landed(merged)).toEqual(["a"]);
  expect(hub.pulls).toHaveLength(1);
  expect([1, 2, 3, 4].map((session) => chamber.prompt(session)).join()).not.toContain("UNHEARD");
});

test("with no login it waits; a close drops a task, a drop closes its pull request, and late work is kept", async (context) => {
  const { chamber, hub, stored, untilOpen, look, onOrigin } = await withGitHub(context, {
    agent: 'echo "$CRYO_SESSION" >> "$CRYO_TASK.txt"',
    backlog: { a: "Add a", b: "Add b" },
  });
  hub.isDown = true;
  await chamber.start();
  await until("both wait", () => chamber.timer().runs.filter(({ stage }) => stage === "land").length === 2);
  await until("the alert", () => chamber.outbox().join().includes("gh auth status"));
  expect(onOrigin("log", "--all", "--format=%s")).toBe("First");
  hub.isDown = false;
  for (const id of ["a", "b"]) await look(id);
  for (const id of ["a", "b"]) await untilOpen(id, 1);

  hub.pulls.find(({ head }) => head === branchOf("a")).state = "closed";
  await look("a");
  await chamber.request("task.drop", { task: "b" });
  await until("both are put away", () => !stored("a") && !stored("b"));
  await chamber.untilTasks({ a: "dropped", b: "dropped" });
  expect(hub.pulls.map(({ state }) => state)).toEqual(["closed", "closed"]);

  await look("a");
  await untilOpen("a", 2);
  expect(hub.pulls[2]).toMatchObject({ head: branchOf("a"), state: "open" });
  Object.assign(hub.pulls[2], { state: "closed", merged_at: "2026-01-01T00:00:00Z" });
  await chamber.request("task.send", { task: "a", text: "One more line." });
  await chamber.untilTasks({ a: "done" });
  expect(chamber.git("show", `${branchOf("a")}-unmerged:a.txt`).split("\n")).toHaveLength(3);
  await until("the alert", () => chamber.outbox().join().includes("merged before its latest round"));

  await look("b");
  await untilOpen("b", 2);
  Object.assign(hub.pulls[3], { state: "closed", merged_at: "2026-01-01T00:00:00Z" });
  await chamber.request("task.drop", { task: "b" });
  await chamber.untilTasks({ b: "done" });
});
