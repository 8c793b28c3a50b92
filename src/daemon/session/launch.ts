import { readFileSync, statSync } from "node:fs";
import { split } from "shlex";
import type { Adapter, Launch, Variables } from "../../agents/adapter.ts";
import { agentArgv } from "../../agents/command.ts";
import { escapeMentions } from "../../agents/prompt/mentions.ts";
import { adapterFor } from "../../agents/registry.ts";
import { worktreeOf } from "../../chamber/git/worktrees.ts";
import { ensureHome } from "../../chamber/home.ts";
import type { ReadMessage } from "../../chamber/mail/read.ts";
import { ensureSessionFolder } from "../../chamber/sessions/folder.ts";
import { existingFolders } from "../../chamber/settings/folders.ts";
import { ENV_FILE, envFilesIn, SETTINGS_FILE, type Sources } from "../../chamber/settings/sources.ts";
import { KEY_FILES } from "../../channels/registry.ts";
import { findSpec } from "../../core/loops/specs.ts";
import { capOf } from "../../core/policy/budgets.ts";
import { accessFor, type LoopSpec } from "../../core/settings.ts";
import type { Session } from "../../core/state/session.ts";
import { MAIN } from "../../core/vocabulary.ts";
import { unless, withFile } from "../../system/files.ts";
import { type GatedChild, type GatedCommand, spawnGated } from "../../system/gate.ts";
import { childEnvironment } from "../child-environment.ts";
import type { Context } from "../context.ts";
import { writeBrief } from "./brief.ts";
import { openFresh, removeOutput, sessionFiles, writeFresh } from "./files.ts";
import { handOver } from "./hand-over.ts";
import { imagesIn } from "./images.ts";
import { LiveInput } from "./live-input.ts";

type Program = Pick<GatedCommand, "argv" | "env" | "inputPath"> & Pick<Launch, "encodeInput">;

export function adapterOf({ agent }: Session): Adapter | null {
  return agent === null ? null : adapterFor(split(agent));
}

/** Writes the prompt and spawns the session's process, which waits at its gate. */
export async function launchSession(
  context: Context,
  session: Session,
): Promise<{ child: GatedChild; given: ReadMessage[]; instructions: string[]; input: LiveInput | null }> {
  const { chamber } = context;
  const files = sessionFiles(chamber.paths, session.number);
  ensureSessionFolder(chamber.paths, session.number);
  removeOutput(files);
  const spec = findSpec(chamber.view(), session.loop);
  const worktree = worktreeOf(
    chamber.paths,
    chamber.state.loops.find(({ name }) => name === session.loop),
  );
  const cwd = worktree?.dir ?? chamber.paths.dir;
  const { hand, folders } = handOver(chamber.paths, session, adapterOf(session), cwd);
  const { text, given, instructions } = writeBrief(chamber, session, spec, worktree?.branch ?? null, hand);
  const mentions = adapterOf(session)?.mentions ?? null;
  writeFresh(files.prompt, escapeMentions(text, mentions));
  writeFresh(files.keptPrompt, context.mask(text));
  const env = {
    ...childEnvironment(context, session),
    PWD: cwd,
    CRYO_SESSION: String(session.number),
    CRYO_PROMPT_FILE: files.prompt,
  };
  const { encodeInput: encode, ...program } = chooseProgram(context, session, spec, {
    cwd,
    env,
    prompt: text,
    given,
    handed: folders(),
  });

  const spawn = (stdoutFd: number, stderrFd: number): Promise<GatedChild> =>
    spawnGated({ ...program, cwd, stdoutFd, stderrFd });
  // A known CLI's records must stay apart from its chatter. Anything else keeps the order in which it printed.
  const child = await withFile(openFresh(files.stdout), (stdoutFd) =>
    adapterOf(session)
      ? withFile(openFresh(files.stderr), (stderrFd) => spawn(stdoutFd, stderrFd))
      : spawn(stdoutFd, stdoutFd),
  );
  return {
    child,
    given,
    instructions,
    input: encode ? new LiveInput(context, session.number, child, { text, encode, mentions }) : null,
  };
}

function chooseProgram(
  { chamber }: Context,
  session: Session,
  spec: LoopSpec | null,
  {
    cwd,
    env,
    prompt,
    given,
    handed,
  }: { cwd: string; env: Variables; prompt: string; given: ReadMessage[]; handed: string[] },
): Program {
  if (spec?.action.kind === "run") return { argv: ["/bin/sh", "-c", spec.action.command], env };
  const { paths, settings } = chamber;
  const provider = settings.providers.find(({ name }) => name === session.provider) ?? settings.providers[0];
  const { agent, permissions, tools, paths: folders } = accessFor(settings, provider, spec);
  const argv = agentArgv(agent, paths.dir, cwd);
  const adapter = adapterFor(argv);
  if (!adapter) return { argv: [...argv, prompt], env };

  const scratchDir = ensureHome(paths, "scratch");
  const budgetUsd = capOf(session);
  const launch = adapter.launch({
    argv,
    permissions,
    tools,
    rules: session.grants.map(({ rule }) => rule),
    folders: [...existingFolders(paths.dir, folders), ...handed],
    keyFiles: keyFilesOf(chamber.config.sources),
    chamberDir: paths.dir,
    workDir: cwd,
    scratchDir,
    budgetUsd,
    env,
    resumes: session.resumes?.id,
    images: imagesIn(chamber, given),
    takesMail: session.loop === MAIN,
    readFile: readConfigFile,
  });
  for (const { path, text, mode } of launch.files) writeFresh(path, text, mode);
  const { encodeInput } = launch;
  const inputPath = encodeInput ? null : sessionFiles(paths, session.number).prompt;
  return { argv: launch.argv, env: { ...env, ...launch.env }, inputPath, encodeInput };
}

function keyFilesOf({ files }: Sources): string[] {
  const others = [...envFilesIn(files[SETTINGS_FILE] ?? ""), ...KEY_FILES.filter((name) => name in files)];
  return [ENV_FILE, ...others.map((name) => name.replace(/^(?:~?\/|\.\.?\/)+/, ""))];
}

/** Follows links, as the CLI does. A pipe in a file's place would block the daemon. */
function readConfigFile(path: string): string | null {
  return unless(["ENOENT", "ENOTDIR", "EACCES"], () => (statSync(path).isFile() ? readFileSync(path, "utf8") : null));
}
