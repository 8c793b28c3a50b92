import { delimiter, join } from "node:path";
import { split } from "shlex";
import type { Variables } from "../agents/adapter.ts";
import { adapterFor } from "../agents/registry.ts";
import { ensureHome } from "../chamber/home.ts";
import { quote } from "../chamber/mail/format.ts";
import type { Paths } from "../chamber/paths.ts";
import type { Inherited } from "../chamber/settings/env-file.ts";
import { othersVariables, variablesIn } from "../chamber/settings/environment.ts";
import { loopFile } from "../chamber/settings/loops.ts";
import { accessFor } from "../core/settings.ts";
import { runOf } from "../core/state/state.ts";
import { MAIN } from "../core/vocabulary.ts";
import { readOwnFile } from "../system/files.ts";
import type { GatedChild, GatedCommand } from "../system/gate.ts";
import { spawnGated } from "../system/gate.ts";
import { nodePath, ownProgramPath, programPath } from "../system/installation.ts";
import { replaceFile } from "../system/safe-write.ts";
import type { Context } from "./context.ts";

// The one place where the daemon starts a session, a check or a job.

const DEFAULT_PATH = "/usr/local/bin:/usr/bin:/bin";

/** Whose work a process is. That decides what it is given. */
export interface Lineage {
  /** Every process that it starts carries this, so that all of them can be found and ended. */
  mark: string;
  loop: string;
  /** Of a session. A check and a job have neither. */
  provider?: string;
  agent?: string | null;
}

/** `env` is laid over what its lineage gets. It waits at its gate until it is released. */
export function launchProcess(context: Context, lineage: Lineage, command: GatedCommand): Promise<GatedChild> {
  return spawnGated({ ...command, env: { ...environmentFor(context, lineage), PWD: command.cwd, ...command.env } });
}

export function environmentFor(context: Context, lineage: Lineage): Variables {
  const { paths, state } = context.chamber;
  const { mark, loop } = lineage;
  const base = neededVariables(context, lineage);
  const hookCall = runOf(state, loop)?.hookCall;
  return {
    ...base,
    PATH: [ensureShim(paths), base.PATH || DEFAULT_PATH].join(delimiter),
    CRYO_DIR: paths.dir,
    CRYO_LOOP: loop,
    CRYO_RUN: mark,
    CRYO_HOOK_FILE: hookCall ? join(paths.dir, hookCall.file) : undefined,
    CRYO_SESSION: undefined,
    CRYO_PROMPT_FILE: undefined,
  };
}
/** Leaves out what only cryo or another provider uses, unless the user's own settings for this work name it. */
function neededVariables({ chamber, environment }: Context, { loop, provider = "", agent }: Lineage): Inherited {
  const { config, settings } = chamber;
  const all = environment().forProvider(provider);
  const keysOf = (command: string): string[] | undefined => adapterFor(split(command))?.keyVariables;
  const agents = settings.providers.map((one) => accessFor(settings, one, null).agent);
  // A check or a job may call the usual agent itself.
  const ownKeys = keysOf(agent ?? agents[0] ?? "");
  // Nothing says which keys a custom agent reads.
  const cliKeys = ownKeys ? agents.flatMap((command) => keysOf(command) ?? []) : [];
  const ownSettings = loop === MAIN ? settings.validate : config.sources.files[loopFile(loop)];
  const needed = [...(ownKeys ?? []), ...environment().setBy(provider), ...variablesIn(ownSettings ?? "")];
  const withheld = [...othersVariables(config, all, provider), ...cliKeys].filter((name) => !needed.includes(name));
  return Object.fromEntries(Object.entries(all).filter(([name]) => !withheld.includes(name)));
}

/** A folder with a `cryo-agent` of this very version. It lies outside the chamber, since the agent may run it unasked. */
function ensureShim(paths: Paths): string {
  const folder = ensureHome(paths, "bin");
  const path = join(folder, "cryo-agent");
  const script = [
    "#!/bin/sh",
    // Extra certificates triple Node's start, and cryo-agent needs none.
    "unset NODE_EXTRA_CA_CERTS NODE_OPTIONS",
    `program=${quote(ownProgramPath("cryo-agent"))}`,
    // A job may outlive this daemon, and its copy of the program.
    `[ -f "$program" ] || program=${quote(programPath("cryo-agent"))}`,
    `exec ${quote(nodePath())} "$program" "$@"\n`,
  ].join("\n");
  if (readOwnFile(path) !== script) replaceFile(path, script, 0o700);
  return folder;
}
