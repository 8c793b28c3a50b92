import { healthOf } from "../../core/health.ts";
import type { MemoryText } from "../../core/memory.ts";
import { type LoopSpec, timeoutFor } from "../../core/settings.ts";
import type { Session } from "../../core/state/run.ts";
import { runOf } from "../../core/state/state.ts";
import { fnv1a } from "../../core/text.ts";
import type { View } from "../../core/transaction.ts";
import type { Todo } from "../../core/vocabulary.ts";
import {
  mainNotices,
  type Reach,
  requestNotices,
  runNotices,
  stuckNotice,
  timeLine,
  todoSection,
  wakeNotices,
} from "./context.ts";
import { type HookBody, hookNotice, type Mail, type MailText, mailSection, type Waiting } from "./mail.ts";
import { changedOpening, loopProtocol, mainProtocol, planSection, RESUMED, strangersProtocol } from "./protocol.ts";
import type { ReadExchange } from "./recall.ts";
import { leftoverSection, loopRecall, mainRecall, memorySection, newsOfLoops } from "./recall.ts";
import { section, tagOf, withoutNul } from "./text.ts";

/** Under 96 KiB, with room for the closing lines. */
const MAX_PROMPT_BYTES = 95 * 1024;
const MAX_TASK_BYTES = 56 * 1024;
/** Enough for any one message that is given by its path. */
const LEAST_MAIL_BYTES = 10_000;

const PLAN = "The plan, as plan.md has it now";

interface Input {
  view: View;
  session: Session;
  memory: MemoryText;
  /** The files that instruct the agent and exist, such as `plan.md`, each with a digest of its text. */
  guides: Record<string, string>;
  sandbox?: Reach | null;
}

export interface Prompt {
  text: string;
  /** What the conversation's instructions are from here on. */
  instructions: string[];
}

export interface MainInput<Given extends Mail> extends Input, Waiting<Given> {
  plan?: string | null;
  todos: Todo[] | null;
  readExchange: ReadExchange;
}

export interface LoopInput extends Input {
  spec: LoopSpec;
  task: string;
  /** Where the task is written, for when it is not included. */
  taskPath: string;
  branch: string | null;
  hookBody?: HookBody | null;
}

/** What changes least comes first, for the vendors' caches. The memory, the notices and due todos are never left out. */
export function mainPrompt<Given extends Mail>(input: MainInput<Given>): Prompt & MailText<Given> {
  const { view, session, memory, todos, readExchange } = input;
  const { resumes } = session;
  const time = timeLine(view, session, timeoutFor(view.settings, null));
  if (session.untrusted) return strangersPrompt(input, time);
  if (resumes?.why === "no_hibernate") {
    const now = section("Now", [time, ...wakeNotices(view, session)]);
    return {
      text: withoutNul(`${RESUMED.no_hibernate}${memorySection(memory, false)}${now}\n`),
      given: [],
      instructions: [],
    };
  }
  const rules = mainProtocol(view, session, "plan.md" in input.guides, input.sandbox);
  const { opening, instructions, isKnown } = open(input, rules);
  const head =
    opening +
    (isKnown ? "" : planSection(PLAN, input.plan, "plan.md")) +
    memorySection(memory, true) +
    section(
      "Now",
      [time, stuckNotice(view, session), ...requestNotices(view, session), ...mainNotices(view, session)],
      15_000,
    );
  const todoList = todoSection(view, todos, session);
  const room = roomAfter(head, todoList);
  const share = Math.min(room / 2, room - LEAST_MAIL_BYTES);
  const recall = resumes ? newsOfLoops(view, session, share) : mainRecall(view, session, readExchange, share);
  const { text, given } = mailSection(view, session, input, roomAfter(head, todoList, recall));
  return {
    text: withoutNul(`${head}${recall}${todoList}${text}\n\nRemember to end with \`cryo-agent hibernate\`.\n`),
    given,
    instructions,
  };
}

/** It has the plan and the memory to go by, and nothing of what the user and main have said to each other. */
function strangersPrompt<Given extends Mail>(input: MainInput<Given>, time: string): Prompt & MailText<Given> {
  const { view, session, memory, guides } = input;
  const head =
    strangersProtocol(view, session, "plan.md" in guides, input.sandbox) +
    planSection(PLAN, input.plan, "plan.md") +
    memorySection(memory, false, true) +
    section("Now", [time, ...requestNotices(view, session)], 15_000) +
    leftoverSection(view, session, 0, 6000);
  const { text, given } = mailSection(view, session, input, roomAfter(head));
  return { text: withoutNul(`${head}${text}\n`), given, instructions: [] };
}

export function loopPrompt(input: LoopInput): Prompt {
  const { view, session, memory, spec, task, taskPath, branch, hookBody } = input;
  const { state, settings } = view;
  const { resumes } = session;
  const { opening, instructions, isKnown } = open(input, loopProtocol(view, session, spec, input.sandbox), task);
  const facts = [
    timeLine(view, session, timeoutFor(settings, spec)),
    branch && `You are in a git worktree of your own, on the branch ${branch}.`,
    spec.validate && `When you stop, this command must pass: ${spec.validate}`,
    !session.untrusted && stuckNotice(view, session),
    ...requestNotices(view, session),
    ...(resumes ? [] : runNotices(runOf(state, spec.name), tagOf(session), input.sandbox)),
  ];
  // From a worktree the file lies outside the folder that the agent may change.
  const rest =
    memorySection(memory, branch === null && !session.untrusted, session.untrusted) +
    section("Now", facts, 27_000) +
    section("Delivery", [hookBody && !resumes && hookNotice(hookBody, tagOf(session))]);
  const fits = Buffer.byteLength(task) <= Math.min(MAX_TASK_BYTES, roomAfter(opening, rest));
  const byPath = `${isKnown ? "It is the one that you had." : "It is too long to include."} Read it in ${taskPath}.`;
  const head = opening + section("Task", [fits && !isKnown ? task : byPath]) + rest;
  return { text: withoutNul(`${head}${resumes ? "" : loopRecall(view, session, roomAfter(head))}\n`), instructions };
}

/** A resumed conversation is spared its instructions only while they are the ones that it was given. */
function open(
  { view, session: { resumes, loop }, guides }: Input,
  rules: string,
  task: string = "",
): { opening: string; instructions: string[]; isKnown: boolean } {
  const instructions = Object.entries({ "": fnv1a(rules + task).toString(16), ...guides }).map(
    ([name, digest]) => `${name}:${digest.slice(0, 12)}`,
  );
  const earlier = healthOf(view.state, loop)?.conversation?.instructions ?? [];
  const changed = [...instructions, ...earlier].filter((one) => !(instructions.includes(one) && earlier.includes(one)));
  if (!resumes) return { opening: rules, instructions, isKnown: false };
  if (changed.length === 0 || resumes.why === "no_hibernate")
    return { opening: RESUMED[resumes.why], instructions, isKnown: true };
  const files = Object.keys(guides).filter((name) => changed.some((one) => one.startsWith(`${name}:`)));
  return { opening: changedOpening(resumes.why, files) + rules, instructions, isKnown: false };
}

function roomAfter(...parts: string[]): number {
  return parts.reduce((room, part) => room - Buffer.byteLength(part), MAX_PROMPT_BYTES);
}
