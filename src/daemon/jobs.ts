import { join } from "node:path";
import type { Paths } from "../chamber/paths.ts";
import { OUTPUT_LENGTH } from "../core/checks.ts";
import { cleanAndMask } from "../core/clean-text.ts";
import { messageOf } from "../core/errors.ts";
import type { Effect } from "../core/events.ts";
import type { Job } from "../core/state/run.ts";
import { MAIN } from "../core/vocabulary.ts";
import { closeSandbox } from "../sandbox/folder.ts";
import { ensureDirectory, listDirectory, readOwnFile, statOf, withFile } from "../system/files.ts";
import type { GatedChild } from "../system/gate.ts";
import { nodePath, ownProgramPath } from "../system/installation.ts";
import { lastBytes } from "../system/lines.ts";
import { endTree, runTree } from "../system/process-tree.ts";
import { isAlive } from "../system/processes.ts";
import { removeFile } from "../system/safe-write.ts";
import type { Context } from "./context.ts";
import { FolderWatcher } from "./folder-watcher.ts";
import { launchProcess, sandboxForCommand } from "./launcher.ts";
import type { Part } from "./part.ts";
import { openFresh } from "./session/files.ts";

/**
 * The daemon may be gone when a job prints or ends, so a shell stays behind and pipes both to `bin/job-log.ts`. The
 * secrets come on stdin, and so are neither on disk nor in the job's variables.
 */
const KEEPER = `exec 3<&0 </dev/null
{ shift 3; "$@" 2>&1 3<&-; printf '\\000cryo-job-ended %d\\n' "$?"; } |
  { unset NODE_OPTIONS NODE_EXTRA_CA_CERTS NODE_USE_ENV_PROXY; exec "$1" "$2" "$3"; }`;
const TAIL_BYTES = 64 * 1024;
const CANNOT_RUN = 126;

/** Starts jobs, and notices the end of each: from the file that it leaves, or from its keeper's exit if that is our child. */
export class Jobs implements Part {
  readonly #context: Context;
  /** By id, those that this daemon spawned, or with null is spawning or concluding. The others in the state are an earlier daemon's. */
  readonly #attended = new Map<string, GatedChild | null>();
  readonly #work = new Set<Promise<void>>();
  readonly #watcher: FolderWatcher;
  #kills: Promise<unknown> = Promise.resolve();
  #hasSurveyed = false;

  constructor(context: Context) {
    this.#context = context;
    this.#watcher = new FolderWatcher(jobsFolder(context.chamber.paths), (name) => {
      if (name === null || name.endsWith(".exit")) context.engine.reconcileSoon();
    });
  }

  perform(effect: Effect): void {
    if (effect.type === "job.spawn") this.#track(this.#spawn(effect.job));
    else if (effect.type === "job.release") this.#release(effect.job);
    else if (effect.type === "job.kill") this.#track(this.#kill(effect.job));
  }

  sync(): void {
    const { jobs } = this.#context.chamber.state;
    if (jobs.length > 0) this.#watcher.sync();
    else void this.#watcher.close();
    const survey = Promise.all(jobs.map((job) => this.#check(job))).then(() => undefined);
    // Tracked work ends in a reconcile, and each of those brings a survey. So only the first can be waited for.
    if (this.#hasSurveyed) survey.catch((error) => this.#context.log(`error: ${messageOf(error)}`));
    else this.#track(survey);
    this.#hasSurveyed = true;
  }

  isChecking(): boolean {
    return this.#work.size > 0;
  }

  /** A stopped job is no longer in the state, so no later daemon would finish ending it. */
  async close(): Promise<void> {
    await Promise.all([this.#watcher.close(), this.#kills]);
  }

  async #spawn(job: Job): Promise<void> {
    const { chamber, engine } = this.#context;
    this.#attended.set(job.id, null);
    let child: GatedChild;
    try {
      child = await spawnJob(this.#context, job);
    } catch (error) {
      await closeSandbox(job.mark);
      const output = `It could not be started: ${messageOf(error)}`;
      return engine.report({ type: "job.ended", id: job.id, exitCode: CANNOT_RUN, output });
    }
    this.#attended.set(job.id, child);
    const spawned = { ...job, process: child.process };
    void child.exited.then(({ exitCode }) => {
      if (this.#attended.get(job.id) === child) this.#track(this.#conclude(spawned, exitCode));
    });
    await engine.report({ type: "job.spawned", id: job.id, process: child.process });
    // Stopped meanwhile, it would wait at its gate for as long as the daemon lives.
    if (!chamber.state.jobs.some(({ id }) => id === job.id)) await this.#kill(spawned);
  }

  #release({ id }: Job): void {
    const child = this.#attended.get(id);
    child?.release();
    child?.input.end(JSON.stringify(this.#context.chamber.secrets.values));
  }

  /** A keeper outlives its job for as long as something in the background holds the pipe. */
  async #check(job: Job): Promise<void> {
    const { paths } = this.#context.chamber;
    const child = this.#attended.get(job.id);
    if (child === null) return;
    // Asked first: a job writes its code and then exits, so the other order could take an ended job for a lost one.
    const isRunning = child !== undefined || (job.process !== null && (await isAlive(job.process)));
    const exitCode = readExitCode(paths, job);
    if ((isRunning && exitCode === null) || this.#attended.get(job.id) !== child) return;
    this.#track(this.#conclude(job, exitCode));
  }

  async #conclude(job: Job, exitCode: number | null): Promise<void> {
    const { chamber, engine, environment } = this.#context;
    this.#attended.set(job.id, null);
    // With its keeper killed, nobody would ever hear of what is left.
    if (exitCode === null) await this.#kill(job);
    const logPath = jobFile(chamber.paths, job, "log");
    const fault = await closeSandbox(job.mark);
    const tail = `${cleanAndMask(lastOutput(logPath), environment().mask).trim()}\n${fault?.message ?? ""}`.trim();
    const output = tail.length > OUTPUT_LENGTH ? `${tail}\n\n(All of it is in ${logPath}.)` : tail;
    await engine.report({ type: "job.ended", id: job.id, exitCode, output });
    this.#attended.delete(job.id);
    removeFile(jobFile(chamber.paths, job, "exit"));
    pruneLogs(chamber.paths, chamber.state.jobs);
  }

  async #kill({ id, mark, process }: Job): Promise<void> {
    const ending = endTree(runTree(mark, process)).finally(() => closeSandbox(mark));
    this.#kills = Promise.allSettled([this.#kills, ending]).then(() => undefined);
    const survivors = await ending;
    if (survivors.length > 0)
      this.#context.log(`these processes of job ${id} could not be ended: ${survivors.join(", ")}`);
  }

  #track(work: Promise<void>): void {
    const { engine, log } = this.#context;
    this.#work.add(work);
    void work
      .catch((error) => log(`error: ${messageOf(error)}`))
      .then(() => {
        this.#work.delete(work);
        engine.reconcileSoon();
      });
  }
}

async function spawnJob(context: Context, job: Job): Promise<GatedChild> {
  const { paths } = context.chamber;
  ensureDirectory(jobsFolder(paths), 0o700);
  const exitPath = jobFile(paths, job, "exit");
  removeFile(exitPath);

  const [keeper, argv] = [
    ["/bin/sh", "-c", KEEPER, "cryo-job", nodePath(), ownProgramPath("job-log"), exitPath],
    ["/bin/sh", "-c", job.command],
  ];
  const sandbox = await sandboxForCommand(context, MAIN, paths.dir);
  return withFile(openFresh(jobFile(paths, job, "log")), (fd) =>
    launchProcess(
      context,
      { mark: job.mark, loop: MAIN },
      { keeper, argv, sandbox, cwd: paths.dir, env: {}, inputPath: null, stdoutFd: fd, stderrFd: fd },
    ),
  );
}

function lastOutput(path: string): string {
  try {
    return lastBytes(path, TAIL_BYTES);
  } catch (error) {
    return messageOf(error);
  }
}

const KEPT_LOGS = 20;

export function jobsFolder({ hidden }: Paths): string {
  return join(hidden, "jobs");
}

/** The id comes from `timer.json`, so it is kept from naming another folder. */
export function jobFile(paths: Paths, { id }: Job, kind: "log" | "exit"): string {
  return join(jobsFolder(paths), `${encodeURIComponent(id)}.${kind}`);
}

/** Null until the job's shell has written all of it. */
export function readExitCode(paths: Paths, job: Job): number | null {
  const path = jobFile(paths, job, "exit");
  const text = statOf(path)?.isFile() ? (readOwnFile(path) ?? "") : "";
  return /^\d+\n$/.test(text) ? Number(text) : null;
}

/** Keeps the logs of running jobs, and of the latest that ended. */
export function pruneLogs(paths: Paths, running: Job[]): void {
  const inUse = running.map((job) => jobFile(paths, job, "log"));
  const ended = listDirectory(jobsFolder(paths))
    .map((name) => join(jobsFolder(paths), name))
    .filter((path) => path.endsWith(".log") && !inUse.includes(path))
    .sort((a, b) => (statOf(b)?.mtimeMs ?? 0) - (statOf(a)?.mtimeMs ?? 0));
  for (const path of ended.slice(KEPT_LOGS)) removeFile(path);
}
