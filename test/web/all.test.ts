import { expect, test } from "vitest";
import { makeChamber } from "../support/chamber.ts";
import { addChamber, outside } from "../support/chambers.ts";
import { makeServedChamber } from "../support/service-manager.ts";
import { until } from "../support/until.ts";
import { startWeb } from "./server.ts";

test("one server lists, reaches, stops and starts the known chambers, under a token of its own", async () => {
  const first = makeChamber({ files: { "../home/.config/cryo/config.toml": "[limits]\ncost_per_day = 5" } });
  const second = addChamber(first, "second", { agent: "cryo-agent usage --cost 0.5; cryo-agent hibernate --idle" });
  await Promise.all([first.start(1), second.start(1)]);
  const [all, single] = [await startWeb(first, "--all"), await startWeb(first)];
  expect((await outside(first, ["web", "--all"])).stdout).toContain(all.url);
  expect((await outside(first, ["web", "--all"], { CRYO_SESSION: "3" })).stderr).toContain("refused inside a session");

  const { json: list } = await all.get("/api/chambers");
  expect(list).toMatchObject([{ name: "chamber" }, { name: "second", cost_today: 0.5 }]);
  expect((await all.get("/api/budget")).json).toMatchObject({ cost_today: 0.5, cost_per_day: 5 });
  const api = `/api/chambers/${list[1].id}`;
  expect((await all.get(`${api}/status`)).json.dir).toBe(second.dir);
  const { json: upload } = await all.post(`${api}/attachments?name=big.txt`, "x".repeat(2_000_000));
  const file = await all.get(`${api}/${upload.data.path.replace("messages/", "")}`);
  expect([file.body.length, file.headers["content-security-policy"]]).toEqual([2e6, expect.stringMatching(/^sandbox/)]);

  const refusals = await Promise.all([
    all.get("/api/chambers", single.bearer),
    single.get("/api/status", all.bearer),
    all.post(`${api}/stop`, {}, { ...all.bearer, origin: "http://localhost:1" }),
    all.get("/api/chambers", { ...all.bearer, host: "example.org" }),
    all.get(`/api/chambers/${encodeURIComponent(second.dir)}/status`),
    all.post(`${api}/call/reload`, {}),
    single.get("/api/chambers"),
  ]);
  expect(refusals.map(({ status }) => status)).toEqual([401, 401, 403, 403, 404, 404, 404]);

  expect((await all.post(`${api}/stop`)).json.message).toContain("second is stopped");
  expect((await second.status()).running).toBe(false);
  second.write("cryo.toml", 'agent = "./agent.sh --edited"');
  expect((await all.post(`${api}/start`)).json.message).toContain("started");
  expect(await second.status()).toMatchObject({ running: true, agent: "./agent.sh" });

  expect(await first.json("web", "--all", "--stop")).toEqual({ stopped: all.pid });
  expect((await single.get("/api/status")).status).toBe(200);
});

test("the manifest needs the token, and its start address signs a home screen in", async () => {
  const web = await startWeb(makeChamber());
  expect((await web.get("/manifest.webmanifest", {})).status).toBe(401);
  const { start_url, icons } = (await web.get("/manifest.webmanifest")).json;
  expect([start_url, (await web.get(start_url, {})).status]).toEqual([`/?token=${web.token}`, 200]);
  expect(icons).toHaveLength(2);
  for (const { src } of icons) expect((await web.get(src, {})).body.slice(1, 4)).toBe("PNG");
});

test.each([
  ["systemd", ["--all"]],
  ["launchd", []],
])("a %s service %j comes back with the same link, until it is stopped", async (kind, flags) => {
  const { chamber, manager } = makeServedChamber(kind);
  const web = await startWeb(chamber, "--service", ...flags);
  expect(manager.files()).toEqual([web.service]);
  expect(chamber.read(web.service) + manager.output()).not.toContain(web.token);
  expect((await chamber.json("web", ...flags)).pid).toBe(web.pid);

  process.kill(web.pid, "SIGTERM");
  await until("every process to end", async () => (await chamber.processes()).length === 0);
  const booted = manager.boot();
  await until("the page", async () => (await web.get("/").catch(() => null))?.status === 200);

  expect(await chamber.ok("web", "--stop", ...flags)).toContain("Its service is removed");
  await booted;
  expect(manager.files()).toEqual([]);
  await until("every process to end", async () => (await chamber.processes()).length === 0);
});

test("a service stays one with a new token, and none is left by a failed start or by clean", async () => {
  const { chamber, manager } = makeServedChamber("systemd");
  const web = await startWeb(chamber, "--service");
  const renewed = await chamber.json("web", "--new-token");
  expect(renewed).toMatchObject({ port: web.port, service: web.service });
  expect((await web.get("/api/status")).status).toBe(401);
  await chamber.ok("clean", "--force");
  expect(manager.files()).toEqual([]);

  manager.set("refuse");
  expect((await chamber.cryo("web", "--service")).stderr).toContain("Access denied");
  expect(manager.files()).toEqual([]);
  manager.set("unreachable");
  expect((await chamber.cryo("web", "--service")).stderr).toContain("Neither systemd nor launchd");
});

test("the list lets an idle daemon exit, and doesn't wake it", async () => {
  const { chamber } = makeServedChamber("launchd", { settings: 'idle_exit = "1s"' });
  const web = await startWeb(chamber, "--all");
  await chamber.start(1);
  const listed = async () => (await web.get("/api/chambers")).json[0];
  await until("sleep", async () => (await listed()).status?.resident === false);
  await until("the server alone", async () => (await listed()) && (await chamber.processes()).length === 1);
  expect((await web.post(`/api/chambers/${(await listed()).id}/start`)).json.message).toContain("already running");
  expect((await listed()).status).toMatchObject({ running: true, resident: false });
  expect(await chamber.processes()).toEqual([web.pid]);
});
