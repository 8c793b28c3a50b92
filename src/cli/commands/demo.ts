import { cpSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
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
import { packagePath, programPath } from "../../system/installation.ts";
import { createFile } from "../../system/safe-write.ts";
import { answeringPid } from "../lifecycle/detach.ts";
import { print, printStyled } from "../output.ts";
import { bold, cyan, dim, green, plain, red, type Style, yellow } from "../style.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** A finished demo keeps its folder, to be looked into. One that is cut short leaves nothing. */
export async function demo(): Promise<void> {
  const interruption = new AbortController();
  for (const signal of SIGNALS) {
    process.on(signal, () => {
      process.exitCode = 128 + constants.signals[signal];
      interruption.abort();
    });
  }
  const root = realpathSync(mkdtempSync(join(tmpdir(), "cryo-demo-")));
  const paths = chamberPaths(join(root, "bakery"));
  let isFinished = false;
  try {
    cpSync(packagePath("templates", "demo"), paths.dir, { recursive: true });
    printOpening(paths);
    await play(paths, join(root, "state"), interruption.signal);
    isFinished = !interruption.signal.aborted;
  } finally {
    if (!isFinished) rmSync(root, { recursive: true, force: true });
  }
  if (isFinished) printClosing(paths);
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

function printOpening({ dir }: Paths): void {
  printStyled(`${bold("cryo demo")}: an agent bakes bread, and sleeps whenever the dough needs time.`);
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
async function play(paths: Paths, stateHome: string, interrupted: AbortSignal): Promise<void> {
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
  const narrate = narrator();
  let mishap: unknown = null;

  async function show(event: ChamberEvent): Promise<void> {
    for (const line of narrate(event)) printStyled(line);
    if (event.event !== "session.ended" || event.session !== ASK_AFTER_SESSION) return;
    await delay(ASK_DELAY_MS, null, { signal });
    createFile(join(paths.inbox, "question.md"), QUESTION);
  }

  function giveUp(error: unknown): void {
    mishap ??= error;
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

/** Turns the daemon's events into the lines of a story. */
function narrator(): (event: ChamberEvent) => string[] {
  let startedAt: number | undefined;
  let lastPhase: Status["phase"] | undefined;
  return (event) => {
    const at = Date.parse(event.at);
    const line = (who: string, style: Style, text: string): string => {
      startedAt ??= at;
      const seconds = `${((at - startedAt) / 1000).toFixed(1)}s`;
      return `${dim(seconds.padStart(6))}  ${dim(who.padEnd(6))}  ${style(oneLine(text))}`;
    };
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
