import { hostname } from "node:os";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { REQUESTS } from "../../src/protocol/requests.ts";
import { isOwnHost } from "../../src/web/server/site.ts";
import { IDLE_AGENT, makeChamber, TestChamber } from "../support/chamber.ts";
import { until } from "../support/until.ts";
import { startWeb } from "./server.ts";

describe("with the daemon stopped", () => {
  let chamber = null;
  let web = null;
  beforeAll(async () => {
    chamber = new TestChamber();
    web = await startWeb(chamber, "--allow-host", "proxy.example");
  });
  afterAll(() => chamber.destroy());

  test("every route but the page's own files needs the token", async () => {
    for (const path of ["/", "/page.js", "/page.css", "/icon.svg"]) {
      const { status, body } = await web.get(path, {});
      expect([status, body.includes(web.token), body.includes(chamber.dir)], path).toEqual([200, false, false]);
    }
    const gets = [
      "/manifest.webmanifest",
      "/api/attachments/a",
      "/api/status",
      "/api/messages",
      "/api/events",
      "/nothing",
    ];
    const posts = [
      "/api/send",
      "/api/wake",
      ...Object.keys(REQUESTS)
        .filter((cmd) => REQUESTS[cmd].page)
        .map((cmd) => `/api/call/${cmd}`),
    ];
    for (const headers of [{}, { authorization: "Bearer wrong" }, { cookie: `other=${web.token}` }]) {
      for (const path of gets) expect((await web.get(path, headers)).status, path).toBe(401);
      for (const path of posts) expect((await web.post(path, { body: "x" }, headers)).status, path).toBe(401);
    }
    expect((await web.get("/?token=wrong", {})).body).toContain("Run `cryo web`");
    expect((await web.get(`/api/status?token=${web.token}`, {})).status).toBe(401);
    expect(chamber.inbox()).toEqual([]);
  });

  test("the link sets no cookie, and the page may load only itself", async () => {
    const { status, headers } = await web.get(`/?token=${web.token}`, {});
    expect(status).toBe(200);
    expect(headers["set-cookie"]).toBeUndefined();
    expect(headers["content-security-policy"]).toMatch(/default-src 'none'; script-src 'self'.*frame-ancestors 'none'/);
    expect(headers["cache-control"]).toBe("no-store");
  });

  test("a cookie that holds the token is taken back, and other cookies are left", async () => {
    const cookie = `cryo-a-1=${web.token}; theirs=1`;
    for (const path of ["/", "/api/status"])
      expect((await web.get(path, { cookie })).headers["set-cookie"]).toEqual(["cryo-a-1=; Max-Age=0; Path=/"]);
  });

  test("a pass reads its own path, and nothing else", async () => {
    for (const name of ["é 1.txt", "b.txt"]) chamber.write(`messages/attachments/${name}`, name);
    const address = (await web.get(`/api/attachments/${encodeURIComponent("é 1.txt")}`)).headers["content-location"];
    expect(address).not.toContain(web.token);
    expect(await web.get(address, {})).toMatchObject({ status: 200, body: "é 1.txt" });
    const { search, searchParams } = new URL(address, web.origin);
    for (const path of ["/api/attachments/b.txt", "/api/events", "/api/status", "/manifest.webmanifest"])
      expect((await web.get(path + search, {})).status, path).toBe(401);
    for (const path of [address, `/api/send${search}`]) expect((await web.post(path, {}, {})).status, path).toBe(401);
    expect((await web.get("/api/status", { authorization: `Bearer ${searchParams.get("pass")}` })).status).toBe(401);
  });

  test("a send or a plan that is repeated with its key is delivered once", async () => {
    const fresh = makeChamber();
    const server = await startWeb(fresh);
    const send = async (body, key) => (await server.post("/api/send", { body, key })).json.data.name;
    const first = await send("yes", "a");
    expect(await send("yes", "a")).toBe(first);
    expect(new Set([first, await send("yes", "b"), await send("no", "a"), await send("yes")]).size).toBe(4);
    for (const _ of [1, 2]) expect((await server.post("/api/call/plan", { goal: "Tidy", key: "a" })).status).toBe(200);
    expect(fresh.inbox()).toHaveLength(5);
  });

  test("activity counts every session in few marks, and hides no failure among good sessions", async () => {
    const record = (_, index) => {
      const at = new Date(Date.now() - (3000 - index) * 60_000).toISOString();
      const outcome = index === 1000 ? "timeout" : "ok";
      return `${JSON.stringify({ session: index + 1, loop: "main", started_at: at, ended_at: at, outcome })}\n`;
    };
    chamber.write(".cryo/history.jsonl", Array.from({ length: 3000 }, record).join(""));
    const marksOf = async (query) => (await web.post("/api/call/activity", query)).json.data;
    const marks = await marksOf({});
    expect(marks.length).toBeLessThanOrEqual(201);
    expect(marks.reduce((sum, { sessions }) => sum + sessions, 0)).toBe(3000);
    expect(marks.filter(({ outcome }) => outcome !== "ok")).toMatchObject([{ session: 1001 }]);
    expect(await marksOf({ failed: true })).toMatchObject([{ session: 1001, sessions: 1 }]);
    for (const query of [{ failed: true, since: "1d" }, { loop: "other" }]) expect(await marksOf(query)).toEqual([]);
  });

  test("a foreign Host or Origin is refused, even with the token", async () => {
    const statusWith = async (headers) =>
      (await web.post("/api/call/status", {}, { ...web.bearer, ...headers })).status;
    for (const host of ["other.example", `localhost.other.example:${web.port}`, "127.0.0.1.other.example"])
      expect(await statusWith({ host }), host).toBe(403);
    for (const origin of ["http://other.example", "null", `http://127.0.0.1:${web.port + 1}`])
      expect(await statusWith({ origin }), origin).toBe(403);
    expect(await statusWith({ origin: web.origin })).toBe(200);
    expect(await statusWith({ host: "localhost:8000", origin: "http://localhost:8000" })).toBe(200);
    expect(await statusWith({ host: "proxy.example", origin: "https://proxy.example" })).toBe(200);
  });

  test("bad requests get a clear refusal, and write nothing", async () => {
    for (const body of ["{", "[]", "null", "", { body: 7 }, { body: " " }])
      expect((await web.post("/api/send", body)).json).toMatchObject({ ok: false, code: "bad_request" });
    expect((await web.get("/api/messages?limit=many")).status).toBe(400);
    for (const cmd of ["job", "hibernate", "reload"]) expect((await web.post(`/api/call/${cmd}`, {})).status).toBe(404);
    expect((await web.post("/api/call/status", { cmd: "send", body: "x" })).json.data.running).toBe(false);
    expect((await web.post("/api/call/session.cancel")).status).toBe(503);
    expect(chamber.inbox()).toEqual([]);
  });

  test("a body over 1 MiB is refused, whether or not it says its length", async () => {
    const declared = { ...web.bearer, "content-length": 2 ** 20 + 1 };
    expect((await web.post("/api/send", "", declared)).status).toBe(413);
    const chunked = { ...web.bearer, "transfer-encoding": "chunked" };
    expect((await web.post("/api/send", "x".repeat(2 ** 20 + 1), chunked)).status).toBe(413);
  });
});

test("the routes and fields of cryochamber 0.1.2 work, through a start of the daemon", async () => {
  const chamber = makeChamber({ agent: `cryo-agent note noted\ncryo-agent reply "Hello back"\n${IDLE_AGENT}` });
  const web = await startWeb(chamber);
  const seen = await web.events();
  const sent = await web.post("/api/send", { body: "Hello", from: "pat", subject: "Greeting" });
  expect(sent.json).toMatchObject({ ok: true, message: expect.any(String) });
  await until("status with no daemon", () => seen("status").some(({ running, inbox }) => !running && inbox === 1));

  await chamber.start(1);
  await until("status from the daemon", () => seen("status").some(({ running }) => running));
  expect((await web.post("/api/wake", { message: "Up you get" })).json.ok).toBe(true);
  await until("the reply", () => seen("message").some(({ body }) => body === "Hello back"));
  await chamber.sessions(2);
  expect(seen("message")).toContainEqual(expect.objectContaining({ direction: "inbox", body: "Up you get" }));
  expect(seen("log").map(({ line }) => line)).toContainEqual(expect.stringContaining('note: "noted"'));

  expect((await web.get("/api/status")).json).toMatchObject({
    running: true,
    session: expect.any(Number),
    agent: "./agent.sh",
    next_wake: null,
    notes: expect.arrayContaining(["noted"]),
    log_tail: expect.stringContaining("--- CRYO SESSION 1"),
  });
  const [first, second, third] = (await web.get("/api/messages")).json;
  expect(first).toMatchObject({ direction: "inbox", from: "pat", subject: "Greeting", body: "Hello" });
  expect(Date.parse(first.timestamp)).toBeGreaterThan(0);
  expect((await web.get(`/api/messages?limit=1&before=${third.name}`)).json).toEqual([second]);
  expect((await web.post("/api/wake")).json.ok).toBe(true);
});

test("the machine's own name counts only when the server listens beyond loopback", () => {
  const name = `${hostname()}.local:3945`;
  expect(isOwnHost(name, "0.0.0.0", [])).toBe(true);
  expect(isOwnHost(name, "127.0.0.1", [])).toBe(false);
  expect(isOwnHost("other.example", "0.0.0.0", [])).toBe(false);
  expect(isOwnHost("[::1]:3945", "::1", [])).toBe(true);
});

test("a press that was meant for an ended session leaves the next one running", async () => {
  const chamber = makeChamber({ agent: 'touch "started-$CRYO_SESSION"; sleep 60' });
  await chamber.start(0);
  const web = await startWeb(chamber);
  await chamber.untilFile("started-1");
  const first = await web.post("/api/send", { body: "One", interrupt: true, seen: 1 });
  expect(first.json.message).toContain("Session 1 is interrupted");
  await chamber.untilFile("started-2");

  const over = "Session 1 is over, so nothing was ended. Session 2 is running now.";
  const { message, data } = (await web.post("/api/send", { body: "Two", interrupt: true, seen: 1 })).json;
  expect(message).toContain(over);
  expect(chamber.list("messages/inbox")).toContain(data.name);
  expect(await web.post("/api/call/session.cancel", { seen: 1 })).toMatchObject({
    status: 409,
    json: { message: over },
  });
  for (const cmd of ["abort", "interrupt"])
    expect(await chamber.request(cmd, { seen: 1, mail: data.name }).catch((error) => error)).toMatchObject({
      message: over,
    });
  expect(await chamber.status()).toMatchObject({ paused: false, current: { session: 2 } });
  expect((await web.post("/api/call/session.cancel", { seen: 2 })).json.message).toBe("Ending session 2.");
});

test("feedback that is sent again is mailed once", async () => {
  const chamber = makeChamber({ agent: `printf '# Tidy\\n\\n## Sweep\\n' | cryo-agent propose -\n${IDLE_AGENT}` });
  await chamber.start(1);
  await chamber.ok("stop");
  const web = await startWeb(chamber);
  for (const feedback of ["Shorter.\r\nPlease. ", "Shorter.\r\nPlease. ", "Please."])
    expect((await web.post("/api/call/proposal.revise", { proposal: "p1", feedback })).status).toBe(200);
  expect(chamber.inbox()).toHaveLength(2);
});
