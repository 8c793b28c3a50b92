import { realpathSync } from "node:fs";
import { delimiter, join } from "node:path";
import type { Variables } from "../agents/adapter.ts";
import { keysOfAgents } from "../agents/registry.ts";
import { ensureHome } from "../chamber/home.ts";
import { quote } from "../chamber/mail/format.ts";
import type { Paths } from "../chamber/paths.ts";
import { neededVariables } from "../chamber/settings/environment.ts";
import { sandboxOfChecks } from "../core/sandbox.ts";
import { runOf } from "../core/state/state.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Work } from "../sandbox/subject.ts";
import { wrap } from "../sandbox/wrap.ts";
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

export interface Command extends GatedCommand {
  /** From `sandboxAround`. `closeSandbox` must follow the command's end. */
  sandbox: Sandbox | null;
  /** The start of a command line that runs it, and stays outside the sandbox. */
  keeper?: string[];
}

/** `env` is laid over what its lineage gets. It waits at its gate until it is released. */
export function launchProcess(context: Context, lineage: Lineage, command: Command): Promise<GatedChild> {
  const { sandbox, keeper = [] } = command;
  const env = { ...environmentFor(context, lineage, sandbox?.env), PWD: command.cwd, ...command.env };
  const whose = { mark: lineage.mark, asks: { dir: context.chamber.paths.dir, loop: lineage.loop } };
  const plain = { ...command, env };
  const whole = sandbox ? wrap(sandbox, whose, plain) : plain;
  return spawnGated({ ...command, ...whole, argv: [...keeper, ...whole.argv] });
}

/** Null for work that runs in none. */
export async function sandboxAround({ chamber, environment }: Context, work: Work | null): Promise<Sandbox | null> {
  if (work?.access.permissions !== "sandbox") return null;
  const { sandboxFor } = await import("../sandbox/sandbox.ts");
  const handed = [...(work.handed ?? []), ensureShim(chamber.paths)];
  return sandboxFor(chamber.paths, chamber.config, environment(), { ...work, handed });
}

/** The sandbox for a command that runs what a loop's agent wrote. */
export function sandboxForCommand(context: Context, loop: string, workDir: string): Promise<Sandbox | null> {
  const found = sandboxOfChecks(context.chamber.view(), loop);
  return sandboxAround(context, found && { ...found, loop, workDir });
}

export function environmentFor(
  context: Context,
  lineage: Lineage,
  base: Variables = variablesOf(context, lineage),
): Variables {
  const { paths, state } = context.chamber;
  const { mark, loop } = lineage;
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

function variablesOf({ chamber, environment }: Context, { loop, provider = "", agent = null }: Lineage): Variables {
  return neededVariables(chamber.config, environment(), { loop, provider, ...keysOfAgents(chamber.settings, agent) });
}

/** A folder with a `cryo-agent` of this very version. It lies outside the chamber, since the agent may run it unasked. */
function ensureShim(paths: Paths): string {
  // A link on the way to it would be hidden in the sandbox.
  const folder = realpathSync(ensureHome(paths, "bin"));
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
