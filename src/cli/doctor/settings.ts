import { dirname, join } from "node:path";
import { agentArgv } from "../../agents/command.ts";
import { adapterFor } from "../../agents/registry.ts";
import { caller } from "../../app/call.ts";
import { Chamber } from "../../app/chamber.ts";
import { readableKept } from "../../app/settings/load.ts";
import { agentsInUse, checkRemotes, preflight } from "../../app/settings/preflight.ts";
import { homeOf } from "../../chamber/home.ts";
import type { Paths } from "../../chamber/paths.ts";
import { type Config, parseConfig } from "../../chamber/settings/config.ts";
import { resolveEnvironment } from "../../chamber/settings/environment.ts";
import { KEPT_FILE, readApprovals, readKept } from "../../chamber/settings/kept.ts";
import { changedFiles, readSources } from "../../chamber/settings/sources.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import { NO_OVERRIDES } from "../../core/state/state.ts";
import { findProgram } from "../../system/programs.ts";
import { readableState } from "../lifecycle/halt.ts";
import { withSetAside } from "./aside.ts";
import { type Finding, fault, note, ok, warning } from "./finding.ts";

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
    const restrictions = adapterFor(argv)?.advise({ ...access, argv }, env).restrictions ?? [
      "It is a custom agent, so `permissions` and `tools` don't restrict it.",
    ];
    return [ok(`${access.agent} runs ${path}.`), ...restrictions.map(note)];
  });
  return [...agents, ...warnings];
}

/** The folder's settings, or null if they don't parse. */
export function workingConfig(paths: Paths): Config | null {
  return attempt(() => folderConfig(paths));
}

/** Unlike a load, this does not need a readable state or kept copy. */
function folderConfig(paths: Paths): Config {
  const kept = attempt(() => readKept(paths));
  const { overrides = NO_OVERRIDES } = kept ?? readableState(paths) ?? {};
  return parseConfig(readSources(paths, overrides, Date.now(), kept?.files), readApprovals(paths));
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
