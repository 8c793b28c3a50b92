import { openSync, readFileSync, rmSync, statSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import type { Adapter } from "../../agents/adapter.ts";
import type { Prompt } from "../../agents/prompt/build.ts";
import { loopPrompt, mainPrompt } from "../../agents/prompt/build.ts";
import type { Reach } from "../../agents/prompt/context.ts";
import { type HookBody, MAX_HOOK_BODY_BYTES } from "../../agents/prompt/mail.ts";
import { isExcerpt, type Kept } from "../../agents/prompt/recall.ts";
import type { TaskInput } from "../../agents/prompt/task.ts";
import { taskPrompt } from "../../agents/prompt/task.ts";
import type { Chamber } from "../../app/chamber.ts";
import { decodeText, isPlainText } from "../../chamber/decode.ts";
import { openNamed } from "../../chamber/exposure.ts";
import { ensureHome, homeOf } from "../../chamber/home.ts";
import { attachmentFile, attachmentsOf } from "../../chamber/mail/attachments.ts";
import { type ReadMessage, readListed } from "../../chamber/mail/read.ts";
import { readMemory } from "../../chamber/memory.ts";
import { archiveOf, type Paths } from "../../chamber/paths.ts";
import { tryReadPlan } from "../../chamber/plan.ts";
import { sessionFolder } from "../../chamber/sessions/folder.ts";
import { loopFile } from "../../chamber/settings/loops.ts";
import { MIB, readStart } from "../../chamber/size-limits.ts";
import { diffOf, touchedTests } from "../../chamber/tasks/diff.ts";
import { tasksFolder } from "../../chamber/tasks/folder.ts";
import { tryReadTodos } from "../../chamber/todos.ts";
import { MAX_ATTACHMENT_BYTES } from "../../core/attachments.ts";
import type { Launch } from "../../core/events.ts";
import { proposalOfStep } from "../../core/loops/specs.ts";
import type { LoopAction, LoopSpec } from "../../core/settings.ts";
import type { Session } from "../../core/state/run.ts";
import type { Exchange } from "../../core/state/state.ts";
import { runOf } from "../../core/state/state.ts";
import { mayRead } from "../../core/trust.ts";
import type { Message } from "../../core/vocabulary.ts";
import { openRegular, statOf, unless, withFile } from "../../system/files.ts";
import { repositoryRoot } from "../../system/folders.ts";
import { hashOf } from "../../system/hash.ts";
import { writeFresh } from "./files.ts";

/** The plan, and the files from which the CLIs take a project's instructions. */
export const GUIDES = ["plan.md", "AGENTS.md", "CLAUDE.md", "GEMINI.md"];

export interface Brief extends Prompt {
  given: ReadMessage[];
}

/** Gathers what the prompt is made of. A shell command gets one too, to learn why it runs. */
export async function writeBrief(
  chamber: Chamber,
  { session, spec, mail, urgent: urgentName }: Launch,
  branch: string | null,
  hand: HandOver,
  sandbox: Reach | null,
): Promise<Brief> {
  const { paths, inbox } = chamber;
  const view = chamber.view();
  const memory = readMemory(paths, view.settings.memoryFile);
  const common = { view, session, memory, guides: guidesIn(paths.dir), sandbox };
  const { action } = spec;
  if (action.kind === "task")
    return { ...taskPrompt({ ...common, spec, ...(await taskFacts(chamber, session)) }), given: [] };
  if (action.kind !== "plan") {
    const hookBody = hookBodyOf(chamber, spec, hand);
    const { task, taskPath } = taskOf(chamber, session, action);
    return { ...loopPrompt({ ...common, spec, branch, hookBody, task, taskPath: hand(taskPath) }), given: [] };
  }
  // A file may have been replaced since the core chose it.
  const isFor = (message: Message): boolean => mayRead(view, session, message);
  const urgent = urgentName && inbox.message(urgentName, view.now);
  return mainPrompt({
    ...common,
    plan: tryReadPlan(paths),
    todos: tryReadTodos(paths),
    readExchange: (exchange) => readExchange(chamber, exchange, hand),
    pathOf: (name) => hand(join(paths.inbox, name)),
    mail: withAttachments(paths, inbox.messages(mail, view.now), isFor, hand),
    urgent: urgent && isFor(urgent) ? { ...urgent, attachments: attachedFiles(paths, urgent, hand) } : null,
    mailCount: session.untrusted ? mail.length : inbox.size - (inbox.view(view.now).strangers?.count ?? 0),
  });
}

async function taskFacts(
  chamber: Chamber,
  { loop, isReview }: Session,
): Promise<Omit<TaskInput, "view" | "session" | "spec" | "memory" | "sandbox">> {
  const { paths, settings, state } = chamber;
  const task = state.backlog.tasks.find((one) => one.loop === loop);
  const file = chamber.tasks.view(settings, Date.now()).files.get(loop);
  if (!task || !file) throw new Error("The task's file is gone.");
  const [diff, tests] = isReview ? await Promise.all([diffOf(paths, task), touchedTests(paths, task)]) : ["", []];
  return {
    task,
    text: file.text,
    path: join(tasksFolder(paths, settings), file.name),
    plan: statOf(paths.plan) ? readTask(paths, paths.plan).trim() : null,
    planPath: paths.plan,
    change: isReview ? { diff, tests } : null,
  };
}

function guidesIn(dir: string): Record<string, string> {
  const digestOf = (path: string): string | null =>
    unless(["ENOENT", "EACCES", "ELOOP"], () =>
      statSync(path).isFile() ? hashOf(withFile(openSync(path, "r"), (fd) => readStart(fd, MIB))) : null,
    );
  return Object.fromEntries(
    GUIDES.flatMap((name) => {
      const digest = digestOf(join(dir, name));
      return digest === null ? [] : [[name, digest]];
    }),
  );
}

/** Lazy, since a prompt takes only the start of a full inbox. */
function* withAttachments(
  paths: Paths,
  messages: Iterable<ReadMessage>,
  isFor: (message: Message) => boolean,
  hand: HandOver,
): Generator<ReadMessage & { attachments: string[] }> {
  for (const message of messages)
    if (isFor(message)) yield { ...message, attachments: attachedFiles(paths, message, hand) };
}

function attachedFiles(paths: Paths, message: Message, hand: HandOver): string[] {
  return attachmentsOf(message).map((path) => {
    const file = attachmentFile(paths, path);
    return file === null ? `${basename(path)}, which is missing` : hand(file);
  });
}

function readExchange({ paths, zone }: Chamber, exchange: Exchange, hand: HandOver): Kept {
  const { file, sent, text } = exchange;
  const [box, name] = file === null ? [paths.outbox, sent] : [paths.inbox, file];
  const start = (isExcerpt(exchange) ? text.slice(0, -1) : text).trim();
  for (const archived of [true, false]) {
    const path = join(archived ? archiveOf(box) : box, name ?? "");
    const message = name && statOf(path) ? readListed(box, { name, archived }, zone) : null;
    // The archive may hold an older message of the same name.
    if (!message || (message.body !== null && !message.body.trimStart().startsWith(start))) continue;
    return {
      path,
      text: message.body?.trim() ?? `(the file ${hand(path)})`,
      attachments: attachedFiles(paths, message, hand),
    };
  }
  return { path: null, text, attachments: [] };
}

function hookBodyOf({ paths, state }: Chamber, { name }: LoopSpec, hand: HandOver): HookBody | null {
  const call = runOf(state, name)?.hookCall;
  if (!call) return null;
  const path = attachmentFile(paths, call.file);
  if (path === null)
    return { hook: call.hook, path: `${basename(call.file)}, which is missing`, text: null, trusted: call.trusted };
  const bytes = withFile(openRegular(path), (fd) => readStart(fd, MAX_HOOK_BODY_BYTES + 1));
  const fits = bytes.length <= MAX_HOOK_BODY_BYTES && isPlainText(bytes);
  return { hook: call.hook, path: hand(path), text: fits ? bytes.toString() : null, trusted: call.trusted };
}

function taskOf(
  { paths, state }: Chamber,
  { number, loop: name }: Session,
  action: Exclude<LoopAction, { kind: "plan" | "task" }>,
): { task: string; taskPath: string } {
  if (action.kind === "prompt_file") {
    const taskPath = resolve(paths.dir, action.path);
    return { task: readTask(paths, taskPath), taskPath };
  }
  const task = action.kind === "prompt" ? action.text : action.command;
  if (!proposalOfStep(state, name)) return { task, taskPath: resolve(paths.dir, loopFile(name)) };
  // A step has no loop file, and the proposal's own may have changed since it was approved.
  const taskPath = join(sessionFolder(paths, number), "task.md");
  writeFresh(taskPath, task);
  return { task, taskPath };
}

function readTask(paths: Paths, path: string): string {
  if (!statSync(path, { throwIfNoEntry: false })?.isFile())
    throw new Error(`The loop's prompt_file, ${path}, is not a file.`);
  // Far less than this is already given by its path.
  return decodeText(withFile(openNamed(paths, path), (fd) => readStart(fd, MIB)));
}

/** A file tool gives the first 2,000 characters of a line. */
const LONG_LINE = /^.{2001}/m;
/** Breaks after a comma or a space where there is one. */
const LINE_PART = /.{1000}(?=.{501})(?:.{0,500}?[, ])?/gu;

/** How a prompt is to name one of cryo's files, so that the session can read it whole. */
export type HandOver = (path: string) => string;

/** A file that the CLI can't read where it lies is copied into `folder`, which the session may use. */
export function handOver(
  paths: Paths,
  { loop, resumes, isKnown, untrusted, isSandboxed }: Session,
  cannotRead: Adapter["cannotRead"],
  workDir: string,
): { hand: HandOver; folders(): string[]; handedFolder(): string } {
  // A stranger's session must neither read nor clear the copies of a person's.
  const below = ["handed", `${loop.replace(/\W/g, "_")}${untrusted ? ".untrusted" : ""}`];
  const folder = join(homeOf(paths), ...below);
  // A resumed conversation still names the earlier copies.
  if (!resumes) rmSync(folder, { recursive: true, force: true });
  const { ignoredByGit = false, longLines = false } = cannotRead ?? {};
  const isOutOfReach = workDir !== paths.dir || (ignoredByGit && repositoryRoot(workDir) !== null);

  const hand = (path: string): string => {
    const isHidden = untrusted && isSandboxed && path.startsWith(`${paths.inbox}/`);
    if (!isHidden && (!isKnown || !(isOutOfReach || longLines))) return path;
    const stats = statSync(path, { throwIfNoEntry: false });
    if (!stats?.isFile() || stats.size > MAX_ATTACHMENT_BYTES) return path;
    const bytes = withFile(openNamed(paths, path), (fd) => readFileSync(fd));
    const copy = (name: string, content: string | Buffer): string => {
      writeFresh(join(ensureHome(paths, ...below), name), content);
      return join(folder, name);
    };
    const whole = isOutOfReach || isHidden ? copy(basename(path), bytes) : path;
    const text = longLines && isPlainText(bytes) ? bytes.toString() : "";
    if (!LONG_LINE.test(text)) return whole;
    const broken = copy(`lines-${basename(path)}`.slice(0, 200), text.replace(LINE_PART, "$&\n"));
    return `${broken} (a copy for reading, with its long lines broken; give a program ${whole} instead)`;
  };
  return {
    hand,
    folders: () => (statOf(folder)?.isDirectory() ? [folder] : []),
    handedFolder: () => ensureHome(paths, ...below),
  };
}
