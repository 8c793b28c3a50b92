import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout as delay } from "node:timers/promises";
import { chamberPaths } from "../../src/chamber/paths.ts";
import { checkpointAfter, checkpointBefore } from "../../src/checkpoints/session.ts";
import { median, withChamber } from "./measure.ts";

const FILES = 10_000;
const RUNS = 31;

function threadCpuMs() {
  return Number.parseInt(readFileSync("/proc/thread-self/schedstat", "utf8"), 10) / 1e6;
}

async function timed(work) {
  const startedMs = performance.now();
  const result = await work();
  if (result?.problem) throw new Error(result.problem);
  return performance.now() - startedMs;
}

/** Calls what the daemon calls, in this process, and takes turns with `git add -A` and `git write-tree`. */
export function checkpoint() {
  return withChamber({}, async (chamber) => {
    for (let file = 0; file < FILES; file += 1) chamber.write(`src/${file % 100}/${file}.txt`, `File ${file}\n`);
    const env = { ...chamber.env, GIT_DIR: `${chamber.root}/bare.git`, GIT_WORK_TREE: chamber.dir };
    const git = (...args) => {
      const { status, stderr } = spawnSync("git", args, { cwd: chamber.dir, env });
      if (status !== 0) throw new Error(String(stderr));
    };
    git("init", "--quiet");
    // Git reads a file again for as long as it is no older than the index.
    await delay(2000);
    process.env.XDG_STATE_HOME = `${chamber.root}/state`;
    const paths = chamberPaths(chamber.dir);
    const samples = [];
    for (let number = 1; number <= RUNS + 3; number += 1) {
      const session = { number, mark: `run${number}` };
      const bare = await timed(() => [git("add", "-A"), git("write-tree")]);
      const cpuBefore = threadCpuMs();
      const before = await timed(() => checkpointBefore(paths, session, { alwaysIn: ["memory.md"] }));
      const after = await timed(() => checkpointAfter(paths, session));
      samples.push({ bare, before, after, cpu: (threadCpuMs() - cpuBefore) / 2 });
    }
    delete process.env.XDG_STATE_HOME;
    const of = (pick) => median(samples.slice(3).map(pick));
    const rows = ["before", "after"].map((side) => {
      const ratio = of((sample) => sample[side] / sample.bare);
      return {
        figure: `Checkpoint of 10,000 files, ${side}`,
        result: `${of((sample) => sample[side]).toFixed(0)} ms, ${ratio.toFixed(2)} × bare git (${of(({ bare }) => bare).toFixed(0)} ms)`,
        target: "2 ×",
        met: ratio <= 2,
      };
    });
    const cpuMs = of(({ cpu }) => cpu);
    const first = samples[0];
    return [
      ...rows,
      {
        figure: "  of that, CPU on the caller's thread",
        result: `${cpuMs.toFixed(1)} ms`,
        target: "25 ms",
        met: cpuMs <= 25,
      },
      {
        figure: "  the first, of new files",
        result: `${first.before.toFixed(0)} ms (bare git ${first.bare.toFixed(0)} ms)`,
        target: "30 s",
        met: first.before <= 30_000,
      },
    ];
  });
}
