import { tellMain } from "./alerts.ts";
import { CryoError } from "./errors.ts";
import type { EventOf } from "./events.ts";
import { requireAgentCommands, runningSession } from "./sessions/requests.ts";
import type { Job } from "./state.ts";
import { OUTPUT_LENGTH } from "./tasks.ts";
import { clipStart } from "./text.ts";
import { formatDuration } from "./time/duration.ts";
import { log, logInSession, newId, type Turn } from "./turn.ts";

const MAX_JOBS = 32;

export function startJob(turn: Turn, event: EventOf<"agent.job">): void {
  const { state } = turn;
  runningSession(turn, event);
  requireAgentCommands(turn, "`job`");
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
    runId: newId(turn),
    startedAt: turn.now,
    process: null,
  };
  state.jobs.push(job);
  turn.effects.push({ type: "job.spawn", job });
  logInSession(turn, `job: ${job.id} "${job.command}"`);
  turn.answer = `Job ${job.id} started. A message wakes you when it ends, so \`hibernate --idle\` is enough.`;
}

export function jobSpawned(turn: Turn, { id, process }: EventOf<"job.spawned">): void {
  const job = turn.state.jobs.find((candidate) => candidate.id === id);
  if (!job) return;
  job.process = process;
  turn.effects.push({ type: "job.release", job });
}

export function stopJob(turn: Turn, { id }: EventOf<"job.stop">): void {
  const job = takeJob(turn, id);
  if (!job) {
    const running = turn.state.jobs.map((other) => other.id).join(", ") || "none";
    throw new CryoError("not_found", `There is no running job ${id}. Running jobs: ${running}.`);
  }
  turn.effects.push({ type: "job.kill", job });
  log(turn, `job ${id} stopped`);
  turn.answer = `Job ${id} stopped.`;
}

export function jobEnded(turn: Turn, { id, exitCode, output }: EventOf<"job.ended">): void {
  const job = takeJob(turn, id);
  if (!job) return;
  const fate =
    exitCode === null ? "was lost, to a reboot or a kill, and left no exit code" : `ended with exit code ${exitCode}`;
  log(turn, `job ${id} ${fate}`);
  tellMain(
    turn,
    `Job ${id} ${fate}`,
    `Job ${id} ${fate}. It started ${formatDuration(turn.now - job.startedAt)} ago.\n\n` +
      `Command: ${job.command}\n\nLast output:\n\n${clipStart(output, OUTPUT_LENGTH) || "(none)"}`,
  );
}

function takeJob({ state }: Turn, id: string): Job | undefined {
  const job = state.jobs.find((candidate) => candidate.id === id);
  state.jobs = state.jobs.filter((candidate) => candidate !== job);
  return job;
}
