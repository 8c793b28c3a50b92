import type { Variables } from "../agents/adapter.ts";
import { keysOfAgents } from "../agents/registry.ts";
import type { Paths } from "../chamber/paths.ts";
import type { Config } from "../chamber/settings/config.ts";
import { type Environment, neededVariables } from "../chamber/settings/environment.ts";
import type { Access } from "../core/settings.ts";

/** The work that a sandbox is for. */
export interface Work {
  loop: string;
  provider: string;
  access: Access;
  workDir: string;
  /** It is on a stranger's mail. */
  untrusted?: boolean;
  /** A session's way to the daemon. */
  endpoint?: string;
  /** Folders of what cryo made for it, and the files that came with a stranger's mail. */
  handed?: string[];
}

export interface Subject extends Work {
  paths: Paths;
  config: Config;
  /** What it would get with no sandbox. */
  env: Variables;
  /** Which of those the chamber's own files set. The others are the daemon's. */
  ownNames: string[];
  /** The values of the variables in `[secrets]`. */
  secrets: Variables;
}

export function subjectOf(paths: Paths, config: Config, environment: Environment, work: Work): Subject {
  const { loop, provider, access } = work;
  const all = environment.forProvider(provider);
  const env = neededVariables(config, environment, { loop, provider, ...keysOfAgents(config.settings, access.agent) });
  const secrets = Object.fromEntries(Object.keys(access.secrets).map((name) => [name, all[name]]));
  return {
    ...work,
    paths,
    config,
    env,
    secrets,
    ownNames: [...environment.setByChamber, ...environment.setBy(provider)],
  };
}
