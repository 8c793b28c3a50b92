import { existsSync } from "node:fs";
import { resolve } from "node:path";
import { agentArgv } from "../../agents/command.ts";
import { adapterFor } from "../../agents/registry.ts";
import type { Paths } from "../../chamber/paths.ts";
import type { Config } from "../../chamber/settings/config.ts";
import { resolveEnvironment } from "../../chamber/settings/environment.ts";
import { refuseStateInPaths } from "../../chamber/settings/folders.ts";
import { CryoError } from "../../core/errors.ts";
import { type Access, accessFor, type Provider, type Settings } from "../../core/settings.ts";
import { findProgram } from "../../system/programs.ts";
import { checkLoops } from "./check-loops.ts";

/** Whether settings that parse can also run here. Throws for what can't, and returns warnings for what may surprise. */
export function preflight(
  paths: Paths,
  config: Config,
  inherited: NodeJS.ProcessEnv = process.env,
  mayBeEmpty: boolean = false,
): string[] {
  const { settings } = config;
  const { hasPlan, loops, providers, rotateOn } = settings;
  if (!hasPlan && loops.length === 0 && !mayBeEmpty) {
    throw new CryoError(
      "failed",
      `There is no plan.md in ${paths.dir}, and no loop. Write the job into plan.md, or add a loop with \`cryo loop add\`.`,
    );
  }
  const environment = resolveEnvironment(config, inherited);
  const loopWarnings = checkLoops({ paths, env: environment.forProvider("") }, loops);
  const warnings = agentsInUse(settings).flatMap(({ provider, access, isRequired }) => {
    refuseStateInPaths(paths.dir, access);
    const env = environment.forProvider(provider.name);
    const argv = agentArgv(access.agent, paths.dir);
    const problem = whyNotRunnable(argv, env.PATH, paths.dir);
    if (problem && isRequired) throw new CryoError("failed", problem);
    const adapter = adapterFor(argv);
    const advice = adapter?.advise({ ...access, argv }, env).warnings ?? [];
    return [
      ...(problem ? [problem] : []),
      ...advice,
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

function whyNotRunnable([program = ""]: string[], searchPath: string | undefined, dir: string): string | null {
  if (findProgram(program, searchPath, dir)) return null;
  if (program.includes("/") && existsSync(resolve(dir, program)))
    return `The agent ${program} is not executable. Run: chmod +x ${program}`;
  return `The agent "${program}" was not found${program.includes("/") ? "" : " on PATH"}. Install it, or set \`agent\` in cryo.toml to one that you have.`;
}

function costWarning({ limits }: Settings, { price }: Provider, { agent }: Access, reportsCost: boolean): string[] {
  if (reportsCost || price || limits.costPerDay + limits.costPerMonth === 0) return [];
  return [
    `A cost limit is set, but ${agent} reports no cost of its own, so its tokens count at a high list price. ` +
      "Set provider.price = { input = 3, output = 15 } in cryo.toml (with several providers, price in each), " +
      "or have a custom agent run `cryo-agent usage --cost`.",
  ];
}
