// What `init`, `start` and `doctor` all say about the sandbox, or about doing without it.

import { agentArgv } from "../../agents/command.ts";
import { agentsInUse } from "../../app/settings/preflight.ts";
import type { Paths } from "../../chamber/paths.ts";
import type { Config } from "../../chamber/settings/config.ts";
import { resolveEnvironment } from "../../chamber/settings/environment.ts";
import { knownAgentOf } from "../../core/agent-program.ts";
import { MAIN } from "../../core/vocabulary.ts";
import { findProgram } from "../../system/programs.ts";
import { type Finding, fault, ok, warning } from "./finding.ts";

const BY_COMMANDS =
  "is held only by its own checks, and any command that you allow it can read .cryo/env and your home folder, and reach any host";
const UNSANDBOXED: Record<string, string> = {
  codex: "can still read all that you can, such as .cryo/env and your home folder",
  pi: "can still read and change all that you can, such as .cryo/env and your home folder, and reach any host",
};

/** `inherited` is the environment that the daemon will have. */
export async function examineSandbox(paths: Paths, config: Config, inherited: NodeJS.ProcessEnv): Promise<Finding[]> {
  const environment = resolveEnvironment(config, inherited);
  const all = agentsInUse(config.settings);
  // A chamber of shell loops has an agent only by default, and may never run it.
  const isNeeded = all.some(({ isRequired }) => isRequired);
  const uses = all.filter(
    ({ provider, access }) =>
      isNeeded ||
      findProgram(agentArgv(access.agent, paths.dir)[0] ?? "", environment.forProvider(provider.name).PATH, paths.dir),
  );
  // Whoever sets CRYO_PERMISSIONS, as the image does, has a boundary of their own.
  const open = uses.flatMap(({ access }) =>
    access.permissions === "workspace" && config.sources.permissions !== "workspace"
      ? (knownAgentOf(access.agent) ?? [])
      : [],
  );
  const findings = [...new Set(open)].map((name) =>
    warning(
      `With permissions = "workspace", ${name} ${UNSANDBOXED[name] ?? BY_COMMANDS}. To hold it in, change that line to permissions = "sandbox".`,
    ),
  );

  // What keeps one from being made lies in the machine, so one try stands for all.
  const use = uses.find(({ access }) => access.permissions === "sandbox");
  if (!use) return findings;
  const [{ sandboxFor }, { trySandbox }] = await Promise.all([
    import("../../sandbox/sandbox.ts"),
    import("../../sandbox/try.ts"),
  ]);
  const work = { loop: MAIN, provider: use.provider.name, access: use.access, workDir: paths.dir };
  const why = await trySandbox(() => sandboxFor(paths, config, environment, work));
  if (why) return [(isNeeded ? fault : warning)(why), ...findings];
  return [ok("The sandbox works here. `cryo sandbox` lists what the agent can read, write and reach."), ...findings];
}
