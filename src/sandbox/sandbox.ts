// What a process in the sandbox is given. The launcher, `cryo sandbox` and the prompt all go by this.

import { homedir } from "node:os";
import { dirname, resolve } from "node:path";
import type { Needs, Variables } from "../agents/adapter.ts";
import { agentArgv } from "../agents/command.ts";
import { adapterFor } from "../agents/registry.ts";
import { ensureHome } from "../chamber/home.ts";
import type { Paths } from "../chamber/paths.ts";
import type { Config } from "../chamber/settings/config.ts";
import type { Environment } from "../chamber/settings/environment.ts";
import { readConfigFile } from "../system/files.ts";
import { realPathOf } from "../system/folders.ts";
import { readKeychain } from "./logins.ts";
import { type Network, networkFor } from "./network.ts";
import { type PathRule, pathsFor, ruleFor } from "./paths.ts";
import { registryFiles } from "./registries.ts";
import { type SetUp, setUpIn } from "./set-up.ts";
import type { Subject, Work } from "./subject.ts";
import { subjectOf } from "./subject.ts";
import { outerVariables, variablesFor } from "./variables.ts";

export interface Sandbox extends Network, Pick<SetUp, "links" | "logins"> {
  workDir: string;
  /** Sorted. The longest path that fits decides. */
  paths: PathRule[];
  /** All but the secrets. */
  env: Variables;
  /** What is put into its home at each start, by name. An empty one is taken away again. */
  homeFiles: Record<string, string>;
  /** For the programs that make the sandbox. */
  outerEnv: Variables;
}

export function sandboxFor(paths: Paths, config: Config, environment: Environment, work: Work): Sandbox {
  const subject = subjectOf(paths, config, environment, work);
  const { workDir, untrusted } = work;
  // What a stranger's mail made an agent leave in its home must not reach the owner's sessions.
  const home = ensureHome(paths, "sandbox", untrusted ? "strangers" : "home");
  const read: string[] = [];
  const needs = needsOf(subject, read);
  const reach = networkFor(subject, needs);
  const setUp = setUpIn(home, needs, reach.secrets, read);
  const { links, logins } = setUp;
  const network = { ...reach, links, logins, secrets: [...reach.secrets, ...setUp.secrets] };
  const rules = pathsFor({ ...subject, home, needs: setUp });
  const env = variablesFor(subject, setUp, network, home);
  const homeFiles = registryFiles(subject.env);
  return { ...network, workDir, paths: rules, env, homeFiles, outerEnv: outerVariables(subject, rules) };
}

/** Whether a path from its working folder, and what that leads to, can be seen inside. */
export function canSee({ paths, workDir }: Sandbox, name: string): boolean {
  const path = resolve(workDir, name);
  return [dirname(path), path].every(
    (one) => (ruleFor(paths, realPathOf(one) ?? one)?.access ?? "hidden") !== "hidden",
  );
}

/** Adds the files that the adapter looks at to `read`. */
function needsOf({ paths, access, workDir, env, untrusted = false }: Subject, read: string[]): Needs {
  const argv = agentArgv(access.agent, paths.dir, workDir);
  const readFile = (path: string): string | null => {
    read.push(path);
    return readConfigFile(path);
  };
  const request = { argv, env, home: env.HOME || homedir(), workDir, untrusted, readFile, readKeychain };
  return adapterFor(argv)?.needs(request) ?? { models: [], quietHosts: [], env: {}, folders: [] };
}
