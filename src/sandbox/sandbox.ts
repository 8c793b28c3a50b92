// What a process in the sandbox is given. The launcher, `cryo sandbox` and the prompt all go by this.

import type { Needs, Variables } from "../agents/adapter.ts";
import { agentArgv } from "../agents/command.ts";
import { modelsFor } from "../agents/models.ts";
import { adapterFor } from "../agents/registry.ts";
import { ensureHome } from "../chamber/home.ts";
import type { Paths } from "../chamber/paths.ts";
import type { Config } from "../chamber/settings/config.ts";
import type { Environment } from "../chamber/settings/environment.ts";
import { readConfigFile } from "../system/files.ts";
import { type Network, networkFor } from "./network.ts";
import { type PathRule, pathsFor } from "./paths.ts";
import type { Subject, Work } from "./subject.ts";
import { subjectOf } from "./subject.ts";
import { outerVariables, variablesFor } from "./variables.ts";

export interface Sandbox extends Network {
  workDir: string;
  /** Sorted. The longest path that fits decides. */
  paths: PathRule[];
  /** All but the secrets. */
  env: Variables;
  /** For the programs that make the sandbox. */
  outerEnv: Variables;
}

export function sandboxFor(paths: Paths, config: Config, environment: Environment, work: Work): Sandbox {
  const subject = subjectOf(paths, config, environment, work);
  const { workDir, untrusted } = work;
  // What a stranger's mail made an agent leave in its home must not reach the owner's sessions.
  const home = ensureHome(paths, "sandbox", untrusted ? "strangers" : "home");
  const needs = needsOf(subject, home);
  const network = networkFor(subject, needs);
  const rules = pathsFor({ ...subject, home, needs });
  const env = variablesFor(subject, needs, network, home);
  return { ...network, workDir, paths: rules, env, outerEnv: outerVariables(subject, rules) };
}

function needsOf({ paths, access, workDir, env, untrusted }: Subject, ownHome: string): Needs {
  const argv = agentArgv(access.agent, paths.dir, workDir);
  const adapter = adapterFor(argv);
  const request = { argv, env, workDir, ownHome, untrusted: untrusted === true, readFile: readConfigFile };
  const models = modelsFor(adapter?.keyVariables ?? [], env);
  return adapter?.needs?.(request) ?? { models, quietHosts: [], env: {}, readable: [], writable: [] };
}
