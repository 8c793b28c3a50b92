import { CryoError } from "../../core/errors.ts";
import type { Priority } from "../../core/state/task.ts";
import type { Call, Success } from "../../protocol/requests.ts";
import { textOf, textOfFile } from "../input.ts";
import { describeHits } from "../views/session.ts";

export interface AgentInput {
  words: string[];
  /** A flag with no value is "". */
  flags: Record<string, string | undefined>;
  /** Every value of each flag, for those that may be repeated. */
  lists: Record<string, string[] | undefined>;
}

export interface AgentCommand {
  name: string;
  /** "TEXT" takes any number of words, and they may start with a dash. */
  args: string;
  /** Each as "--name VALUE" or "--name", with what it does. */
  flags?: [flag: string, description: string][];
  summary: string;
  example: string;
  run(call: Call, input: AgentInput): Promise<Success>;
}

const MESSAGE_FLAGS: AgentCommand["flags"] = [
  ["--question", "show it in `cryo status` until a person answers"],
  ["--choice TEXT", "with --question, an answer to offer as a button; repeat for more"],
  ["--attach FILE", "send a file from the working folder, of up to 50 MB; repeat for more"],
  ["--subject TEXT", "the message's subject"],
];

export const AGENT_COMMANDS: AgentCommand[] = [
  {
    name: "hibernate",
    args: "",
    flags: [
      ["--wake TIME", "sleep until then; with a condition, the deadline"],
      ["--idle", "sleep until mail arrives"],
      ["--complete", "the plan is done"],
      ["--until-file GLOB", "sleep until a matching file appears or changes"],
      ["--until COMMAND", "sleep until the command exits 0"],
      ["--every DURATION", "how often to run the command of --until (default: 1m)"],
      ["--summary TEXT", "what was done and what is next; - reads stdin"],
      ["--quiet", "there was nothing to do, so the session doesn't count as stuck, and a loop delivers nothing"],
      ["--exit 0|1|2", "1 logs partial progress; 2 records a failure and keeps the wake"],
    ],
    summary: "End the session and say when to wake; with no choice, the earlier wake stands",
    example: 'cryo-agent hibernate --wake +2h --summary "Waiting for CI"',
    run: async (call, { flags }) =>
      call("hibernate", {
        wake: flags.wake,
        idle: "idle" in flags,
        complete: "complete" in flags,
        quiet: "quiet" in flags,
        until: flags.until,
        until_file: flags["until-file"],
        every: flags.every,
        exit_code: figure(flags.exit, "--exit"),
        summary: flags.summary && (await textOf([flags.summary])),
      }),
  },
  {
    name: "note",
    args: "TEXT",
    summary: "Leave a note for later sessions; - reads stdin",
    example: 'cryo-agent note "The flaky test is in auth.spec.ts"',
    run: async (call, { words }) => call("note", { text: await textOf(words) }),
  },
  {
    name: "progress",
    args: "TEXT",
    flags: [
      ["--done N", "how many parts are done"],
      ["--of M", "how many there are"],
    ],
    summary: "Say in one line how far the whole job is, for status and the page",
    example: 'cryo-agent progress "Translating chapter 4" --done 3 --of 12',
    run: async (call, { words, flags }) =>
      call("progress", { text: await textOf(words), done: figure(flags.done, "--done"), of: figure(flags.of, "--of") }),
  },
  {
    name: "remember",
    args: "TEXT",
    summary: "Add a line to the memory, which every prompt has; - reads stdin",
    example: 'cryo-agent remember "The user wants prices in euros"',
    run: async (call, { words }) => call("remember", { text: await textOf(words) }),
  },
  {
    name: "reply",
    args: "TEXT",
    flags: MESSAGE_FLAGS,
    summary: "Answer the user, in the outbox; - reads stdin",
    example: "cryo-agent reply - <<'EOF'\nDone. It cost $5.\nEOF",
    run: (call, input) => sendMessage(call, input, null),
  },
  {
    name: "send",
    args: "TEXT",
    flags: MESSAGE_FLAGS,
    summary: "Write to the user unprompted; - reads stdin",
    example: 'cryo-agent send --question "May I drop support for Node 18?"',
    run: (call, input) => sendMessage(call, input, "question" in input.flags ? null : "Message"),
  },
  {
    name: "verdict",
    args: "pass|changes [TEXT]",
    summary: "End the review of a task; - reads stdin",
    example: 'cryo-agent verdict changes "The new flag has no test"',
    run: async (call, { words: [verdict = "", ...words] }) =>
      call("verdict", {
        verdict: verdict as "pass" | "changes",
        text: words.length > 0 ? await textOf(words) : undefined,
      }),
  },
  {
    name: "alert",
    args: "ACTION TARGET TEXT",
    summary: "Arm an alert that fires if no session ends well in time",
    example: 'cryo-agent alert email ops@example.com "The nightly check has stopped"',
    run: async (call, { words: [action = "", target = "", ...words] }) =>
      call("alert", { action, target, message: await textOf(words) }),
  },
  {
    name: "receive",
    args: "",
    summary: "Print the mail in the inbox",
    example: "cryo-agent receive",
    run: (call) => call("receive"),
  },
  {
    name: "search",
    args: "TEXT",
    flags: [
      ["--since WHEN", "only since a duration ago, or a date"],
      ["--limit N", "only the newest (default: 30)"],
    ],
    summary: "Find text in earlier messages, notes, summaries and transcripts",
    example: 'cryo-agent search "release checklist"',
    async run(call, { words, flags }) {
      const limit = figure(flags.limit, "--limit") ?? 30;
      const found = await call("search", { text: await textOf(words), since: flags.since, limit });
      return { ...found, message: describeHits(found) };
    },
  },
  {
    name: "time",
    args: "[TEXT]",
    summary: "Print the time, or what a time such as +2h comes to",
    example: 'cryo-agent time "tomorrow 09:00"',
    run: (call, { words }) => call("time", { time: words.join(" ") || null }),
  },
  {
    name: "todo add",
    args: "TEXT",
    flags: [
      ["--at TIME", "wake for it then; with --every or --cron, its first time"],
      ["--every DURATION", "it comes back this often, until it is removed"],
      ["--cron LINE", "it comes back by this cron line, until it is removed"],
      ["--say", "post its text to the user when it is due, with no session"],
    ],
    summary: "Add a todo",
    example: 'cryo-agent todo add "Renew the certificate" --at 2027-03-01',
    run: async (call, { words, flags }) =>
      call("todo.add", {
        text: await textOf(words),
        at: flags.at,
        every: flags.every,
        cron: flags.cron,
        say: "say" in flags,
      }),
  },
  {
    name: "todo list",
    args: "",
    summary: "List the todos",
    example: "cryo-agent todo list",
    run: (call) => call("todo.list"),
  },
  {
    name: "todo done",
    args: "ID",
    summary: "Mark a todo as done",
    example: "cryo-agent todo done 2",
    run: (call, { words }) => call("todo.done", { todo: todoId(words) }),
  },
  {
    name: "todo remove",
    args: "ID",
    summary: "Remove a todo",
    example: "cryo-agent todo remove 2",
    run: (call, { words }) => call("todo.remove", { todo: todoId(words) }),
  },
  {
    name: "task add",
    args: "TEXT",
    flags: [
      ["--after TASK", "start it once this task is done; repeat for more"],
      ["--priority high|medium|low", "its place in the queue (default: medium)"],
      ["--id NAME", "its id; if that exists, nothing changes"],
    ],
    summary: "Add a task to the backlog, for another agent to do; - reads stdin",
    example: 'cryo-agent task add "Document the new flag" --after t1',
    run: async (call, { words, flags, lists }) =>
      call("task.add", {
        text: await textOf(words),
        task: flags.id,
        after: lists.after,
        priority: flags.priority as Priority | undefined,
      }),
  },
  {
    name: "usage",
    args: "",
    flags: [
      ["--input N", "input tokens"],
      ["--output N", "output tokens"],
      ["--cached N", "input tokens read from a cache"],
      ["--cost USD", "the cost"],
    ],
    summary: "Add to this session's spend, for a custom agent",
    example: "cryo-agent usage --input 1200 --output 300 --cost 0.02",
    run: (call, { flags }) =>
      call("usage", {
        input: figure(flags.input, "--input"),
        output: figure(flags.output, "--output"),
        cached: figure(flags.cached, "--cached"),
        cost: figure(flags.cost, "--cost"),
      }),
  },
  {
    name: "job",
    args: "[TEXT]",
    flags: [["--stop ID", "end a job instead"]],
    summary: "Start a shell command that outlives the session; its end wakes you",
    example: 'cryo-agent job "python train.py --epochs 40"',
    run: async (call, { words, flags }) =>
      flags.stop ? call("job.stop", { job: flags.stop }) : call("job", { command: await textOf(words) }),
  },
  {
    name: "propose",
    args: "FILE",
    flags: [["--revises ID", "the proposal that this one replaces"]],
    summary: "Submit a plan for a person's approval; - reads stdin",
    example: "cryo-agent propose migration-plan.md",
    run: async (call, { words: [file = ""], flags }) =>
      call("propose", { text: await textOfFile(file), revises: flags.revises }),
  },
];

async function sendMessage(call: Call, { words, flags, lists }: AgentInput, subject: string | null): Promise<Success> {
  const sent = await call("reply", {
    text: await textOf(words),
    subject: flags.subject ?? subject,
    question: "question" in flags,
    choices: lists.choice,
    attach: lists.attach?.map((file) => (file.startsWith("/") ? file : `${process.cwd()}/${file}`)),
  });
  if (sent.data.refused.length > 0) throw new CryoError("failed", sent.message);
  return { ...sent, data: { message: sent.message, ...sent.data } };
}

function figure(value: string | undefined, what: string): number | null {
  if (value === undefined || /^(\d+\.?\d*|\.\d+)(e-?\d+)?$/.test(value))
    return value === undefined ? null : Number(value);
  throw new CryoError("bad_request", `${what} takes a number, not "${value}".`);
}

function todoId([word = ""]: string[]): number {
  return figure(word.replace(/^#/, ""), "A todo's id") ?? 0;
}
