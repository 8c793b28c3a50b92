import { existsSync, realpathSync } from "node:fs";
import { basename, relative } from "node:path";
import { readExposure } from "../../chamber/exposure.ts";
import { worktreeIn } from "../../chamber/git/worktrees.ts";
import type { Paths } from "../../chamber/paths.ts";
import { dropGuard, endGuard, guardFiles } from "../../chamber/settings/guard.ts";
import { asideFile, setAside, watchCliFiles } from "../../chamber/settings/set-aside.ts";
import { type AsideChange, copyOf, diffOf, headingOf } from "../../chamber/settings/versions.ts";
import { tasksFolder } from "../../chamber/tasks/folder.ts";
import type { PutBack } from "../../core/cli-files.ts";
import { DOTENV, type SetAside } from "../../core/cli-files.ts";
import { messageOf } from "../../core/errors.ts";
import type { Launch } from "../../core/events.ts";
import { CHAMBER } from "../../core/runs/slots.ts";
import { cliFilesOf } from "../../core/set-aside.ts";
import type { Session } from "../../core/state/run.ts";
import { sessionsOf } from "../../core/state/state.ts";
import { clip } from "../../core/text.ts";
import { strangersPaths } from "../../core/trust.ts";
import { isTaskLoop } from "../../core/vocabulary.ts";
import { randomId } from "../../system/random-id.ts";
import type { Context } from "../context.ts";
import { GUIDES } from "./brief.ts";

const MAX_DIFFS = 20;
const MAX_DIFF_LENGTH = 6000;
/** These files hold keys that cryo knows nothing of. */
const KEY_VALUE = /((?:key|token|secret|password|authorization)["']?\s*[:=]\s*)("[^"\n]*"|'[^'\n]*')/gi;

/** Throws if it can't, since the CLI would then obey files that nobody has checked. */
export function watchBefore(context: Context, { session, folder }: Launch): void {
  const { paths, settings } = context.chamber;
  if (session.agent === null) return;
  // What a job has left is not this session's work.
  void setAsideNow(context);
  // Nor may it obey what another session has written, be that one running or lost.
  setAside(paths, session.mark, othersThan(context, session));
  // A sandbox has what it can write watched when it opens.
  if (!session.isSandboxed)
    watchCliFiles(paths, session.mark, worktreeIn(paths, folder)?.dir ?? paths.dir, cliFilesOf(settings));
}

function othersThan({ chamber }: Context, { mark }: Session): string[] {
  return sessionsOf(chamber.state).flatMap((one) => (one.mark === mark ? [] : one.mark));
}

/** Notes what instructs later sessions, where nothing keeps an untrusted one from writing it. */
export function guardBefore({ chamber: { paths, settings } }: Context, { session, folder }: Launch): void {
  // Beside a worktree's session, others may rightly change the chamber's files.
  if (isTaskLoop(session.loop) || (folder !== CHAMBER && settings.slots > 1)) return;
  dropGuard(paths);
  // Where it can write none of the chamber, a change is a person's.
  if (!session.untrusted || (session.isSandboxed && strangersPaths(settings, session.loop).length === 0)) return;
  // The plan may be a link out of the chamber.
  const plan = existsSync(paths.plan) ? [relative(realpathSync(paths.dir), realpathSync(paths.plan))] : [];
  const readOnly = [
    "plan.md",
    ...plan,
    settings.memoryFile,
    relative(paths.dir, paths.todos),
    ...(settings.tasks ? [relative(paths.dir, tasksFolder(paths, settings))] : []),
  ];
  const names = [...GUIDES, "AGENTS.override.md", "CLAUDE.local.md", ".claude/CLAUDE.md", ".claude/rules", ...readOnly];
  guardFiles(paths, session.mark, names, session.isSandboxed ? readOnly : []);
}

export async function putBackAfter({ chamber: { paths }, mask }: Context, session: Session): Promise<PutBack | null> {
  if (!session.untrusted) return null;
  try {
    const changes = endGuard(paths, session.mark);
    let diff = "";
    for (const change of changes.slice(0, MAX_DIFFS)) {
      const copy = change.after ? `, kept as ${copyOf(paths, change.after)}` : "";
      diff += `${headingOf(change)}${copy}\n${clip(mask(await changedLines(paths, change)), MAX_DIFF_LENGTH)}`;
    }
    return changes.length > 0 ? { names: [...new Set(changes.map(({ name }) => name))], diff } : null;
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

/** After a failure the files stay watched, so no later session starts until they have been put back. */
export async function setAsideAfter(context: Context, session: Session): Promise<SetAside | null> {
  try {
    const changes = setAside(context.chamber.paths, session.mark, othersThan(context, session));
    return changes.length === 0 ? null : await describe(context, changes);
  } catch (error) {
    context.log(`can't set aside what session ${session.number} changed in the CLIs' settings: ${messageOf(error)}`);
    return null;
  }
}

/** Puts back at once what open sandboxes have changed, and throws if it can't. The promise is for the notice. */
export function setAsideNow(context: Context): Promise<void> {
  const { paths } = context.chamber;
  const changes = readExposure(paths)?.open.length ? setAside(paths, randomId()) : [];
  if (changes.length === 0) return Promise.resolve();
  return describe(context, changes).then(
    (found) => void context.engine.report({ type: "files.setAside", setAside: found }),
    (error) => context.log(`can't tell what was set aside: ${messageOf(error)}`),
  );
}

async function describe({ chamber: { paths }, mask }: Context, changes: AsideChange[]): Promise<SetAside> {
  let diff = "";
  for (const [index, change] of changes.entries()) {
    const lines = index < MAX_DIFFS ? await changedLines(paths, change) : "";
    diff += `${headingOf(change)}\n${clip(mask(lines).replace(KEY_VALUE, '$1"[masked]"'), MAX_DIFF_LENGTH)}`;
  }
  return { names: changes.map(({ name }) => name), diff, record: asideFile(paths) };
}

async function changedLines(paths: Paths, change: AsideChange): Promise<string> {
  const lines = await diffOf(paths, change);
  return `${basename(change.name) === DOTENV ? lines.replace(/^([-+ ])(?:((?:export )?\w+=)|.).*/gm, "$1$2…") : lines}\n`;
}
