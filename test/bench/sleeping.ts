import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, renameSync, utimesSync } from "node:fs";
import { launchd } from "../../src/system/service/launchd.ts";
import { serveWith } from "../support/service-manager.ts";
import { until } from "../support/until.ts";
import { againstFloor, NO_LIMITS, wallMs, withChamber } from "./measure.ts";

const RUNS = 51;

/** The benchmark stands in for the manager and runs the service's exact command, so the manager's own delay is left out. */
export function coldMail() {
  return withChamber({ settings: `idle_exit = "1s"${NO_LIMITS}`, env: { CRYO_NO_SERVICE: "" } }, async (chamber) => {
    const manager = serveWith("launchd", chamber);
    chamber.write("agent.sh", "#!/bin/sh\ndate +%s%N > started\ncryo-agent hibernate --idle\n");
    await chamber.start(1);
    await until("sleep", async () => (await chamber.processes()).length === 0);
    const { argv, env } = launchd.parse(readFileSync(manager.files()[0], "utf8"));
    const { ms, floorMs, ratio } = await againstFloor(chamber, RUNS, async () => {
      chamber.write("note.md", "How is it going?\n");
      // Named and dated as `cryo send` does it. Any other file would first have to settle.
      const at = new Date();
      utimesSync(chamber.path("note.md"), at, at);
      const sentAt = wallMs();
      renameSync(
        chamber.path("note.md"),
        chamber.path(`messages/inbox/${at.toISOString().replace(/[:.]/g, "-")}_note.md`),
      );
      await once(spawn(argv[0], argv.slice(1), { env: { ...env, TEST_ROOT: chamber.root }, stdio: "ignore" }), "exit");
      const tookMs = Number(chamber.read("started")) / 1e6 - sentAt;
      if (tookMs < 0) throw new Error("The mail started no agent.");
      return tookMs;
    });
    const left = (await chamber.processes()).length;
    const result = `${ms.toFixed(0)} ms, ${ratio.toFixed(2)} × floor (${floorMs.toFixed(1)} ms)`;
    return [
      { figure: "Mail to agent running, from no process", result, target: "8 × floor", met: ratio <= 8 },
      { figure: "Processes left by idle_exit", result: String(left), target: "0", met: left === 0 },
    ];
  });
}
