import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import { agentArgv } from "../../agents/command.ts";
import { caller } from "../../app/call.ts";
import { Chamber } from "../../app/chamber.ts";
import { readableKept } from "../../app/settings/load.ts";
import { adviceFor, agentsInUse, checkRemotes, preflight } from "../../app/settings/preflight.ts";
import { channelAccess, refuseSharedBot } from "../../chamber/channels/setup.ts";
import { homeOf } from "../../chamber/home.ts";
import type { Paths } from "../../chamber/paths.ts";
import { type Config, parseConfig } from "../../chamber/settings/config.ts";
import { resolveEnvironment } from "../../chamber/settings/environment.ts";
import { KEPT_FILE, readApprovals, readKept } from "../../chamber/settings/kept.ts";
import { isSecret, knownSecrets } from "../../chamber/settings/secrets.ts";
import { changedFiles, ENV_FILE, readSources, SETTINGS_FILE } from "../../chamber/settings/sources.ts";
import { describeFailure } from "../../channels/failure.ts";
import { CHANNELS, type Channel, KEY_FILES } from "../../channels/registry.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import { NO_OVERRIDES } from "../../core/state/state.ts";
import { expandHome } from "../../system/folders.ts";
import { tryGit } from "../../system/git.ts";
import { findProgram } from "../../system/programs.ts";
import { readableState } from "../lifecycle/halt.ts";
import { type Finding, fault, note, ok, warning, withSetAside } from "./finding.ts";
import { examineRepository } from "./repository.ts";
import { examineSandbox } from "./sandbox.ts";

export function checkKept(paths: Paths): Finding[] {
  try {
    const kept = readKept(paths);
    if (!kept) return [note("No settings have been loaded yet. `cryo start` or `cryo tick` keeps the first copy.")];
    const changed = changedFiles(kept, readSources(paths, kept.overrides, 0, kept.files));
    if (changed.length === 0) return [ok("The settings in use are those in the files.")];
    // Never loaded by `--fix`: the edit may be the agent's.
    return [warning(`The settings in use differ from ${changed.join(", ")}. Check them, then run \`cryo reload\`.`)];
  } catch (error) {
    const isDamaged = error instanceof CryoError && error.code === "bad_settings" && !readableKept(new Chamber(paths));
    return [fault(messageOf(error), isDamaged ? () => keepAnew(paths) : undefined)];
  }
}

export function checkSettings(paths: Paths): Finding[] {
  const config = folderConfig(paths);
  resolveEnvironment(config, process.env);
  return config.warnings.length > 0 ? config.warnings.map((text) => warning(text)) : [ok("The files are valid.")];
}

export async function checkAgent(paths: Paths): Promise<Finding[]> {
  const config = workingConfig(paths);
  const environment = config && attempt(() => resolveEnvironment(config, process.env));
  if (!config || !environment) return [note("Not checked, since the settings have a fault.")];
  const warnings = [...preflight(paths, config), ...(await checkRemotes(paths, config))].map((text) => warning(text));
  const agents = agentsInUse(config.settings).flatMap(({ provider, access }) => {
    const env = environment.forProvider(provider.name);
    const argv = agentArgv(access.agent, paths.dir);
    const path = findProgram(argv[0] ?? "", env.PATH, paths.dir);
    if (!path) return [];
    const { restrictions } = adviceFor(access, argv, env);
    return [ok(`${access.agent} runs ${path}.`), ...restrictions.map(note)];
  });
  return [...agents, ...warnings];
}

export async function checkSandbox(paths: Paths): Promise<Finding[]> {
  const config = workingConfig(paths);
  const isSound = config && attempt(() => resolveEnvironment(config, process.env));
  return isSound ? examineSandbox(paths, config, process.env) : [];
}

export async function checkRepository(paths: Paths): Promise<Finding[]> {
  const config = workingConfig(paths);
  return config && attempt(() => resolveEnvironment(config, process.env)) ? examineRepository(paths, config) : [];
}

/** The folder's settings, or null if they don't parse. */
function workingConfig(paths: Paths): Config | null {
  return attempt(() => folderConfig(paths));
}

/** Unlike a load, this does not need a readable state or kept copy. */
function folderConfig(paths: Paths): Config {
  const kept = attempt(() => readKept(paths));
  const { overrides = NO_OVERRIDES } = kept ?? readableState(paths) ?? {};
  const sources = readSources(paths, overrides, Date.now(), kept?.files);
  // As for a reload, CRYO_PERMISSIONS is the one that `cryo start` had.
  return parseConfig({ ...sources, permissions: (kept ?? sources).permissions }, readApprovals(paths));
}

/** The damaged copy stays until the load has replaced it: with none, the next daemon would take the folder's unasked. */
function keepAnew(paths: Paths): Promise<string> {
  const path = join(homeOf(paths), KEPT_FILE);
  return withSetAside(path, dirname(path), async () => {
    await caller(paths)("reload");
    return "Loaded the folder's settings in place of the damaged copy, so check that they are yours.";
  });
}

function attempt<Value>(action: () => Value): Value | null {
  try {
    return action();
  } catch {
    return null;
  }
}

const REVOKE = "If it was ever pushed, replace the key.";

/** Names files and settings, and never a value. */
export async function checkKeys(paths: Paths): Promise<Finding[]> {
  const config = workingConfig(paths);
  const secretFiles = keyFiles(paths).map((path) => relative(paths.dir, path));
  const inside = secretFiles.filter((name) => !name.startsWith("../"));
  const tracked = await trackedAmong(paths, [...inside, SETTINGS_FILE, "plan.md", "loops", "cryo-agent.log"]);
  const findings = tracked.flatMap((name): Finding[] => {
    if (secretFiles.includes(name))
      return [fault(`${name} holds keys, and git tracks it. Run \`git rm --cached ${name}\` and ignore it. ${REVOKE}`)];
    if (name === "cryo-agent.log")
      return [warning(`git tracks ${name}, which holds all that the agent printed. Run \`git rm --cached ${name}\`.`)];
    return (config ? keysIn(paths, name, config) : []).map((what) =>
      fault(`git tracks ${name}, which holds ${what}. Keep it in ${ENV_FILE}, and write \${NAME} for it. ${REVOKE}`),
    );
  });
  return findings.length > 0 ? findings : [ok("No key was found in a settings file or plan that git tracks.")];
}

/** The files that exist to hold keys. */
export function keyFiles(paths: Paths): string[] {
  const envFiles = workingConfig(paths)?.file.providers.flatMap(({ env_file }) => env_file ?? []) ?? [];
  const names = [ENV_FILE, ...KEY_FILES, ...envFiles];
  return [...new Set(names.map((name) => resolve(paths.dir, expandHome(name))))];
}

async function trackedAmong({ dir }: Paths, names: string[]): Promise<string[]> {
  const { exitCode, stdout } = await tryGit(["--literal-pathspecs", "ls-files", "-z", "--", ...names], { cwd: dir });
  return exitCode === 0 ? stdout.split("\0").filter(Boolean) : [];
}

function keysIn({ dir }: Paths, name: string, config: Config): string[] {
  const { providers, notify } = config.file;
  const isSpelledOut = (value: string | undefined): boolean => value !== undefined && !value.includes("${");
  const written = [
    ...providers.flatMap((provider) =>
      Object.entries(provider.env).flatMap(([key, value]) =>
        isSecret(key, value) && isSpelledOut(value) ? `the ${key} of provider ${provider.name}` : [],
      ),
    ),
    ...(isSpelledOut(notify.webhook) ? ["the address of notify.webhook, with which anyone can post"] : []),
  ];
  if (name === SETTINGS_FILE && written.length > 0) return written;
  const path = join(dir, name);
  const text = existsSync(path) && statSync(path).isFile() ? readFileSync(path, "utf8") : "";
  return knownSecrets(config, process.env).areIn(text) ? ["the value of one of your keys"] : [];
}

/** Asks the service of each two-way channel that is on, where the channel has a way to. */
export async function checkChannels(paths: Paths): Promise<Finding[]> {
  const config = workingConfig(paths);
  return config ? (await Promise.all(CHANNELS.map((channel) => checkOne(paths, config, channel)))).flat() : [];
}

async function checkOne(paths: Paths, config: Config, channel: Channel): Promise<Finding[]> {
  const target = config.targets[channel.name];
  const check = target?.sync && (await channel.load()).check;
  if (!check) return [];
  try {
    const access = channelAccess(channel, paths, config);
    refuseSharedBot(paths, channel, access.env);
    return [ok(await check(target, access))];
  } catch (error) {
    return [fault(knownSecrets(config, process.env).mask(describeFailure(error, [])))];
  }
}
