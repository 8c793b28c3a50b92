import * as v from "valibot";
import { type Access, LOOP_DEFAULTS, type LoopAction, type LoopSpec, type LoopTrigger } from "../../core/settings.ts";
import { cronProblem } from "../../core/time/cron.ts";
import { MAIN } from "../../core/vocabulary.ts";
import { amount, duration, flag, readBy, wholeNumber, words } from "../schema.ts";
import type { Remarks } from "./remarks.ts";
import { badSetting, checkTable, parseTable } from "./toml.ts";
import {
  commandLine,
  folders,
  hosts,
  hours,
  onStuck,
  permissions,
  protocol,
  required,
  sessionCount,
  setting,
  tools,
  zoneName,
} from "./values.ts";

const LOOP_FILE = /^loops\/(.*)\.toml$/s;

const patterns = readBy('a list of paths or globs, such as ["docs/**/*.md"]', (input) => {
  const list: unknown[] = Array.isArray(input) ? input : [input];
  return list.every((entry) => v.is(words, entry)) ? list.map(String) : null;
});

const GIT = {
  ref: required(words, { takes: "<ref>", about: "run when this ref moves, such as origin/main" }),
  paths: setting(patterns, {
    default: [],
    takes: "<paths...>",
    about: "run only if the ref changed these paths; with none, any change counts",
  }),
  every: setting(duration(100), { default: "1m", takes: "<duration>", about: "how often to fetch the ref" }),
};

/** `loops/NAME.toml`. Each key is also a flag of `cryo loop add`. */
export const LoopSchema = v.object({
  prompt: setting(words, { takes: "<text>", about: "run an agent session with this task; as a flag, - reads stdin" }),
  prompt_file: setting(words, {
    takes: "<path>",
    about: "the same, with the task read from this file for each session",
  }),
  run: setting(words, { takes: "<command>", about: "run a shell command, and no agent" }),
  every: setting(duration(100), { takes: "<duration>", about: "run at start, and then this often" }),
  cron: setting(words, { takes: "<line>", about: 'run by a cron line, such as "0 9 * * *"' }),
  timezone: setting(zoneName, { takes: "<zone>", about: "the cron line's time zone", unset: "the chamber's" }),
  watch: setting(patterns, { takes: "<globs...>", about: "run when these files change" }),
  git: v.optional(v.object(GIT, 'a table, such as { ref = "origin/main" }')),
  continuous: setting(flag, { default: false, about: "run again as soon as a run ends" }),
  on_success: setting(words, { takes: "<loop>", about: "the loop to run after a run that passed" }),
  on_failure: setting(words, { takes: "<loop>", about: "the loop to run after a run that failed" }),
  when: setting(words, {
    takes: "<command>",
    about: "skip the run unless this exits 0; its output goes into the prompt",
  }),
  validate: setting(words, { takes: "<command>", about: "repeat the session until this exits 0" }),
  max_iterations: setting(wholeNumber(1), {
    default: LOOP_DEFAULTS.maxIterations,
    takes: "<count>",
    about: "how many sessions may try to pass that check",
  }),
  max_retries: setting(wholeNumber(), {
    default: LOOP_DEFAULTS.maxRetries,
    takes: "<count>",
    about: "how often one run retries a failed session or setup",
  }),
  retry_delay: setting(duration(), {
    default: `${LOOP_DEFAULTS.retryDelayMs / 1000}s`,
    takes: "<duration>",
    about: "the wait before a retry",
  }),
  circuit_breaker: setting(wholeNumber(), {
    default: LOOP_DEFAULTS.circuitBreaker,
    takes: "<count>",
    about: "stop the loop after this many failed runs in a row; 0 is off",
  }),
  worktree: setting(flag, { default: false, about: "give each run a git worktree, on a new branch" }),
  max_open_prs: setting(wholeNumber(), {
    default: 0,
    takes: "<count>",
    about: "wait while this many of the loop's pull requests are open; 0 is off",
  }),
  setup: setting(words, { takes: "<command>", about: "run this before a run's first session" }),
  publish: setting(words, { takes: "<command>", about: "run this once the session and its check have passed" }),
  deliver: setting(flag, { default: false, about: "post the result of each run that passes; --prompt turns it on" }),
  agent: setting(commandLine, { takes: "<command>", about: "the loop's agent", unset: "the chamber's" }),
  model: setting(words, { takes: "<model>", about: "that agent's model", unset: "the chamber's" }),
  protocol: setting(protocol, { takes: "<acp|cli>", about: "how cryo talks to that agent", unset: "the chamber's" }),
  permissions: setting(permissions, {
    takes: "<sandbox|workspace|full>",
    about: "what that agent may do",
    unset: "the chamber's",
  }),
  tools: setting(tools, {
    takes: "<tools...>",
    about: "more commands and tools that it may use",
    unset: "the chamber's",
  }),
  paths: setting(folders, {
    takes: "<dirs...>",
    about: "folders outside the chamber that it may use",
    unset: "the chamber's",
  }),
  hosts: setting(hosts, {
    takes: "<hosts...>",
    about: "hosts that it may reach from the sandbox",
    unset: "the chamber's",
  }),
  stuck_after: setting(sessionCount, {
    takes: "<count>",
    about: "alert after this many sessions with no progress",
    unset: "the chamber's",
  }),
  on_stuck: setting(onStuck, {
    takes: "<alert|pause>",
    about: "whether to pause the loop too",
    unset: "the chamber's",
  }),
  active_hours: setting(hours, {
    takes: "<hours>",
    about: 'start only within these hours, such as "08:00-22:00"',
    unset: "the chamber's",
  }),
  cost_per_day: setting(amount, {
    default: 0,
    takes: "<usd>",
    about: "the loop's own daily limit, beside the chamber's; 0 is none",
  }),
  timeout: setting(duration(), {
    takes: "<duration>",
    about: "how long each session and each command may run",
    unset: "max_session_duration",
  }),
});

type LoopFile = v.InferOutput<typeof LoopSchema>;

export function loopFile(name: string): string {
  return `loops/${name}.toml`;
}

export function parseLoops(files: Record<string, string>, remarks: Remarks): LoopSpec[] {
  const specs = Object.entries(files).flatMap(([file, text]) => {
    const name = LOOP_FILE.exec(file)?.[1];
    if (name === undefined) return [];
    const loop = checkTable(file, parseTable(file, text), LoopSchema, remarks);
    if (loop.timezone && !loop.cron) remarks.warnings.push(`${file}: timezone is ignored, because only cron uses it.`);
    return toSpec(name, loop);
  });
  const names = specs.map(({ name }) => name);
  for (const { name, onSuccess, onFailure } of specs) {
    for (const [key, target] of Object.entries({ on_success: onSuccess, on_failure: onFailure })) {
      if (target === null || names.includes(target)) continue;
      throw badSetting(loopFile(name), key, `there is no loop "${target}". The loops are: ${names.join(", ")}.`);
    }
  }
  return specs;
}

/** A name becomes part of a file name and of a git branch. */
export function checkLoopName(name: string): void {
  if (/^[A-Za-z0-9][\w-]{0,63}$/.test(name) && name !== MAIN && name !== "mail") return;
  throw badSetting(
    loopFile(name),
    "name",
    'expected up to 64 letters, digits, - and _, and neither "main" nor "mail". Rename it.',
  );
}

/** Only the keys that are set, so that spreading it overrides no others. */
export function accessOf({
  agent,
  model,
  protocol,
  permissions,
  tools,
  paths,
  hosts,
}: Partial<Access>): Partial<Access> {
  const entries = Object.entries({ agent, model, protocol, permissions, tools, paths, hosts });
  return Object.fromEntries(entries.filter(([, value]) => value !== undefined));
}

function toSpec(name: string, loop: LoopFile): LoopSpec {
  checkLoopName(name);
  return {
    name,
    action: actionOf(loopFile(name), loop),
    trigger: triggerOf(loopFile(name), loop),
    access: accessOf(loop),
    provider: null,
    timeoutMs: loop.timeout ?? null,
    when: loop.when ?? null,
    setup: loop.setup ?? null,
    validate: loop.validate ?? null,
    publish: loop.publish ?? null,
    maxIterations: loop.max_iterations,
    maxRetries: loop.max_retries,
    retryDelayMs: loop.retry_delay,
    circuitBreaker: loop.circuit_breaker,
    worktree: loop.worktree,
    deliver: loop.deliver,
    stuckAfter: loop.stuck_after ?? null,
    onStuck: loop.on_stuck ?? null,
    activeHours: loop.active_hours ?? null,
    costPerDay: loop.cost_per_day,
    maxOpenPrs: loop.max_open_prs,
    onSuccess: loop.on_success ?? null,
    onFailure: loop.on_failure ?? null,
  };
}

function actionOf(file: string, { prompt, prompt_file, run }: LoopFile): LoopAction {
  const actions: LoopAction[] = [];
  if (prompt) actions.push({ kind: "prompt", text: prompt });
  if (prompt_file) actions.push({ kind: "prompt_file", path: prompt_file });
  if (run) actions.push({ kind: "run", command: run });
  const [action, extra] = actions;
  if (action && !extra) return action;
  const fix = action ? "Keep one." : "Give the loop a prompt for the agent, or a shell command to run.";
  throw badSetting(
    file,
    "prompt, prompt_file, run",
    `expected exactly one of these, but found ${actions.length}. ${fix}`,
  );
}

function triggerOf(file: string, { every, cron, timezone, watch, git, continuous }: LoopFile): LoopTrigger {
  const problem = cron && cronProblem(cron);
  if (problem)
    throw badSetting(file, "cron", `expected a cron line such as "0 9 * * *", but found "${cron}": ${problem}`);
  const triggers: LoopTrigger[] = [];
  if (every) triggers.push({ kind: "every", everyMs: every });
  if (cron) triggers.push({ kind: "cron", line: cron, zone: timezone ?? null });
  if (watch) triggers.push({ kind: "watch", globs: watch });
  if (git) triggers.push({ kind: "git", ref: git.ref, paths: git.paths, everyMs: git.every });
  if (continuous) triggers.push({ kind: "continuous" });
  if (triggers.length <= 1) return triggers[0] ?? { kind: "manual" };
  throw badSetting(
    file,
    triggers.map(({ kind }) => kind).join(", "),
    "expected at most one trigger. Put the others in loops of their own.",
  );
}
