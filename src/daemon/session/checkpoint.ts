import { realpath } from "node:fs/promises";
import { join } from "node:path";
import { worktreeIn } from "../../chamber/git/worktrees.ts";
import { sessionFolder, writeChanged } from "../../chamber/sessions/folder.ts";
import { readTranscript, replaceTranscript } from "../../chamber/sessions/transcript.ts";
import { existingFolders } from "../../chamber/settings/folders.ts";
import { maskDiff } from "../../chamber/settings/secrets.ts";
import { gitFolderFor } from "../../chamber/tasks/places.ts";
import { sessionDifference } from "../../checkpoints/changes.ts";
import { checkpointAfter, checkpointBefore } from "../../checkpoints/session.ts";
import { presentable } from "../../core/clean-text.ts";
import { messageOf } from "../../core/errors.ts";
import type { CheckpointResult, Ending, Launch } from "../../core/events.ts";
import { diffsByFile } from "../../core/file-change.ts";
import type { Session } from "../../core/state/run.ts";
import type { Context } from "../context.ts";

/** How long a stop waits for the record of what the session left. */
const STOP_GRACE_MS = 5000;
const MAX_FILLED_FILES = 500;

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
    await this.#addToRecord(result.paths).catch((error: unknown) =>
      this.#context.log(`the session's record is incomplete: ${messageOf(error)}`),
    );
    const paths = await withMemoryAsNamed(chamber.paths.dir, chamber.settings.memoryFile, result.paths);
    return {
      ...result,
      paths,
      settingsDiff: result.settingsDiff && maskDiff(chamber.paths, chamber.config, result.settingsDiff),
    };
  }

  /** Codex names the files that it edits, but not the text. The last such call for each file is given that file's diff. */
  async #addToRecord(changed: string[]): Promise<void> {
    if (changed.length === 0) return;
    const { chamber, mask } = this.#context;
    const folder = sessionFolder(chamber.paths, this.#session.number);
    writeChanged(folder, changed.map(mask));
    if (!this.#session.isKnown) return;
    const { items } = readTranscript(folder);
    const known = new Set(changed);
    const lastCalls = new Map<string, number>();
    for (const [index, item] of items.entries()) {
      if (item.kind !== "tool_call" || item.name !== "edit" || item.input) continue;
      for (const path of item.text.split(/ (?=\/)/).flatMap((named) => changedAs(named, known) ?? []))
        lastCalls.set(path, index);
    }
    const files = [...lastCalls.keys()].slice(0, MAX_FILLED_FILES);
    if (files.length === 0) return;
    const { diff } = await sessionDifference(chamber.paths, this.#session.number, "patch", files);
    const diffs = diffsByFile(maskDiff(chamber.paths, chamber.config, diff));
    const inputs = new Map<number, string>();
    for (const [path, index] of lastCalls) {
      const lines = /^@@.*/ms.exec(diffs.get(path) ?? "")?.[0];
      if (lines) inputs.set(index, `${inputs.get(index) ?? ""}${path}, over the whole session:\n${lines}`);
    }
    replaceTranscript(
      folder,
      items.flatMap((item, index) =>
        item.kind === "tool_call" && inputs.has(index)
          ? presentable({ ...item, input: inputs.get(index) }, mask)
          : item,
      ),
    );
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

/** The agent's whole path may lead through a link or a worktree, so it is the longest end of it that names a changed file. */
function changedAs(named: string, changed: Set<string>): string | undefined {
  return named
    .split("/")
    .map((_, index, parts) => parts.slice(index).join("/"))
    .find((end) => changed.has(end));
}

function asProblem(error: unknown): { problem: string } {
  return { problem: messageOf(error) };
}
