import { chmodSync, cpSync, mkdirSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { constants, tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { execa, type Result } from "execa";
import { quote } from "shlex";
import type { Paths } from "../../chamber/paths.ts";
import { chamberPaths } from "../../chamber/paths.ts";
import { CryoError } from "../../core/errors.ts";
import { oneLine } from "../../core/text.ts";
import { formatDuration, SECOND_MS } from "../../core/time/duration.ts";
import { connect } from "../../protocol/client.ts";
import type { ChamberEvent } from "../../protocol/events.ts";
import type { Status } from "../../protocol/status.ts";
import { statOf } from "../../system/files.ts";
import { git } from "../../system/git.ts";
import { packagePath, programPath } from "../../system/installation.ts";
import { createFile } from "../../system/safe-write.ts";
import type { Invocation } from "../invocation.ts";
import { answeringPid } from "../lifecycle/detach.ts";
import { print, printStyled } from "../output.ts";
import { bold, cyan, dim, green, plain, red, type Style, yellow } from "../style.ts";

type Line = (who: string, style: Style, text: string) => string;

interface Story {
  template: string;
  folder: string;
  opening: string;
  prepare?(paths: Paths): Promise<void>;
  /** Turns the daemon's events into lines. */
  narrator(lineFor: (event: ChamberEvent) => Line): (event: ChamberEvent) => string[];
  /** Plays the user's part. */
  react?(event: ChamberEvent, paths: Paths, signal: AbortSignal): Promise<void>;
  /** For a daemon that doesn't exit by itself. */
  endsWith?(event: ChamberEvent): boolean;
  close(paths: Paths): void | Promise<void>;
}

const BAKERY: Story = {
  template: "demo",
  folder: "bakery",
  opening: "an agent bakes bread, and sleeps whenever the dough needs time.",
  narrator: narrateBakery,
  async react(event, paths, signal) {
    if (event.event !== "session.ended" || event.session !== ASK_AFTER_SESSION) return;
    await delay(ASK_DELAY_MS, null, { signal });
    createFile(join(paths.inbox, "question.md"), QUESTION);
  },
  close: printClosing,
};

const BACKLOG: Story = {
  template: "demo-tasks",
  folder: "night",
  opening: "agents work through four tasks in a bakery's repository, two at a time.",
  prepare: makeRepository,
  narrator: (lineFor) => (event) => narrateBacklog(event, lineFor(event)),
  endsWith: (event) => event.event === "message.sent" && JSON.stringify(event).includes("has run dry"),
  close: printCommits,
};

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** A finished demo keeps its folder, to be looked into. One that is cut short leaves nothing. */
export async function demo({ args: [name = "bakery"] }: Invocation): Promise<void> {
  const story = new Map([
    ["bakery", BAKERY],
    ["tasks", BACKLOG],
  ]).get(name);
  if (!story) throw new CryoError("bad_request", `The demo is bakery or tasks, not "${name}".`);
  const interruption = new AbortController();
  for (const signal of SIGNALS) {
    process.on(signal, () => {
      process.exitCode = 128 + constants.signals[signal];
      interruption.abort();
    });
  }
  const root = realpathSync(mkdtempSync(join(tmpdir(), "cryo-demo-")));
  const paths = chamberPaths(join(root, story.folder));
  let isFinished = false;
  try {
    cpSync(packagePath("templates", story.template), paths.dir, { recursive: true });
    await story.prepare?.(paths);
    printOpening(paths, story);
    await play(story, paths, join(root, "state"), interruption.signal);
    isFinished = !interruption.signal.aborted;
  } finally {
    if (!isFinished) rmSync(root, { recursive: true, force: true });
  }
  if (isFinished) await story.close(paths);
}

const FILES: [name: string, meaning: string][] = [
  ["cryo.toml", "the settings"],
  ["plan.md", "the job"],
  ["agent.sh", "the script that stood in for a model"],
  ["diary.md", "its work"],
  ["messages/inbox/archive/", "your message, archived once it was dealt with"],
  ["messages/outbox/", "the reply"],
  ["timer.json", "the schedule, which survives a crash or a reboot"],
  ["cryo.log", "the story of every session"],
];

function printOpening({ dir }: Paths, { opening }: Story): void {
  printStyled(`${bold("cryo demo")}: ${opening}`);
  printStyled(dim("The daemon is real. The agent is a shell script, not a model, so it needs no key and no network."));
  printStyled(`${dim(`Chamber: ${dir}`)}\n`);
}

function printClosing({ dir }: Paths): void {
  const rows = FILES.filter(([name]) => statOf(`${dir}/${name}`));
  const width = Math.max(...rows.map(([name]) => name.length));
  printStyled(`${bold("Nothing is running now.")} It left plain files in ${plain(dir)}:`);
  for (const [name, meaning] of rows) printStyled(`  ${name.padEnd(width)}  ${dim(meaning)}`);
  printStyled(`\n${bold("Next")}`);
  print(`  cryo -C ${quote(dir)} history\n  cryo init    # in a folder of your own, with a real agent`);
}

const QUESTION = "Could it have seeds on top?\n";
const ASK_AFTER_SESSION = 2;
const ASK_DELAY_MS = 1200;
/** Far more than the story takes, so that only a broken one meets it. */
const TIMEOUT_MS = 120_000;

/** Runs the chamber to completion, or until `interrupted`, and tells what happens. No process outlives it. */
async function play(story: Story, paths: Paths, stateHome: string, interrupted: AbortSignal): Promise<void> {
  const ending = new AbortController();
  const signal = AbortSignal.any([interrupted, ending.signal]);
  const cryo = (...args: string[]): Promise<Result> =>
    execa(process.execPath, [programPath("cryo"), "-C", paths.dir, ...args], {
      env: { XDG_STATE_HOME: stateHome, CRYO_NO_SERVICE: "1", CRYO_SESSION: undefined },
      stdio: ["ignore", "ignore", "pipe"],
      cancelSignal: signal,
      timeout: TIMEOUT_MS,
      // The daemon ends its session's processes first.
      forceKillAfterDelay: 20_000,
      reject: false,
    });
  const narrate = story.narrator(lineWriter());
  let mishap: unknown = null;

  async function show(event: ChamberEvent): Promise<void> {
    for (const line of narrate(event)) printStyled(line);
    if (story.endsWith?.(event)) ending.abort();
    await story.react?.(event, paths, signal);
  }

  function giveUp(error: unknown): void {
    if (!ending.signal.aborted) mishap ??= error;
    ending.abort();
  }

  /** The chamber starts paused, so that the first session isn't over before anyone listens. */
  async function follow(): Promise<void> {
    while ((await answeringPid(paths)) === null) await delay(20, null, { signal });
    const client = connect(paths.dir);
    const { closed } = await client.subscribe((event) => void show(event).catch(giveUp));
    await client.call("resume");
    await closed;
  }

  await cryo("pause");
  const following = follow().catch(giveUp);
  const { failed, isCanceled, stderr, shortMessage } = await cryo("start", "--foreground");
  ending.abort();
  await following;
  if (interrupted.aborted) return;
  if (failed && !isCanceled) throw new CryoError("failed", `The demo's daemon failed: ${stderr || shortMessage}`);
  if (mishap) throw mishap;
}

const STARTS: Record<string, string> = {
  start: "starts on plan.md",
  wake: "wakes on time",
  mail: "wakes early, for the mail",
  retry: "tries again, with the same mail",
};

function lineWriter(): (event: ChamberEvent) => Line {
  let startedAt: number | undefined;
  return (event) => (who, style, text) => {
    const at = Date.parse(event.at);
    startedAt ??= at;
    const seconds = `${((at - startedAt) / 1000).toFixed(1)}s`;
    return `${dim(seconds.padStart(6))}  ${dim(who.padEnd(6))}  ${style(oneLine(text))}`;
  };
}

function narrateBakery(lineFor: (event: ChamberEvent) => Line): (event: ChamberEvent) => string[] {
  let lastPhase: Status["phase"] | undefined;
  return (event) => {
    const line = lineFor(event);
    switch (event.event) {
      case "session.started":
        return [line("cryo", bold, `Session ${event.session} ${STARTS[event.trigger] ?? "starts"}`)];
      case "session.output":
        return [line("script", plain, event.text)];
      case "message.received":
        return [line("you", yellow, `Drop ${event.name} into messages/inbox/: "${event.body?.trim()}"`), ""];
      case "message.sent":
        return [line("script", green, `Replies in messages/outbox/: "${event.body?.trim()}"`)];
      case "status": {
        const wasRunning = lastPhase === "running";
        lastPhase = event.phase;
        if (!wasRunning || event.phase === "running") return [];
        return [line("cryo", event.phase === "backoff" ? red : cyan, describeRest(event)), ""];
      }
      default:
        return [];
    }
  };
}

function describeRest({ phase, next_wake, now }: Status): string {
  if (next_wake === null) return "The plan is complete, so the daemon exits.";
  const seconds = Math.round((Date.parse(next_wake) - Date.parse(now)) / SECOND_MS);
  const wait = formatDuration(Math.max(1, seconds) * SECOND_MS);
  return phase === "backoff"
    ? `The script crashed! The mail stays in the inbox. Retry in ${wait}.`
    : `Hibernating for ${wait}, as the script asked. No agent runs meanwhile.`;
}

function repositoryOf({ dir }: Paths): string {
  return join(dir, "../bakery");
}

async function makeRepository(paths: Paths): Promise<void> {
  const cwd = repositoryOf(paths);
  // A package manager may have lost the script's mode.
  chmodSync(join(paths.dir, "agent.sh"), 0o755);
  mkdirSync(cwd);
  createFile(join(cwd, "menu.txt"), "Sourdough 6\n");
  createFile(join(cwd, "check.sh"), "# Every bread has a price.\n! grep -v '[0-9]$' menu.txt\n");
  const steps = [
    "init --quiet --template= --initial-branch=main",
    "config user.name Baker",
    "config user.email baker@example.com",
    "config commit.gpgSign false",
    "add --force .",
    "commit --quiet --message Sourdough",
  ];
  for (const step of steps) await git(step.split(" "), { cwd });
}

const SENT_BACK: Record<string, string> = {
  conflict: "Conflicts with a task that has just landed, and goes back to its agent",
  review: "The review sends it back",
};

function narrateBacklog(event: ChamberEvent, line: Line): string[] {
  if (event.event === "session.output") return [line(event.loop.replace("task.", ""), plain, event.text)];
  if (event.event !== "log") return [];
  const [, id = "", rest = ""] = /\btask (\w+):? (.*)/.exec(event.line) ?? [];
  const by = /sent back \((.*)\)/.exec(rest)?.[1];
  if (by) return [line(id, yellow, SENT_BACK[by] ?? "Its check sends it back")];
  if (rest === "begun") return [line(id, cyan, "Begins, in a working copy of its own")];
  return rest.startsWith("done as ") ? [line(id, green, `Checked, reviewed and landed as ${rest.slice(8, 15)}`)] : [];
}

async function printCommits(paths: Paths): Promise<void> {
  const cwd = repositoryOf(paths);
  const commits = await git(["log", "--no-color", "--reverse", "--format=  %h %s", "main..cryo/night"], { cwd });
  printStyled(`\n${bold("Nothing is running now.")} The checkout is as it was, and the branch cryo/night has:`);
  print(commits);
  printStyled(`\n${bold("Next")}`);
  print(
    `  git -C ${quote(cwd)} log --patch cryo/night\n  cryo init --repo DIR    # for a repository of your own, with a real agent`,
  );
}
