import { realpathSync } from "node:fs";
import { delimiter, join, resolve } from "node:path";
import { split } from "shlex";
import type { Variables } from "../agents/adapter.ts";
import { flagValues } from "../agents/flags.ts";
import { modelsFor } from "../agents/models.ts";
import { adapterFor, keysOfAgents } from "../agents/registry.ts";
import { leaveStandIn, useStandIn } from "../chamber/git/stand-in.ts";
import { standInOf, worktreeOf } from "../chamber/git/worktrees.ts";
import { ensureHome } from "../chamber/home.ts";
import { attachmentFile } from "../chamber/mail/attachments.ts";
import { quote } from "../chamber/mail/format.ts";
import type { Paths } from "../chamber/paths.ts";
import { readEnvFile } from "../chamber/settings/env-file.ts";
import { neededVariables } from "../chamber/settings/environment.ts";
import { isSecret } from "../chamber/settings/secrets.ts";
import { ENV_FILE } from "../chamber/settings/sources.ts";
import { encodeState } from "../chamber/state/codec.ts";
import { keepStateCopy } from "../chamber/state/file.ts";
import { hasSandbox, sandboxOfChecks } from "../core/sandbox.ts";
import { runOf } from "../core/state/state.ts";
import { repositoryOf, withoutAgentsHooks } from "../sandbox/git.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";
import type { Work } from "../sandbox/subject.ts";
import { wrap } from "../sandbox/wrap.ts";
import { readConfigFile, readOwnFile, statOf } from "../system/files.ts";
import { isWithin } from "../system/folders.ts";
import type { GatedChild, GatedCommand } from "../system/gate.ts";
import { spawnGated } from "../system/gate.ts";
import { nodePath, ownProgramPath, programPath } from "../system/installation.ts";
import { replaceFile } from "../system/safe-write.ts";
import type { Context } from "./context.ts";
import { setAsideNow } from "./session/cli-files.ts";

// The one place where the daemon starts a session, a check or a job.

const DEFAULT_PATH = "/usr/local/bin:/usr/bin:/bin";

/** The CLIs' own settings, and what any program needs to find its files and the network. */
const WAY_TO_MODEL =
  /^(?:ANTHROPIC|CLAUDE|OPENAI|CODEX|GEMINI|GOOGLE|OPENCODE|PI|DISABLE|XDG|LC|SSL_CERT)_|^(?:PATH|HOME|LANG|TZ|IS_SANDBOX|NODE_EXTRA_CA_CERTS|(?:HTTPS?|ALL|NO)_PROXY)$/i;
/** These hold no key, but lead to a program that uses one for whoever asks. */
const KEY_AGENTS = ["SSH_AUTH_SOCK", "GPG_AGENT_INFO", "GIT_ASKPASS", "SSH_ASKPASS"];

/** Whose work a process is. That decides what it is given. */
export interface Lineage {
  /** Every process that it starts carries this, so that all of them can be found and ended. */
  mark: string;
  loop: string;
  /** Of a session. A check and a job have neither. */
  provider?: string;
  agent?: string | null;
  untrusted?: boolean;
  /** Of a check: it is cryo's or the user's own command, and runs nothing that an agent wrote. */
  isOwn?: boolean;
  /** It is cryo's own reset of its folder, so what it changes there is no agent's change. */
  resets?: boolean;
}

interface Prepared extends Sandbox {
  /** Has what the sandbox can't keep read-only watched, until it has ended. */
  noteOpening(lineage: Lineage): void;
  mayName(name: string): boolean;
}

export interface Command extends GatedCommand {
  /** From `sandboxAround`. `closeSandbox` must follow the command's end. */
  sandbox: Prepared | null;
  /** The start of a command line that runs it, and stays outside the sandbox. */
  keeper?: string[];
}

/** `env` is laid over what its lineage gets. It waits at its gate until it is released. */
export async function launchProcess(context: Context, lineage: Lineage, command: Command): Promise<GatedChild> {
  const { sandbox, keeper = [] } = command;
  if (!sandbox && command.cwd !== context.chamber.paths.dir && statOf(standInOf(command.cwd))) {
    void setAsideNow(context);
    await leaveStandIn(command.cwd);
  }
  const env: Variables = { ...environmentFor(context, lineage, sandbox?.env), PWD: command.cwd, ...command.env };
  if (sandbox) sandbox.noteOpening(lineage);
  else if (hasSandbox(context.chamber.settings)) {
    void setAsideNow(context);
    if (!lineage.agent) Object.assign(env, withoutAgentsHooks(command.cwd, env));
  }
  const whose = { mark: lineage.mark, asks: { dir: context.chamber.paths.dir, loop: lineage.loop } };
  const plain = { ...command, env };
  const whole = sandbox ? wrap(sandbox, whose, plain) : plain;
  return spawnGated({ ...command, ...whole, argv: [...keeper, ...whole.argv] });
}

/** Null for work that runs in none. */
export async function sandboxAround(context: Context, work: Work | null): Promise<Prepared | null> {
  if (work?.access.permissions !== "sandbox") return null;
  const { chamber, environment } = context;
  const [{ canSee, sandboxFor }, later] = await Promise.all([
    import("../sandbox/sandbox.ts"),
    import("../sandbox/later.ts"),
  ]);
  const { paths, config } = chamber;
  const worktree = work.untrusted ? worktreeOf(paths, chamber.state, work.loop) : null;
  const repository = worktree && repositoryOf(worktree.dir);
  if (repository?.root === work.workDir && worktree && repository.gitDir !== repository.commonDir)
    await useStandIn(worktree.dir, repository.gitDir, worktree.branch);
  later.prepareChamber(paths, config, work);
  const hookCall = work.untrusted ? runOf(chamber.state, work.loop)?.hookCall : null;
  const hookBody = hookCall && attachmentFile(paths, hookCall.file);
  const handed = [...(work.handed ?? []), ...(hookBody ? [hookBody] : []), ensureShim(paths)];
  const sandbox = sandboxFor(paths, config, environment(), { ...work, handed });
  const noteOpening = (lineage: Lineage): void => {
    keepStateCopy(paths, encodeState(chamber.state, chamber.zone));
    later.noteOpening(paths, config, sandbox, lineage);
  };
  // What a loop watches outside the chamber, the user has named. Inside, the agent may have made a link.
  const mayName = (name: string): boolean =>
    !isWithin(resolve(paths.dir, name), paths.dir) || canSee(sandbox, resolve(paths.dir, name));
  return { ...sandbox, noteOpening, mayName };
}

/** The sandbox for a command that runs what a loop's agent wrote. */
export function sandboxForCommand(context: Context, loop: string, workDir: string): Promise<Prepared | null> {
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
    CRYO_UNTRUSTED: lineage.untrusted ? "1" : undefined,
    CRYO_HOOK_FILE: hookCall ? join(paths.dir, hookCall.file) : undefined,
    CRYO_SESSION: undefined,
    CRYO_PROMPT_FILE: undefined,
  };
}

function variablesOf(context: Context, lineage: Lineage): Variables {
  const [{ chamber, environment }, { loop, provider = "", agent = null }] = [context, lineage];
  const needed = neededVariables(chamber.config, environment(), {
    loop,
    provider,
    // A session with no agent is a loop's command.
    isOwn: lineage.isOwn || lineage.agent === null,
    ...keysOfAgents(chamber.settings, agent),
  });
  return lineage.untrusted ? withoutSecrets(context, lineage, needed) : needed;
}

/** Nothing says whether a line of the env file is a secret, so of those only what leads to the model stays. */
function withoutSecrets(
  { chamber, environment }: Context,
  { provider = "", agent }: Lineage,
  all: Variables,
): Variables {
  const argv = split(agent ?? "");
  const adapter = adapterFor(argv);
  const named = adapter
    ?.modelSettings?.({ argv, env: all, workDir: chamber.paths.dir, readFile: readConfigFile })
    ?.match(/\w+/g);
  const ofModel = [
    ...(adapter?.keyVariables ?? modelsFor(Object.keys(all), all).flatMap(({ keys }) => keys)),
    ...(named ?? []),
    ...environment().setBy(provider),
    ...keysNamedBy(argv),
  ];
  const inFile = readEnvFile(chamber.config.sources.files[ENV_FILE] ?? "", all);
  const isSafe = (name: string, value: string): boolean =>
    !isSecret(name, value) && !KEY_AGENTS.includes(name) && (!Object.hasOwn(inFile, name) || WAY_TO_MODEL.test(name));
  return Object.fromEntries(
    Object.entries(all).filter(([name, value]) => ofModel.includes(name) || isSafe(name, value ?? "")),
  );
}

/** As `--model groq/llama` names GROQ_API_KEY. */
function keysNamedBy(argv: string[]): string[] {
  return flagValues(argv, "--model", "-m", "--provider").map(
    (name) => `${name.split("/")[0]?.toUpperCase().replaceAll("-", "_")}_API_KEY`,
  );
}

/** A folder with a `cryo-agent` of this very version. It lies outside the chamber, since the agent may run it unasked. */
function ensureShim(paths: Paths): string {
  // A link on the way to it would be hidden in the sandbox.
  const folder = realpathSync(ensureHome(paths, "bin"));
  const path = join(folder, "cryo-agent");
  const script = [
    "#!/bin/sh",
    // Extra certificates triple Node's start, and cryo-agent needs none, nor a proxy.
    "unset NODE_EXTRA_CA_CERTS NODE_OPTIONS NODE_USE_ENV_PROXY",
    `program=${quote(ownProgramPath("cryo-agent"))}`,
    // A job may outlive this daemon, and its copy of the program.
    `[ -f "$program" ] || program=${quote(programPath("cryo-agent"))}`,
    `exec ${quote(nodePath())} "$program" "$@"\n`,
  ].join("\n");
  if (readOwnFile(path) !== script) replaceFile(path, script, 0o700);
  return folder;
}
