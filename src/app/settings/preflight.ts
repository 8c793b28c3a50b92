import { existsSync } from "node:fs";
import { resolve } from "node:path";
import type { Advice, Variables } from "../../agents/adapter.ts";
import { agentArgv } from "../../agents/command.ts";
import { adapterFor } from "../../agents/registry.ts";
import { lookUp, remoteBranchOf, resolveArguments } from "../../chamber/git/repository.ts";
import type { Paths } from "../../chamber/paths.ts";
import type { Config } from "../../chamber/settings/config.ts";
import { resolveEnvironment } from "../../chamber/settings/environment.ts";
import { refuseStateInPaths } from "../../chamber/settings/folders.ts";
import { loopFile } from "../../chamber/settings/loops.ts";
import { badSetting } from "../../chamber/settings/toml.ts";
import { gitFolderFor } from "../../chamber/tasks/places.ts";
import { compileGlobs, globsProblem } from "../../chamber/watch/globs.ts";
import { isOwnFile } from "../../chamber/watch/own-files.ts";
import { abilitiesOf } from "../../core/agent-program.ts";
import { CryoError } from "../../core/errors.ts";
import type { LoopSpec } from "../../core/settings.ts";
import { type Access, accessFor, type Provider, type Settings } from "../../core/settings.ts";
import { listDirectory } from "../../system/files.ts";
import { expandHome } from "../../system/folders.ts";
import { type GitOptions, tryGit, tryGitSync } from "../../system/git.ts";
import { findProgram } from "../../system/programs.ts";

/** Whether settings that parse can also run here. Throws for what can't, and returns warnings for what may surprise. */
export function preflight(
  paths: Paths,
  config: Config,
  inherited: NodeJS.ProcessEnv = process.env,
  mayBeEmpty: boolean = false,
): string[] {
  const { settings } = config;
  const { hasPlan, loops, providers, rotateOn } = settings;
  if (!hasPlan && loops.length === 0 && !settings.tasks && !mayBeEmpty) {
    throw new CryoError(
      "failed",
      `There is no plan.md in ${paths.dir}, and no loop. Write the job into plan.md, or add a loop with \`cryo loop add\`.`,
    );
  }
  const environment = resolveEnvironment(config, inherited);
  const loopWarnings = checkLoops(
    { paths, repo: gitFolderFor(paths, config), env: environment.forProvider("") },
    loops,
  );
  const warnings = agentsInUse(settings).flatMap(({ provider, access, isRequired }) => {
    refuseStateInPaths(paths.dir, access);
    const env = environment.forProvider(provider.name);
    const argv = agentArgv(access.agent, paths.dir);
    const problem = whyNotRunnable(argv, env.PATH, paths.dir);
    if (problem && isRequired) throw new CryoError("failed", problem);
    const adapter = adapterFor(argv);
    return [
      ...(problem ? [problem] : []),
      ...adviceFor(access, argv, env).warnings,
      ...unsetSecrets(access, env),
      ...missingPaths(paths, access),
      ...costWarning(settings, provider, access, adapter?.reportsCost ?? false),
    ];
  });
  if (rotateOn === "never" && providers.length > 1) {
    warnings.push(
      `Only the first provider, ${providers[0].name}, is used, because rotate_on is "never". Set rotate_on = "provider-error" to fall back on the others.`,
    );
  }
  return [...new Set([...loopWarnings, ...warnings])];
}

/** Without a plan, main runs only for mail, so a chamber of shell loops needs no agent. */
export function agentsInUse(settings: Settings): { provider: Provider; access: Access; isRequired: boolean }[] {
  const agentLoops = settings.loops.filter(({ action }) => action.kind !== "run");
  return settings.providers.slice(0, settings.rotateOn === "never" ? 1 : undefined).flatMap((provider, index) =>
    [null, ...agentLoops].map((loop) => ({
      provider,
      access: accessFor(settings, provider, loop),
      isRequired: index === 0 && (loop !== null || settings.hasPlan),
    })),
  );
}

/** What the agent may not do with these settings, and what its CLI can't honour. */
export function adviceFor(access: Access, argv: string[], env: Variables): Advice {
  const adapter = adapterFor(argv);
  if (access.permissions !== "sandbox") {
    const own = "cryo can't restrict a program that it doesn't know, so this one may do whatever you can.";
    const asks = "cryo can refuse only what this agent chooses to ask about.";
    const restrictions = [`${abilitiesOf(access).isAcp ? asks : own} To hold it in, set permissions = "sandbox".`];
    return adapter?.advise({ ...access, argv }, env) ?? { restrictions, warnings: [] };
  }
  // In there the CLI's own checks are off, and it is told where it is.
  const inside = adapter?.advise({ argv, permissions: "full", tools: [] }, { ...env, IS_SANDBOX: "1" });
  const restriction =
    "It may run any command, in a sandbox. It can change this folder and reach its model, and your home folder " +
    "and keys are hidden. You are asked about any host that cryo.toml doesn't name.";
  return { restrictions: [restriction], warnings: inside?.warnings ?? [] };
}

export function unsetSecrets({ permissions, secrets }: Access, env: Variables): string[] {
  return Object.keys(permissions === "sandbox" ? secrets : {})
    .filter((name) => !env[name])
    .map((name) => `secrets.${name}: ${name} is not set, so the agent has none. Add the line ${name}=… to .cryo/env.`);
}

function missingPaths({ dir }: Paths, { permissions, paths, readPaths }: Access): string[] {
  return Object.entries(permissions === "sandbox" ? { paths, read_paths: readPaths } : {}).flatMap(([key, names]) =>
    names
      .filter((name) => !existsSync(resolve(dir, expandHome(name))))
      .map((name) => `${key}: "${name}" doesn't exist, and the agent can't make it. Create it, or mend the name.`),
  );
}

function whyNotRunnable([program = ""]: string[], searchPath: string | undefined, dir: string): string | null {
  if (findProgram(program, searchPath, dir)) return null;
  if (program.includes("/") && existsSync(resolve(dir, program)))
    return `The agent ${program} is not executable. Run: chmod +x ${program}`;
  return `The agent "${program}" was not found${program.includes("/") ? "" : " on PATH"}. Install it, or set \`agent\` in cryo.toml to one that you have.`;
}

function costWarning({ limits }: Settings, { price }: Provider, { agent }: Access, reportsCost: boolean): string[] {
  if (reportsCost || price || limits.costPerDay + limits.costPerMonth + limits.costTotal === 0) return [];
  return [
    `A cost limit is set, but ${agent} reports no cost of its own, so its tokens count at a high list price. ` +
      "Set provider.price = { input = 3, output = 15 } in cryo.toml (with several providers, price in each), " +
      "or have a custom agent run `cryo-agent usage --cost`.",
  ];
}

interface Site {
  paths: Paths;
  repo: string;
  env: Record<string, string | undefined>;
}

/** Whether loops that parse fit this folder. Throws with the file and the key, and returns warnings for what may surprise. */
export function checkLoops(site: Site, loops: LoopSpec[]): string[] {
  return [...loops.flatMap((loop) => checkLoop(site, loop)), ...strayFiles(site.paths)];
}

function checkLoop(site: Site, { name, action, trigger, worktree, maxOpenPrs }: LoopSpec): string[] {
  const { paths, repo, env } = site;
  const file = loopFile(name);
  const warnings: string[] = [];
  if (action.kind === "prompt_file" && !existsSync(resolve(paths.dir, action.path)))
    throw badSetting(
      file,
      "prompt_file",
      `there is no file ${action.path}. The path starts from the chamber's folder.`,
    );
  if (trigger.kind === "watch") warnings.push(...checkWatch(paths, file, trigger.globs));
  if (trigger.kind === "git") {
    const problem = trigger.paths.length > 0 && globsProblem(trigger.paths);
    if (problem) throw badSetting(file, "git.paths", problem);
    requireRepository(site, file, "git");
    checkRef(site, file, trigger.ref);
  }
  if (worktree) {
    requireRepository(site, file, "worktree");
    if (!tryGitSync(["rev-list", "-1", "--all"], { cwd: repo, env }).stdout)
      throw badSetting(file, "worktree", "the repository has no commit to start from. Commit something first.");
  }
  if (maxOpenPrs > 0 && !findProgram("gh", env.PATH, paths.dir))
    warnings.push(`${file}: max_open_prs: gh was not found on PATH, and the loop waits until it is.`);
  if (maxOpenPrs > 0 && !worktree)
    warnings.push(`${file}: max_open_prs: it counts only branches named cryo/${name}/…, which worktree = true makes.`);
  return warnings;
}

function checkWatch(paths: Paths, file: string, globs: string[]): string[] {
  const problem = globsProblem(globs);
  if (problem) throw badSetting(file, "watch", problem);
  return compileGlobs(paths.dir, globs).roots.flatMap(({ base }) => {
    const full = resolve(paths.dir, base);
    if (isOwnFile(paths, full)) return `${file}: watch: ${base} is cryo's or git's own, and never starts a loop.`;
    return existsSync(full)
      ? []
      : `${file}: watch: there is no ${base} yet. The path starts from the chamber's folder.`;
  });
}

function requireRepository({ repo, env }: Site, file: string, key: string): void {
  if (!existsSync(repo)) throw badSetting(file, key, `there is no folder ${repo}. Correct \`repo\` in cryo.toml.`);
  const { exitCode, stderr } = tryGitSync(["rev-parse", "--git-dir"], { cwd: repo, env });
  if (exitCode === null) throw badSetting(file, key, "it needs git, which could not be run. Install it.");
  if (exitCode === 0) return;
  const said = stderr.split("\n")[0];
  throw badSetting(
    file,
    key,
    `it needs a git repository around ${repo}. Run \`git init\`, name one with \`repo\` in cryo.toml, or drop the key (${said}).`,
  );
}

/** A remote's branch that was never fetched is left to `checkRemotes`. */
function checkRef({ repo, env }: Site, file: string, ref: string): void {
  const ask = (...args: string[]): ReturnType<typeof tryGitSync> => tryGitSync(args, { cwd: repo, env });
  if (ref.startsWith("-") || ask("check-ref-format", "--allow-onelevel", ref).exitCode !== 0)
    throw badRef(file, ref, "git allows no such name");
  if (ask(...resolveArguments(ref)).exitCode !== 0 && !remoteBranchOf(ref, ask("remote").stdout))
    throw badRef(file, ref, "the repository has no such branch, tag or remote. `git branch --all` lists them");
}

function badRef(file: string, ref: string, why: string): Error {
  return badSetting(file, "git.ref", `expected a ref such as "origin/main" or "main", but found "${ref}": ${why}.`);
}

/** Names that a person may well take for a loop's, such as Notepad's "nightly.toml.txt". */
function strayFiles(paths: Paths): string[] {
  return listDirectory(paths.loops)
    .filter((name) => /^[^.#].*\.(toml(\.txt)?|tml|ya?ml)$/i.test(name) && !name.endsWith(".toml"))
    .map((name) => `loops/${name} is not loaded, because its name does not end in .toml.`);
}

/** For all the loops together, and well within the time that a client waits for its answer. */
const PATIENCE_MS = 5000;

/** The part of checking settings that needs the network. Throws for a branch that its remote lacks, and warns of one that can't be asked for. */
export async function checkRemotes(paths: Paths, config: Config): Promise<string[]> {
  const subscribed = config.settings.loops.flatMap(({ name, trigger }) =>
    trigger.kind === "git" ? { file: loopFile(name), ref: trigger.ref } : [],
  );
  if (subscribed.length === 0) return [];
  const options = {
    cwd: gitFolderFor(paths, config),
    env: resolveEnvironment(config, process.env).forProvider(""),
    timeoutMs: PATIENCE_MS,
  };
  const { stdout: remotes } = await tryGit(["remote"], options);
  const fileOfRef = new Map(subscribed.map(({ ref, file }) => [ref, file]));
  return (await Promise.all([...fileOfRef].map(([ref, file]) => checkRemote(file, ref, remotes, options)))).flat();
}

async function checkRemote(file: string, ref: string, remotes: string, options: GitOptions): Promise<string[]> {
  const source = remoteBranchOf(ref, remotes);
  if (!source || (await tryGit(resolveArguments(ref), options)).exitCode === 0) return [];
  const answer = await lookUp(source, options);
  if (answer === "missing") throw badRef(file, ref, `${source.remote} has no branch ${source.branch}`);
  return answer === "found"
    ? []
    : [`${file}: git.ref: ${ref} was never fetched, and ${source.remote} can't be reached now.`];
}
