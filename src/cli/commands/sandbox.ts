import { sessionAround } from "../../app/call.ts";
import { Chamber } from "../../app/chamber.ts";
import { resolveEnvironment } from "../../chamber/settings/environment.ts";
import { changedFiles, readSources } from "../../chamber/settings/sources.ts";
import { CryoError } from "../../core/errors.ts";
import { hostOfRule } from "../../core/sandbox.ts";
import { accessFor } from "../../core/settings.ts";
import { grantsFor } from "../../core/tool-requests.ts";
import { MAIN } from "../../core/vocabulary.ts";
import { describeSandbox, renderDescription } from "../../sandbox/describe.ts";
import type { HostRule } from "../../sandbox/network.ts";
import { sandboxFor } from "../../sandbox/sandbox.ts";
import type { Work } from "../../sandbox/subject.ts";
import { runInSandbox } from "../../sandbox/try.ts";
import type { Invocation } from "../invocation.ts";
import { warn } from "../output.ts";

export async function sandbox(invocation: Invocation): Promise<void> {
  const { paths, args } = invocation;
  if (sessionAround(paths) !== null)
    throw new CryoError("not_allowed", "cryo sandbox is for a person, so it is refused inside a session.");
  if (args.length > 0 && invocation.flag("json"))
    throw new CryoError("bad_request", "--json describes the sandbox, so it goes with no command.");
  const chamber = new Chamber(paths);
  const config = chamber.requireSettings();
  const { sources } = config;
  const changed = changedFiles(sources, readSources(paths, sources.overrides, 0, sources.files));
  if (changed.length > 0)
    warn(`This goes by the settings in use. \`cryo reload\` loads the changes in ${changed.join(", ")}.`);

  const work = workOf(chamber, invocation);
  // First, since it makes the folders that are to be read-only.
  const { loop, provider } = work;
  const opened = args.length > 0 && (await invocation.call("sandbox.open", { pid: process.pid, loop, provider })).data;
  const box = sandboxFor(paths, config, resolveEnvironment(config, process.env), work);
  const granted = grantsFor(chamber.view(), work.loop).flatMap(({ rule }) => hostOfRule(rule) ?? []);
  if (opened) {
    const end = async (): Promise<void> => {
      for (const warning of (await invocation.call("sandbox.close", opened)).data.warnings) warn(warning);
    };
    const hosts = [...box.hosts, ...granted.flatMap(rulesOfGrant)];
    process.exitCode = await runInSandbox({ ...box, hosts }, args, { stdio: "inherit" }, { ...opened, end });
    return;
  }
  const description = describeSandbox(box, granted);
  invocation.show(description, () => renderDescription(description));
}

function workOf({ paths, settings }: Chamber, invocation: Invocation): Work {
  const named = <Item extends { name: string }>(kind: string, items: Item[], name: string): Item => {
    const found = items.find((item) => item.name === name);
    if (found) return found;
    const names = items.flatMap((item) => item.name || []).join(", ") || "none";
    throw new CryoError("not_found", `There is no ${kind} "${name}". The settings in use have: ${names}.`);
  };
  const loop = invocation.text("loop") ?? MAIN;
  const provider = named("provider", settings.providers, invocation.text("provider") ?? settings.providers[0].name);
  const spec = loop === MAIN ? null : named("loop", settings.loops, loop);
  if (spec?.action.kind === "run")
    throw new CryoError("failed", `Loop ${loop} runs a command of yours, and that stays outside the sandbox.`);
  const access = accessFor(settings, provider, spec);
  if (access.permissions !== "sandbox")
    throw new CryoError(
      "failed",
      `${access.agent} runs in no sandbox, since its permissions are "${access.permissions}". Set permissions = "sandbox" in cryo.toml, and run \`cryo reload\`.`,
    );
  if (spec?.worktree) warn(`A run of ${loop} works in a worktree, and can then only read the chamber's own folder.`);
  return { loop, provider: provider.name, access, workDir: paths.dir };
}

/** A session's proxy asks the daemon about a grant. Here there may be none. */
function rulesOfGrant(host: string): HostRule[] {
  const entries = /:\d+$/.test(host) ? [host] : [`${host}:80`, `${host}:443`];
  return entries.map((entry) => ({ host: entry, access: "full", source: "hosts" }));
}
