import { realpath } from "node:fs/promises";
import { join } from "node:path";
import { worktreeIn } from "../../chamber/git/worktrees.ts";
import { existingFolders } from "../../chamber/settings/folders.ts";
import { maskDiff } from "../../chamber/settings/secrets.ts";
import { gitFolderFor } from "../../chamber/tasks/places.ts";
import { checkpointAfter, checkpointBefore } from "../../checkpoints/session.ts";
import { messageOf } from "../../core/errors.ts";
import type { CheckpointResult, Ending, Launch } from "../../core/events.ts";
import type { Session } from "../../core/state/run.ts";
import type { Context } from "../context.ts";

/** How long a stop waits for the record of what the session left. */
const STOP_GRACE_MS = 5000;

/** The checkpoints before and after one session. Neither can fail it. */
export class SessionCheckpoint {
  readonly #context: Context;
  readonly #session: Session;
  readonly #before = new AbortController();
  readonly #after = new AbortController();
  /** Set once it is known that there will be no checkpoint. */
  #outcome: { checkpoint: CheckpointResult | null } | null;

  constructor(context: Context, session: Session) {
    this.#context = context;
    this.#session = session;
    this.#outcome = session.checkpointed ? null : { checkpoint: null };
  }

  async before({ access, folder }: Launch): Promise<void> {
    if (this.#outcome) return;
    const { paths, settings, config } = this.#context.chamber;
    const { signal } = this.#before;
    const failure = await checkpointBefore(paths, this.#session, {
      alwaysIn: [settings.memoryFile],
      folders: existingFolders(paths.dir, access?.paths ?? []),
      worktree: worktreeIn(paths, folder),
      repo: gitFolderFor(paths, config),
      signal,
    }).catch(asProblem);
    // A session that is ended this early never runs, and has changed nothing.
    if (failure) this.#outcome = { checkpoint: signal.aborted ? null : failure };
  }

  async after(isLate: boolean): Promise<CheckpointResult | null> {
    if (this.#outcome) return this.#outcome.checkpoint;
    const { chamber } = this.#context;
    const showsCalls = this.#session.isKnown;
    const options = { isLate, showsCalls, memoryFile: chamber.settings.memoryFile, signal: this.#after.signal };
    const result = await checkpointAfter(chamber.paths, this.#session, options).catch(asProblem);
    if ("problem" in result) return result;
    const paths = await withMemoryAsNamed(chamber.paths.dir, chamber.settings.memoryFile, result.paths);
    return {
      ...result,
      paths,
      settingsDiff: result.settingsDiff && maskDiff(chamber.paths, chamber.config, result.settingsDiff),
    };
  }

  hurry(ending: Ending): void {
    if (this.#outcome) return;
    this.#before.abort(new Error("the session was ended before it began"));
    if (ending !== "stop") return;
    setTimeout(() => this.#after.abort(new Error("the daemon was stopped before it was taken")), STOP_GRACE_MS).unref();
  }
}

/** The core knows the memory by its setting. Git may know it through a link, or in another letter case. */
async function withMemoryAsNamed(dir: string, memoryFile: string, changed: string[]): Promise<string[]> {
  if (changed.length !== 1) return changed;
  const real = (path: string): Promise<string> => realpath(join(dir, path)).catch(() => path);
  const [memory, only] = await Promise.all([memoryFile, ...changed].map(real));
  return memory === only ? [memoryFile] : changed;
}

function asProblem(error: unknown): { problem: string } {
  return { problem: messageOf(error) };
}
