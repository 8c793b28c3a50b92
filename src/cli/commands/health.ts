import { Chamber } from "../../app/chamber.ts";
import { localHost } from "../../app/host.ts";
import { sleepingHost } from "../../app/local.ts";
import { checkHealth, type HealthReport, OVERDUE_MS } from "../../app/status/health.ts";
import { buildStatus } from "../../app/status/status.ts";
import type { Paths } from "../../chamber/paths.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import { parseDuration } from "../../core/time/duration.ts";
import { readSleep } from "../../protocol/sleep.ts";
import { sendRequest, unwrap } from "../../protocol/socket.ts";
import type { Status } from "../../protocol/status.ts";
import type { Invocation } from "../invocation.ts";

const TIMEOUT_MS = 10_000;

export interface Checkup extends HealthReport {
  status: Status | null;
}

export async function health(invocation: Invocation): Promise<void> {
  const durationOf = (name: string, usualMs: number): number => {
    const text = invocation.text(name);
    return text === undefined ? usualMs : parseDuration(text);
  };
  if (invocation.flag("live")) return live(invocation, durationOf("timeout", TIMEOUT_MS));
  const { healthy, problems, status } = await checkUp(
    invocation.paths,
    durationOf("grace", OVERDUE_MS),
    durationOf("timeout", TIMEOUT_MS),
  );
  invocation.show({ healthy, problems, phase: status?.phase ?? null, next_run: status?.next_run ?? null }, () =>
    healthy ? `healthy: ${status?.reason}` : problems.map(({ kind, text }) => `${kind}: ${text}`).join("\n"),
  );
  if (!healthy) process.exitCode = 1;
}

/** For a probe that restarts what fails it, so it leaves out all that a restart would not mend. */
async function live(invocation: Invocation, timeoutMs: number): Promise<void> {
  const { dir } = invocation.paths;
  const problems: HealthReport["problems"] = [];
  try {
    if (!readSleep(dir)) await sendRequest(dir, { cmd: "ping" }, timeoutMs);
  } catch (error) {
    const kind = error instanceof CryoError && error.code === "timeout" ? "frozen" : "dead";
    if (!readSleep(dir)) problems.push({ kind, text: messageOf(error) });
  }
  const [problem] = problems;
  invocation.show({ healthy: !problem, problems }, () => (problem ? `${problem.kind}: ${problem.text}` : "live"));
  if (problem) process.exitCode = 1;
}

/** Always gives a verdict: a chamber that has no status to give is not healthy. */
export async function checkUp(
  paths: Paths,
  graceMs: number = OVERDUE_MS,
  timeoutMs: number = TIMEOUT_MS,
): Promise<Checkup> {
  try {
    const status = await readStatus(paths, timeoutMs);
    return { ...checkHealth(status, graceMs), status };
  } catch (error) {
    const kind = error instanceof CryoError && error.code === "timeout" ? "frozen" : "unreadable";
    return { healthy: false, problems: [{ kind, text: messageOf(error) }], status: null };
  }
}

async function readStatus(paths: Paths, timeoutMs: number): Promise<Status> {
  let sleep = readSleep(paths.dir);
  try {
    if (!sleep) return unwrap(await sendRequest(paths.dir, { cmd: "status" }, timeoutMs)).data as Status;
  } catch (error) {
    // A tick that ends in the middle of the request has disconnected, and is no worse for it.
    if (!(error instanceof CryoError) || (error.code !== "no_daemon" && error.code !== "disconnected")) throw error;
    sleep = readSleep(paths.dir);
  }
  const chamber = new Chamber(paths);
  chamber.requireSettings();
  return buildStatus(sleep ? sleepingHost(chamber, sleep) : localHost(chamber));
}
