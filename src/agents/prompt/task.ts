import type { MemoryText } from "../../core/memory.ts";
import { type LoopSpec, timeoutFor } from "../../core/settings.ts";
import type { Session } from "../../core/state/run.ts";
import { runOf } from "../../core/state/state.ts";
import type { Task } from "../../core/state/task.ts";
import { fnv1a } from "../../core/text.ts";
import type { View } from "../../core/transaction.ts";
import type { Prompt } from "./build.ts";
import type { Reach } from "./context.ts";
import { allowedLines, requestNotices, timeLine } from "./context.ts";
import { longText, planSection, RESUMED } from "./protocol.ts";
import { memorySection } from "./recall.ts";
import { clipBytes, dataBlock, lines, section, startOf, tagOf, withoutNul } from "./text.ts";

const MAX_TASK_BYTES = 24 * 1024;

const MAX_DIFF_BYTES = 32 * 1024;
const MAX_NEWS_BYTES = 32 * 1024;

export interface TaskInput {
  view: View;
  session: Session;
  spec: LoopSpec;
  task: Task;
  /** Its file's text, and a path by which the session can read that. */
  text: string;
  path: string;
  plan: string | null;
  planPath: string;
  memory: MemoryText;
  sandbox: Reach | null;
  /** For a review. */
  change: { diff: string; tests: string[] } | null;
}

export function taskPrompt(input: TaskInput): Prompt {
  const { view, session, spec, task, text, path, plan, planPath, memory, change } = input;
  const orders =
    (change ? reviewRules(input) : workRules(input)) +
    planSection("The plan for all tasks", plan, planPath) +
    section(`Task ${task.id}`, [!text.includes(task.title) && task.title, startOf(text, MAX_TASK_BYTES, path)]);
  const instructions = [`:${fnv1a(orders).toString(16)}`];
  const isKnown = session.resumes !== null && session.instructions[0] === instructions[0];
  const lead =
    isKnown && session.resumes
      ? RESUMED[session.resumes.why]
      : session.resumes &&
        "cryo has woken you to go on with your task. ITS TEXT OR ITS RULES HAVE CHANGED, and those below replace the earlier ones.\n\n";
  const now = section(
    "Now",
    [timeLine(view, session, timeoutFor(view.settings, spec)), ...requestNotices(view, session)],
    6000,
  );
  const rest = memorySection(memory, false) + now + (change ? reviewSection(input, change) : newsSection(input));
  return { text: withoutNul(`${lead ?? ""}${isKnown ? "" : orders}${rest}\n`), instructions };
}

function workRules({ view, session, spec, sandbox }: TaskInput): string {
  return lines([
    "You are an agent run by the supervisor cryo, for one task of a backlog. Nobody is watching. This folder is a working copy of the repository, with a branch of your own.\n",
    "1. Do the task below, and only that. Other agents work on other tasks at the same time.",
    `2. ${spec.validate ? `This must pass: ${clipBytes(spec.validate, 1000)}. ` : ""}Don't weaken or remove a test to make it pass.`,
    "3. Then stop. cryo commits what you leave, checks it, and lands it as one commit, so don't push or switch branches. If a check, a review or a conflict sends it back, you are told why.\n",
    allowedLines(view, session, spec, sandbox),
    "These shell commands are there if you need them:\n",
    'cryo-agent reply --question "TEXT" [--choice A --choice B]   ask the user, and then stop; the answer wakes you',
    "cryo-agent hibernate --wake +2h   the task is not finished, and goes on at that time",
    'cryo-agent hibernate --exit 2 --summary "WHY"   the task can\'t be done, and goes to the user',
    'cryo-agent remember "TEXT"   add a line to the memory, which every task is given',
    longText(session),
  ]);
}

function reviewRules({ view, session, spec, sandbox }: TaskInput): string {
  return lines([
    "You are a reviewer run by the supervisor cryo. Nobody is watching. Another agent has done the task below, and this folder has its work.\n",
    `1. Judge whether the change does what the task asks, all of it and no more, and breaks nothing.${spec.validate ? " The project's check has passed." : ""} You may read and run anything here. Your changes to files are thrown away.`,
    "2. Look hardest at tests that were changed or removed: a test that was weakened to pass is a fault.",
    "3. End with one of these shell commands, and then stop. Ask for changes only for faults that matter, since each round costs money.\n",
    "cryo-agent verdict pass",
    'cryo-agent verdict changes "TEXT"   say what is wrong, where, and what would be right; only this reaches the author\n',
    allowedLines(view, session, spec, sandbox),
    longText(session, "verdict changes"),
  ]);
}

function newsSection({ view, session, task }: TaskInput): string {
  const run = runOf(view.state, task.loop);
  const tag = tagOf(session);
  const messages = task.messages.map((message) => `The user has sent this:\n\n${message}`);
  const cutShort =
    run?.setback &&
    `Your last session did not finish, and its work is still in this folder. ${clipBytes(run.setback.reason, 1000)}`;
  const earlier =
    !session.resumes &&
    task.sessions.length > 1 &&
    `You have worked on it before: \`git diff ${task.base}\` shows what is done.${run?.summary ? ` You said: ${clipBytes(run.summary, 2000)}` : ""}`;
  const feedback = run?.feedback && dataBlock(tag, `Round ${run.iteration}: why your work was sent back`, run.feedback);
  return section("What is new", [...messages, earlier, cutShort, feedback], MAX_NEWS_BYTES);
}

function reviewSection({ session, task }: TaskInput, { diff, tests }: NonNullable<TaskInput["change"]>): string {
  const tag = tagOf(session);
  const earlier = task.review?.passed === false && dataBlock(tag, "What the last review asked for", task.review.text);
  const isCut = Buffer.byteLength(diff) > MAX_DIFF_BYTES;
  return section("The change", [
    earlier,
    tests.length > 0
      ? dataBlock(tag, "Tests that were changed or removed", clipBytes(tests.join("\n"), 4000))
      : "No test that was there before has been changed or removed.",
    dataBlock(
      tag,
      `The diff${isCut ? `, cut short; \`git diff ${task.base} ${task.commit}\` has all of it` : ""}`,
      clipBytes(diff, MAX_DIFF_BYTES),
    ),
  ]);
}
