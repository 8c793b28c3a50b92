import { tellMain } from "./alerts.ts";
import { OUTPUT_LENGTH } from "./checks.ts";
import { CryoError } from "./errors.ts";
import type { EventOf } from "./events.ts";
import { loopOrTask } from "./record-text.ts";
import { requireAgentCommands } from "./sessions/requests.ts";
import { runningSession } from "./sessions/running.ts";
import type { Job } from "./state/run.ts";
import { clipStart } from "./text.ts";
import { formatDuration } from "./time/duration.ts";
import { log, logInSession, newId, type Transaction } from "./transaction.ts";
import { MAIN } from "./vocabulary.ts";

const MAX_JOBS = 32;

export function startJob(tx: Transaction, event: EventOf<"agent.job">): void {
  const { state } = tx;
  runningSession(tx, event).progressed = true;
  requireAgentCommands(tx, "`job`");
  if (state.jobs.length >= MAX_JOBS) {
    throw new CryoError(
      "not_allowed",
      `${MAX_JOBS} jobs are running. Wait for one, or end one with \`job --stop ID\`.`,
    );
  }
  state.jobNumber += 1;
  const job: Job = {
    id: `j${state.jobNumber}`,
    command: event.command,
    mark: newId(tx),
    startedAt: tx.now,
    process: null,
  };
  state.jobs.push(job);
  tx.effects.push({ type: "job.spawn", job });
  logInSession(tx, `job: ${job.id} "${job.command}"`);
  tx.answer = `Job ${job.id} started. A message wakes you when it ends, so \`hibernate --idle\` is enough.`;
}

export function jobSpawned(tx: Transaction, { id, process }: EventOf<"job.spawned">): void {
  const job = tx.state.jobs.find((candidate) => candidate.id === id);
  if (!job) return;
  job.process = process;
  tx.effects.push({ type: "job.release", job });
}

export function stopJob(tx: Transaction, event: EventOf<"job.stop">): void {
  const { id } = event;
  const stopper = event.session === null ? null : runningSession(tx, event);
  const job = takeJob(tx, id);
  if (!job) {
    const running = tx.state.jobs.map((other) => other.id).join(", ") || "none";
    throw new CryoError("not_found", `There is no running job ${id}. Running jobs: ${running}.`);
  }
  tx.effects.push({ type: "job.kill", job });
  log(tx, `job ${id} stopped`);
  // Main may be asleep until the job's end is told.
  if (stopper?.loop !== MAIN)
    tellMain(
      tx,
      `Job ${id} was stopped`,
      `Job ${id} was stopped by ${stopper ? loopOrTask(stopper.loop) : "a command outside any session"}.\n\nCommand: ${job.command}`,
    );
  tx.answer = `Job ${id} stopped.`;
}

export function jobEnded(tx: Transaction, { id, exitCode, output }: EventOf<"job.ended">): void {
  const job = takeJob(tx, id);
  if (!job) return;
  const fate =
    exitCode === null ? "was lost, to a reboot or a kill, and left no exit code" : `ended with exit code ${exitCode}`;
  log(tx, `job ${id} ${fate}`);
  tellMain(
    tx,
    `Job ${id} ${fate}`,
    `Job ${id} ${fate}. It started ${formatDuration(tx.now - job.startedAt)} ago.\n\n` +
      `Command: ${job.command}\n\nLast output:\n\n${clipStart(output, OUTPUT_LENGTH) || "(none)"}`,
  );
}

function takeJob({ state }: Transaction, id: string): Job | undefined {
  const job = state.jobs.find((candidate) => candidate.id === id);
  state.jobs = state.jobs.filter((candidate) => candidate !== job);
  return job;
}
