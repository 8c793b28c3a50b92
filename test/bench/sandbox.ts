import { realpathSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { findProgram } from "../../src/system/programs.ts";
import { againstFloor, median, NO_LIMITS, versus, wallMs, withChamber } from "./measure.ts";

const RUNS = 15;
const TEST = `import assert from "node:assert";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import test from "node:test";

test("serves what it has stored", async () => {
  const folder = mkdtempSync(tmpdir() + "/store-");
  const server = createServer(({ url }, response) => response.end(readFileSync(folder + url))).listen(0);
  await once(server, "listening");
  for (let index = 0; index < 50; index += 1) {
    writeFileSync(folder + "/" + index, "text");
    assert.equal(await (await fetch("http://localhost:" + server.address().port + "/" + index)).text(), "text");
  }
  server.close();
  rmSync(folder, { recursive: true });
});`;

/** Two chambers that differ in `permissions` alone. With a key and a registry, the proxy needs its certificates, as for a known agent. */
function withPair(script, files, use) {
  const withOne = (permissions, next) => {
    const settings = `permissions = "${permissions}"\nread_hosts = ["registry.example"]${NO_LIMITS}`;
    const options = { settings, files: { ...files, ".cryo/env": "ANTHROPIC_API_KEY=sk-dummy-0123456789\n" } };
    return withChamber(options, async (chamber) => {
      for (const name of ["bwrap", "socat", "rg", "npm"])
        symlinkSync(realpathSync(findProgram(name, process.env.PATH, "/") ?? name), join(chamber.bin, name));
      chamber.hasSandbox = true;
      chamber.write("agent.sh", `#!/bin/sh\ndate +%s%N > started\n${script}\ncryo-agent hibernate --idle\n`);
      return next(await chamber.start(1));
    });
  };
  return withOne("sandbox", (inside) => withOne("workspace", (outside) => use(inside, outside)));
}

async function runSession(chamber) {
  const count = chamber.history().length;
  const sentAt = wallMs();
  await chamber.request("send", { body: "Go on." });
  while (chamber.history().length === count) await delay(200);
  if (chamber.history().at(-1).outcome !== "ok") throw new Error(`The session failed:\n${chamber.log()}`);
  const [startedAt, endedAt] = ["started", "ended"].map((name) => Number(chamber.read(name)) / 1e6);
  return { startMs: startedAt - sentAt, workMs: endedAt - startedAt };
}

export function sandboxStart() {
  return withPair("", {}, async (inside, outside) => {
    const added = async () => (await runSession(inside)).startMs - (await runSession(outside)).startMs;
    const timed = await againstFloor(inside, RUNS, added);
    const left = (await inside.processes()).length - (await outside.processes()).length;
    return [
      {
        figure: "The sandbox adds to a session's start",
        result: versus(timed),
        target: "20 × floor",
        met: timed.ratio <= 20,
      },
      { figure: "  processes, to an idle daemon", result: String(left), target: "0", met: left === 0 },
    ];
  });
}

export function sandboxWork() {
  const files = {
    "package.json": '{ "scripts": { "test": "node --test" } }',
    ...Object.fromEntries([1, 2, 3, 4].map((number) => [`test/${number}.test.mjs`, TEST])),
  };
  const script = "npm test --no-update-notifier || exit\ndate +%s%N > ended";
  return withPair(script, files, async (inside, outside) => {
    const pairs = [];
    for (let run = 0; run < RUNS; run += 1) pairs.push([await runSession(inside), await runSession(outside)]);
    const [insideMs, outsideMs] = [0, 1].map((side) => median(pairs.map((pair) => pair[side].workMs)));
    const ratio = median(pairs.map(([a, b]) => a.workMs / b.workMs));
    const result = `${insideMs.toFixed(0)} ms, ${ratio.toFixed(2)} × outside (${outsideMs.toFixed(0)} ms)`;
    return [{ figure: "npm test in the sandbox", result, target: "1.1 × outside", met: ratio <= 1.1 }];
  });
}
