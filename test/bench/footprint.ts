import { spawn } from "node:child_process";
import { setTimeout as delay } from "node:timers/promises";
import { until } from "../support/until.ts";
import { contextSwitches, median, memoryMb, NO_LIMITS, withChamber } from "./measure.ts";

/** The daemon gives memory back a while after any work, and V8 tidies too. Idle is what comes after that. */
const SETTLE_MS = 45_000;

export function idle() {
  return withChamber({ settings: NO_LIMITS }, async (chamber) => {
    const idleNode = spawn(process.execPath, ["-e", "setInterval(() => {}, 1e6)"], {
      env: chamber.env,
      stdio: "ignore",
    });
    await chamber.start(1);
    const { pid } = await chamber.status();
    await delay(SETTLE_MS);
    const before = contextSwitches(pid);
    await delay(30_000);
    const switches = contextSwitches(pid) - before;
    const [freshMb, nodeMb] = [memoryMb(pid), memoryMb(idleNode.pid)];

    const afterSessions = async (count) => {
      for (let { session } = await chamber.status(); session < count; session += 1) {
        await chamber.request("send", { body: `Message ${session}` });
        await chamber.untilStatus("the session", ({ latest }) => latest.session > session);
      }
      await delay(SETTLE_MS);
      return memoryMb(pid);
    };
    const memory = (figure, mb) => ({
      figure,
      result: `${mb.toFixed(1)} MB, ${(mb / nodeMb).toFixed(2)} × idle Node (${nodeMb.toFixed(1)} MB)`,
      target: "1.5 × idle Node",
      met: mb <= 1.5 * nodeMb,
    });
    const rows = [
      { figure: "Idle context switches in 30 s", result: String(switches), target: "15", met: switches <= 15 },
      memory("Idle resident memory", freshMb),
      memory("  after 500 sessions", await afterSessions(500)),
      memory("  after 1,000 sessions", await afterSessions(1000)),
    ];
    await chamber.ok("stop");
    idleNode.kill();
    await chamber.ok("tick");
    const left = (await chamber.processes()).filter((other) => other !== idleNode.pid).length;
    return [...rows, { figure: "Processes left by cryo tick", result: String(left), target: "0", met: left === 0 }];
  });
}

export async function burst() {
  const seconds = (count) =>
    withChamber({ settings: NO_LIMITS }, async (chamber) => {
      await chamber.start(1);
      for (let index = 0; index < count; index += 1) chamber.write(`batch/${index}.md`, `Message number ${index}.\n`);
      const startedMs = performance.now();
      const mover = spawn("sh", ["-c", "mv batch/* messages/inbox/"], { cwd: chamber.dir, env: chamber.env });
      await new Promise((done) => mover.on("exit", done));
      await until("an empty inbox", () => delay(30).then(() => chamber.inbox().length === 0), 600_000);
      const tookS = (performance.now() - startedMs) / 1000;
      if (chamber.list("messages/inbox/archive").length !== count) throw new Error("Messages were lost.");
      return tookS;
    });
  const pairs = [];
  for (let run = 0; run < 5; run += 1) pairs.push([await seconds(1000), await seconds(10_000)]);
  const [small, large] = [0, 1].map((side) => median(pairs.map((pair) => pair[side])));
  const result = `${large.toFixed(2)} s, ${(large / small).toFixed(1)} × 1,000 (${small.toFixed(2)} s)`;
  return [{ figure: "10,000 messages at once", result, target: "about 10 × 1,000", met: large / small <= 11 }];
}

export function flood() {
  const agent =
    'yes "a line of output, as a build or a test run prints it by the million" | head -c 1000000000\ncryo-agent hibernate --idle';
  return withChamber({ agent, env: { SOME_API_KEY: "a-secret-to-look-for" } }, async (chamber) => {
    await chamber.start();
    await until("the session", () => delay(200).then(() => chamber.history().length > 0), 600_000);
    const peakMb = memoryMb((await chamber.status()).pid, "VmHWM");
    return [
      {
        figure: "Peak memory, agent prints 1 GB",
        result: `${peakMb.toFixed(0)} MB`,
        target: "150 MB",
        met: peakMb < 150,
      },
    ];
  });
}
