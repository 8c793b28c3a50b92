import { cpSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { CryoError, connect } from "../../dist/client.js";
import { makeChamber, ROOT } from "../support/chamber.ts";

const CONSUMER = `
import { type ChamberEvent, connect, CryoError, type Status, type TaskInfo } from "cryo-supervisor";

const client = connect(".");
const status: Status = (await client.call("status")).data;
const tasks: TaskInfo[] = (await client.call("task.list").catch(() => ({ data: [] }))).data;
await client.subscribe((event: ChamberEvent) => event.event === "session.ended" && event.outcome);
client.close();
// @ts-expect-error: a body is text
await client.call("send", { body: 5 }).catch((error) => console.log(status.phase, error instanceof CryoError && error.code));
// @ts-expect-error: there is no such request
await client.call("sned").catch(() => null);
`;

test("calls time out on a frozen daemon, and one client outlasts a restart", async () => {
  const chamber = makeChamber({ name: "a-path-longer-than-a-socket-address".repeat(3) });
  const client = connect(chamber.dir);
  await expect(client.call("ping")).rejects.toMatchObject({ code: "no_daemon" });
  await chamber.start(1);
  const { pid } = (await client.call("ping")).data;

  process.kill(pid, "SIGSTOP");
  const impatient = connect(chamber.dir, { timeoutMs: 50 });
  await expect(impatient.call("status")).rejects.toMatchObject({ code: "timeout" });
  await expect(impatient.subscribe(() => null)).rejects.toMatchObject({ code: "timeout" });
  process.kill(pid, "SIGCONT");

  await chamber.ok("restart");
  expect((await client.call("ping")).data.pid).not.toBe(pid);
  await expect(client.call("loop.run", { name: "none" })).rejects.toBeInstanceOf(CryoError);
});

test("a project under NodeNext type-checks against the declarations alone, and runs", async () => {
  const compilerOptions = { module: "NodeNext", target: "ES2022", strict: true, skipLibCheck: false, types: [] };
  const files = { "main.mts": CONSUMER, "tsconfig.json": JSON.stringify({ compilerOptions, files: ["main.mts"] }) };
  const chamber = await makeChamber({ files }).start(1);
  const installed = chamber.path("node_modules/cryo-supervisor");
  mkdirSync(installed, { recursive: true });
  for (const name of ["package.json", "dist/client.js", "dist/types"])
    cpSync(join(ROOT, name), join(installed, name), { recursive: true });

  const checked = await execa(join(ROOT, "node_modules/.bin/tsc"), { cwd: chamber.dir, reject: false });
  expect(checked).toMatchObject({ stdout: "", exitCode: 0 });
  expect(await chamber.run("main.mjs", [])).toMatchObject({ stdout: "hibernating bad_request", exitCode: 0 });
});
