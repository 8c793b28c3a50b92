import { spawnSync } from "node:child_process";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { CRYO } from "../support/chamber.ts";
import { median, timeNode, wallMs, withChamber } from "./measure.ts";

function shell(chamber, script) {
  const startedMs = performance.now();
  const { status, stderr } = spawnSync("sh", ["-ec", script], { cwd: chamber.root, env: chamber.env });
  if (status !== 0) throw new Error(`${script} failed: ${stderr}`);
  return performance.now() - startedMs;
}

/** A chamber with tasks on, beside a repository of so many files. */
function withBacklog({ agent = "", parallel = 1, files = 10 }, use) {
  const settings = `repo = "../repo"\n[tasks]\nparallel = ${parallel}\n`;
  return withChamber({ settings }, (chamber) => {
    chamber.write("agent.sh", `#!/bin/sh\n[ -n "$CRYO_TASK" ] || exec cryo-agent hibernate --idle\n${agent}\n`);
    for (let index = 0; index < files; index += 1) {
      mkdirSync(join(chamber.root, `repo/${index % 100}`), { recursive: true });
      writeFileSync(join(chamber.root, `repo/${index % 100}/${index}.txt`), `File ${index}\n`.repeat(100));
    }
    writeFileSync(
      join(chamber.home, ".gitconfig"),
      "[user]\nname = Bench\nemail = bench@example.com\n[gc]\nauto = 0\n",
    );
    shell(chamber, "cd repo; git init -q -b main; git add .; git commit -qm First; git repack -adq");
    return use(chamber);
  });
}

async function untilDone(chamber, count) {
  while (chamber.read(".cryo/tasks.jsonl").split("\n").filter(Boolean).length < count) await delay(50);
}

export function tasks() {
  return withBacklog({ agent: 'sleep 5; echo done > "$CRYO_TASK.txt"', parallel: 8 }, async (chamber) => {
    // Two that add a worktree at the same moment may meet, so each tries again.
    const add = "for try in 1 2 3 4 5; do git worktree add -q -B t$0 ../t$0 main && break; done";
    const one = `${add}; cd ../t$0; sleep 5; echo done > t$0.txt; git add .; git commit -qm t$0`;
    const merges = "for n in $(seq 24); do git merge -q --no-edit t$n; git worktree remove ../t$n; done";

    const baselineMs = shell(
      chamber,
      `git clone -q repo plain; cd plain; seq 24 | xargs -P 8 -n 1 sh -ec '${one}'; ${merges}`,
    );
    await chamber.start(1);
    const startedMs = performance.now();
    for (let index = 0; index < 24; index += 1) await chamber.request("task.add", { text: `Task ${index}` });
    await untilDone(chamber, 24);
    const ms = performance.now() - startedMs;
    const result = `${(ms / 1000).toFixed(1)} s, ${(ms / baselineMs).toFixed(2)} × xargs (${(baselineMs / 1000).toFixed(1)} s)`;
    return [
      { figure: "24 tasks of 5 s, 8 at once", result, target: "1.25 × xargs -P 8", met: ms <= 1.25 * baselineMs },
    ];
  });
}

/** From `task add` to the agent's first command, so it includes the session's own start. */
export function workingCopy() {
  const agent = 'date +%s%N > "$CRYO_DIR/started"; echo done > "$CRYO_TASK.txt"';
  return withBacklog({ agent, files: 10_000 }, async (chamber) => {
    await chamber.start(1);
    const pairs = [];
    for (let run = 1; run <= 7; run += 1) {
      const plainMs = shell(chamber, `cd repo; git worktree add -q -b w${run} ../w${run}`);
      const addedAt = wallMs();
      await chamber.request("task.add", { text: `Task ${run}` });
      await untilDone(chamber, run);
      pairs.push([Number(chamber.read("started")) / 1e6 - addedAt, plainMs]);
    }
    const [ms, plainMs] = [0, 1].map((side) => median(pairs.map((pair) => pair[side])));
    const result = `${ms.toFixed(0)} ms, ${(ms / plainMs).toFixed(2)} × git (${plainMs.toFixed(0)} ms)`;
    return [
      {
        figure: "A task's working copy of 10,000 files",
        result,
        target: "1.5 × git worktree add",
        met: ms <= 1.5 * plainMs,
      },
    ];
  });
}

export function taskList() {
  const withTasks = (count, use) =>
    withBacklog({}, async (chamber) => {
      for (let index = 0; index < count; index += 1)
        chamber.write(
          `tasks/t${index}.md`,
          `---\npriority: low\nafter: [t${Math.max(0, index - 1)}]\n---\n# Task ${index}\n`,
        );
      await delay(1100);
      return use(chamber);
    });
  return withTasks(10, (few) =>
    withTasks(1000, (many) => {
      const pairs = Array.from({ length: 15 }, () =>
        [many, few].map((chamber) => timeNode(chamber, [CRYO, "task", "list"])),
      );
      const [ms, fewMs] = [0, 1].map((side) => median(pairs.map((pair) => pair[side])));
      const result = `${ms.toFixed(0)} ms, ${(ms / fewMs).toFixed(2)} × with 10 (${fewMs.toFixed(0)} ms)`;
      return [
        { figure: "cryo task list, 1,000 tasks and no daemon", result, target: "3 × with 10", met: ms <= 3 * fewMs },
      ];
    }),
  );
}
