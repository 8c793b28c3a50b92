import { dirname, join, resolve } from "node:path";
import type { LaunchRequest } from "../../agents/adapter.ts";
import { agentArgv } from "../../agents/command.ts";
import type { Driver } from "../../agents/driver.ts";
import type { Chamber } from "../../app/chamber.ts";
import { worktreeIn } from "../../chamber/git/worktrees.ts";
import { ensureHome } from "../../chamber/home.ts";
import { attachmentFile, attachmentsOf } from "../../chamber/mail/attachments.ts";
import type { ReadMessage } from "../../chamber/mail/read.ts";
import { ensureSessionFolder, sessionFolder } from "../../chamber/sessions/folder.ts";
import { existingFolders } from "../../chamber/settings/folders.ts";
import type { Sources } from "../../chamber/settings/sources.ts";
import { ENV_FILE, envFilesIn, keyFilesNamedIn, SETTINGS_FILE } from "../../chamber/settings/sources.ts";
import { MIB } from "../../chamber/size-limits.ts";
import { KEY_FILES } from "../../channels/registry.ts";
import { takesModel } from "../../core/agent-program.ts";
import type { Launch } from "../../core/events.ts";
import { hostOfRule } from "../../core/sandbox.ts";
import { runOf } from "../../core/state/state.ts";
import { isFromStranger } from "../../core/trust.ts";
import { MAIN } from "../../core/vocabulary.ts";
import { readConfigFile, statOf, withFile } from "../../system/files.ts";
import { expandHome, isWithin, realPathOf } from "../../system/folders.ts";
import type { GatedChild } from "../../system/gate.ts";
import type { Context } from "../context.ts";
import { environmentFor, launchProcess, sandboxAround } from "../launcher.ts";
import { handOver, writeBrief } from "./brief.ts";
import { openFresh, removeOutput, sessionFiles, writeFresh } from "./files.ts";

export interface Launched {
  child: GatedChild;
  given: ReadMessage[];
  instructions: string[];
}

/** Writes the prompt, and spawns the session's process as the core has decided. It waits at its gate. */
export async function launchSession(context: Context, launch: Launch, driver: Driver): Promise<Launched> {
  const { chamber, mask } = context;
  const { paths } = chamber;
  const { session, spec, access, budgetUsd } = launch;
  const files = sessionFiles(paths, session.number);
  ensureSessionFolder(paths, session.number);
  removeOutput(files);
  const worktree = worktreeIn(paths, launch.folder);
  const cwd = worktree?.dir ?? paths.dir;

  const { hand, folders, handedFolder } = handOver(paths, session, driver.cannotRead, cwd);
  const scratchDir = ensureHome(paths, "scratch", session.loop);
  const { loop, provider, untrusted } = session;
  const [endpoint, handed] = [
    dirname(files.prompt),
    [
      scratchDir,
      sessionFolder(paths, session.number),
      handedFolder(),
      ...(untrusted ? strangersFiles(chamber, launch) : []),
    ],
  ];
  const sandbox = await sandboxAround(
    context,
    access && { loop, provider, untrusted, access, workDir: cwd, endpoint, handed },
  );
  const { text, given, instructions } = await writeBrief(chamber, launch, worktree?.branch ?? null, hand, sandbox);
  const own = {
    CRYO_SESSION: String(session.number),
    CRYO_PROMPT_FILE: files.prompt,
    CRYO_TASK: session.task ?? undefined,
    CRYO_STAGE: session.task === null ? undefined : session.isReview ? "review" : "work",
  };
  const request: LaunchRequest = {
    argv:
      spec.action.kind === "run"
        ? ["/bin/sh", "-c", spec.action.command]
        : agentArgv(session.agent ?? "", paths.dir, cwd),
    permissions: access?.permissions === "workspace" ? "workspace" : "full",
    tools: access?.tools ?? [],
    rules: session.grants.flatMap(({ rule }) => (hostOfRule(rule) === null ? rule : [])),
    folders: session.isKnown ? [...existingFolders(paths.dir, access?.paths ?? []), ...folders()] : [],
    keyFiles: keyFilesOf(chamber.config.sources),
    keyPaths: keyFilesNamedIn(chamber.config.sources.files[SETTINGS_FILE] ?? "").flatMap(
      (name) => realPathOf(resolve(paths.dir, expandHome(name))) ?? [],
    ),
    chamberDir: paths.dir,
    workDir: cwd,
    scratchDir,
    budgetUsd,
    env: { ...environmentFor(context, session, sandbox?.env), ...own },
    model: access && takesModel(access) ? access.model : undefined,
    resumes: session.resumes?.id,
    images: imagesIn(chamber, given),
    untrusted: session.untrusted,
    takesMail: session.loop === MAIN && !session.untrusted,
    // The agent may have left a link in its home, or in its CLI's folder beside that.
    readFile: (path) => (sandbox?.env.HOME && isWithin(path, dirname(sandbox.env.HOME)) ? null : readConfigFile(path)),
  };
  const { argv, env, prompt, stdin, files: needed } = driver.command(request, text);
  for (const file of needed) writeFresh(file.path, file.text, file.mode);
  writeFresh(files.prompt, prompt);
  for (const path of files.keptPrompts) writeFresh(path, mask(text));

  const inputPath = { prompt: files.prompt, open: null, none: undefined }[stdin];
  const spawn = (stdoutFd: number, stderrFd: number): Promise<GatedChild> =>
    launchProcess(context, session, { argv, cwd, env: { ...own, ...env }, inputPath, stdoutFd, stderrFd, sandbox });
  // Plain text keeps the order in which it was printed.
  const child = await withFile(openFresh(files.stdout), (stdoutFd) =>
    driver.format === "text"
      ? spawn(stdoutFd, stdoutFd)
      : withFile(openFresh(files.stderr), (stderrFd) => spawn(stdoutFd, stderrFd)),
  );
  return { child, given, instructions };
}

/** What came with its own mail. All other attachments are hidden from it. */
function strangersFiles({ paths, inbox }: Chamber, { mail }: Launch): string[] {
  return [...inbox.messages(mail, Date.now())]
    .filter(isFromStranger)
    .flatMap(attachmentsOf)
    .flatMap((path) => attachmentFile(paths, path) ?? []);
}

function keyFilesOf({ files }: Sources): string[] {
  const others = [...envFilesIn(files[SETTINGS_FILE] ?? ""), ...KEY_FILES.filter((name) => name in files)];
  return [ENV_FILE, ...others.map((name) => name.replace(/^(?:~?\/|\.\.?\/)+/, ""))];
}

const IMAGE = /\.(?:png|jpe?g|gif|webp)$/i;
const MAX_IMAGES = 10;
const MAX_IMAGE_BYTES = 5 * MIB;

/** The latest pictures in the mail, as absolute paths. The prompt names every file, so the agent can open the others. */
function imagesIn({ paths, state }: Chamber, given: ReadMessage[]): string[] {
  // A picture that the provider refuses would fail every retry too.
  const hasFailed = ({ name }: ReadMessage): boolean =>
    state.main.strangers.failed.includes(name) ||
    (Boolean(runOf(state, MAIN)?.retries) && state.main.unanswered.includes(name));
  const files = given
    .filter((message) => !hasFailed(message))
    .flatMap((message) => [
      join(paths.inbox, message.name),
      ...attachmentsOf(message).flatMap((path) => attachmentFile(paths, path) ?? []),
    ]);
  const fits = (path: string): boolean => {
    const size = statOf(path)?.size ?? 0;
    return size > 0 && size <= MAX_IMAGE_BYTES;
  };
  return [...new Set(files)].filter((path) => IMAGE.test(path) && fits(path)).slice(-MAX_IMAGES);
}
