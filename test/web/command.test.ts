import { readdirSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { listen } from "../../src/web/server/serve.ts";
import { CRYO, makeChamber } from "../support/chamber.ts";
import { until } from "../support/until.ts";
import { startWeb } from "./server.ts";

test("one server runs until --stop, and its token lasts until --new-token", async () => {
  const chamber = makeChamber();
  const web = await startWeb(chamber);
  expect(await chamber.ok("web")).toContain(`http://127.0.0.1:${web.port}/?token=${web.token}\n`);
  expect(await chamber.processes()).toEqual([web.pid]);
  expect((await chamber.cryo("web", "--foreground", "--port", "0")).stderr).toContain("running already");

  const homes = join(chamber.home, ".local/state/cryo/chambers");
  const folder = join(homes, readdirSync(homes)[0], "web");
  expect(readdirSync(folder)).toEqual(expect.arrayContaining(["token", "server.json"]));
  // The owner's record holds no secret, and is readable so that a refusal can name the owner.
  for (const name of readdirSync(folder).filter((file) => !file.startsWith("owner.")))
    expect(statSync(join(folder, name)).mode & 0o777, name).toBe(0o600);

  expect(await chamber.ok("web", "--stop")).toContain(`pid ${web.pid}`);
  expect(await chamber.processes()).toEqual([]);
  expect(await chamber.ok("web", "--stop")).toContain("No web server");
  expect((await startWeb(chamber)).token).toBe(web.token);

  const renewed = await startWeb(chamber, "--new-token");
  expect((await renewed.get("/api/status", web.bearer)).status).toBe(401);
  expect((await renewed.get("/api/status")).status).toBe(200);
});

test("a server comes back on its last port, unless that is taken or web_port has changed", async () => {
  const chamber = makeChamber({ settings: "web_port = 0" });
  const restart = async () => {
    await chamber.ok("web", "--stop");
    return (await chamber.json("web")).port;
  };
  const { port } = await startWeb(chamber);
  expect(await restart()).toBe(port);

  await chamber.ok("web", "--stop");
  const other = createServer();
  onTestFinished(() => void other.close());
  await listen(other, "127.0.0.1", port, 0);
  expect(await restart()).not.toBe(port);

  await new Promise((resolve) => other.close(resolve));
  chamber.write("cryo.toml", `agent = "./agent.sh"\nweb_port = ${port}`);
  expect(await restart()).toBe(port);
});

test("a server in the foreground prints its link, and ends with `cryo clean`", async () => {
  const chamber = makeChamber();
  const server = chamber.run(CRYO, ["web", "--foreground", "--port", "0"]);
  const link = await new Promise((resolve) => server.stdout.once("data", (text) => resolve(`${text}`.split("\n")[0])));
  expect((await fetch(link)).status).toBe(200);
  await chamber.ok("clean", "--force");
  await until("the server to end", async () => (await chamber.processes()).length === 0);
  expect((await server).exitCode).toBe(0);
});

test("two chambers share neither port nor token", async () => {
  const [first, other] = [await startWeb(makeChamber()), makeChamber()];
  const clash = await other.cryo("web", "--port", `${first.port}`);
  expect(clash).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(`Port ${first.port} is in use`) });

  const second = await startWeb(other);
  expect((await second.get("/api/status", first.bearer)).status).toBe(401);
});

test("with ports to spare, a taken one is passed over", async () => {
  const [first, second] = [createServer(), createServer()];
  onTestFinished(() => void [first.close(), second.close()]);
  const taken = await listen(first, "127.0.0.1", 0, 0);
  expect(await listen(second, "127.0.0.1", taken, 50)).toBeGreaterThan(taken);
});

test("wrong flags, and a run inside a session, start nothing", async () => {
  const chamber = makeChamber();
  for (const flag of ["--port=70000", "--host=", "--allow-host=https://proxy.example"])
    expect((await chamber.cryo("web", flag)).exitCode, flag).toBe(2);
  const inSession = await chamber.run(CRYO, ["web", "--port", "0"], { env: { CRYO_SESSION: "1" } });
  expect(inSession).toMatchObject({ exitCode: 1, stdout: "", stderr: expect.stringContaining("inside a session") });
  expect(await chamber.processes()).toEqual([]);
});

test("neither the daemon nor another command loads the server", async () => {
  const spy = `const { cache } = require;
    process.on("exit", () => require("fs").appendFileSync(process.env.TEST_ROOT + "/loaded", Object.keys(cache).join("\\n") + "\\n"));`;
  const chamber = makeChamber({ files: { "spy.cjs": spy } });
  chamber.env.NODE_OPTIONS = `--require ${chamber.path("spy.cjs")}`;
  const serverFiles = () =>
    chamber
      .read("../loaded")
      .split("\n")
      .filter((path) => path.includes("cryo~") && readFileSync(path, "utf8").includes("X-Accel-Buffering"));
  await chamber.start(1);
  await chamber.ok("status");
  await chamber.ok("stop");
  expect(serverFiles()).toEqual([]);
  await startWeb(chamber);
  await chamber.ok("web", "--stop");
  expect(serverFiles()).toHaveLength(1);
});
