import { existsSync, realpathSync } from "node:fs";
import { basename, relative } from "node:path";
import { readExposure } from "../../chamber/exposure.ts";
import { worktreeIn } from "../../chamber/git/worktrees.ts";
import type { Paths } from "../../chamber/paths.ts";
import {
  type AsideChange,
  asideFile,
  copyOf,
  dropGuard,
  endGuard,
  guardFiles,
  isLink,
  setAside,
  watchCliFiles,
} from "../../chamber/settings/set-aside.ts";
import { tasksFolder } from "../../chamber/tasks/folder.ts";
import { knownAgentOf } from "../../core/agent-program.ts";
import type { PutBack } from "../../core/cli-files.ts";
import { cliFiles, DOTENV, type SetAside } from "../../core/cli-files.ts";
import { messageOf } from "../../core/errors.ts";
import type { Launch } from "../../core/events.ts";
import { CHAMBER } from "../../core/runs/slots.ts";
import { staysInside } from "../../core/sandbox.ts";
import { accessFor, type Settings } from "../../core/settings.ts";
import type { Session } from "../../core/state/run.ts";
import { clip, escapeLine } from "../../core/text.ts";
import { isTaskLoop } from "../../core/vocabulary.ts";
import { tryGit } from "../../system/git.ts";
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
  const worktree = staysInside(settings, session.loop) ? null : worktreeIn(paths, folder);
  watchCliFiles(paths, session.mark, [paths.dir, ...(worktree ? [worktree.dir] : [])], cliFilesOf(settings));
}

export function cliFilesOf(settings: Settings): string[] {
  const agents = settings.providers.flatMap((provider) =>
    [null, ...settings.loops].map((loop) => knownAgentOf(accessFor(settings, provider, loop).agent)),
  );
  return cliFiles(agents.includes("gemini"));
}

/** Notes what instructs later sessions, where nothing keeps an untrusted one from writing it. */
export function guardBefore({ chamber: { paths, settings } }: Context, { session, folder }: Launch): void {
  // Beside a worktree's session, others may rightly change the chamber's files.
  if (isTaskLoop(session.loop) || (folder !== CHAMBER && settings.slots > 1)) return;
  dropGuard(paths);
  if (!session.untrusted) return;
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
      diff += `${heading(change)}${copy}\n${clip(mask(await changedLines(paths, change)), MAX_DIFF_LENGTH)}`;
    }
    return changes.length > 0 ? { names: [...new Set(changes.map(({ name }) => name))], diff } : null;
  } catch (error) {
    return { problem: messageOf(error) };
  }
}

/** After a failure the files stay watched, so no later session starts until they have been put back. */
export async function setAsideAfter(context: Context, session: Session): Promise<SetAside | null> {
  try {
    const changes = setAside(context.chamber.paths, session.mark);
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
    diff += `${heading(change)}\n${clip(mask(lines).replace(KEY_VALUE, '$1"[masked]"'), MAX_DIFF_LENGTH)}`;
  }
  return { names: changes.map(({ name }) => name), diff, record: asideFile(paths) };
}

function heading({ name, before, after }: AsideChange): string {
  const what = !after ? "removed" : isLink(after) ? "now a link" : before ? "changed" : "added";
  return `=== ${escapeLine(name)} (${what})`;
}

async function changedLines(paths: Paths, { name, before, after }: AsideChange): Promise<string> {
  const sides = [before, after].map((version) => (version ? copyOf(paths, version) : "/dev/null"));
  const args = ["diff", "--no-index", "--no-color", "--no-ext-diff", "--no-textconv", "--text", "-U1", "--", ...sides];
  const { stdout, stderr } = await tryGit(args, { cwd: "/" });
  const lines = /^@@.*/ms.exec(stdout)?.[0] ?? (stderr && `No diff of ${sides.join(" and ")}: ${stderr}`);
  return `${basename(name) === DOTENV ? lines.replace(/^([-+ ])(?:((?:export )?\w+=)|.).*/gm, "$1$2…") : lines}\n`;
}
