import { CryoError, type ErrorCode } from "../core/errors.ts";
import { clip, oneLine } from "../core/text.ts";
import type { HistoryRecord, HoldKind, Message, Todo } from "../core/vocabulary.ts";
import type { SessionDiff, UndoResult } from "./changes.ts";
import type { DocumentText } from "./documents.ts";
import { DOCUMENTS } from "./documents.ts";
import type { KeptWorktree, LoopDetails, LoopInfo } from "./loops.ts";
import type { ChatMessage } from "./messages.ts";
import type { Metrics, Report } from "./metrics.ts";
import {
  amount,
  anyText,
  type Checked,
  count,
  duration,
  type Given,
  index,
  maybe,
  maybeCount,
  maybeFlag,
  maybeText,
  maybeTexts,
  oneOf,
  param,
  type Row,
  type Rules,
  row,
  table,
  text,
  texts,
  words,
} from "./params.ts";
import type { ProposalInfo, ProposalPreview } from "./proposals.ts";
import type { ActivityMark, SearchHit, SessionRecord } from "./sessions.ts";
import type { SettingsForm } from "./settings.ts";
import type { Status } from "./status.ts";
import type { TaskDetails, TaskDiff, TaskInfo } from "./tasks.ts";
import type { GrantInfo, ToolRequestInfo } from "./tools.ts";

export const MAX_LINE_BYTES = 1024 * 1024;

const MAX_CHOICES = 10;
const CHOICE_LENGTH = 200;

const choices = param(
  `a list of ${MAX_CHOICES} texts at most, each of 1 to ${CHOICE_LENGTH} characters. Nothing was sent`,
  (input) => {
    const lines = texts.read(input)?.map(oneLine);
    const fits = lines && lines.length <= MAX_CHOICES && lines.every((line) => line && line.length <= CHOICE_LENGTH);
    return fits ? [...new Set(lines)] : undefined;
  },
);

const priority = maybe(oneOf(["high", "medium", "low"] as const));
const taskList = param("a list of {id, text}", (input) =>
  Array.isArray(input) && input.every((item) => text.read(item?.id) && text.read(item?.text))
    ? (input as { id: string; text: string }[])
    : undefined,
);

const READS: Rules = { from: "anyone", needs: "nothing", reads: true };
const OWNS: Rules = { from: "anyone", needs: "ownership" };
const LIVE: Rules = { from: "anyone", needs: "daemon" };
const PERSONAL: Rules = { from: "person", needs: "nothing" };
const DECIDES: Rules = { from: "person", needs: "ownership" };
const LOADS: Rules = { from: "person", needs: "ownership-to-load" };
const IN_SESSION: Rules = { from: "agent", needs: "daemon" };
const ANY_TIME: Rules = { from: "agent", needs: "nothing" };
const ON_PROPOSAL: Rules = { ...DECIDES, page: true, byId: "proposal" };
const ON_TOOL: Rules = { ...DECIDES, page: true, byId: "request" };

function onPage(rules: Rules): Rules {
  return { ...rules, page: true };
}

function evenUntrusted(rules: Rules): Rules {
  return { ...rules, untrusted: true };
}

type Loaded = { changes: string[]; warnings: string[] };

/**
 * Every request: who may send it, its parameters, and the `data` of its reply. A group is named for the file of
 * app/requests/ that has its handlers. Those stand apart, since the page, `cryo-agent` and the client load none of them.
 */
const GROUPS = {
  status: {
    ping: row({ ...evenUntrusted(LIVE), reads: true }).gives<{ pid: number }>(),
    status: row(onPage(READS)).gives<Status>(),
    "loop.list": row(onPage(READS)).gives<LoopInfo[]>(),
  },

  control: {
    stop: row(LIVE),
    pause: row(onPage(OWNS), { all: maybeFlag }),
    /** With `all`, it lifts only a pause that was made with `all`. */
    resume: row(onPage(DECIDES), { all: maybeFlag }),
    /** `seen`, here and below, is the session that the person saw. No other is ended in its place. */
    abort: row(LIVE, { seen: maybeCount }),
    /** Ends the session without pausing, and archives the mail that it had from `from`, with a notice. */
    "session.cancel": row(onPage(LIVE), { from: maybeText, seen: maybeCount }),
    "chat.clear": row(onPage(OWNS)),
    "loop.start": row(onPage(DECIDES), { name: text }),
    "loop.stop": row(onPage(OWNS), { name: text }),
    "loop.pause": row(onPage(OWNS), { name: text }),
    "loop.resume": row(onPage(DECIDES), { name: text }),
    "loop.run": row(onPage(OWNS), { name: text }),
  },

  settings: {
    /** `set_aside` is the digest of the changes that the person has been shown. */
    reload: row(LOADS, { set_aside: maybeText }).gives<Loaded>(),
    /** These two stand around a command of `cryo sandbox`, which is watched as a session is. */
    "sandbox.open": row(DECIDES, { pid: index, loop: text, provider: anyText }).gives<{ mark: string }>(),
    "sandbox.close": row(DECIDES, { mark: text }).gives<{ warnings: string[] }>(),
    /** `steps` say which Secrets to make. */
    kubernetes: row(
      { ...PERSONAL, reads: true },
      { image: anyText, tick: maybeText, name: maybeText, files: maybeTexts },
    ).gives<{ manifests: Record<string, unknown>[]; steps: string[] }>(),
    /** This and `loop.remove` load the settings, as `reload` does. */
    "loop.add": row(LOADS, {
      name: text,
      keys: table('the keys of a loop file, such as {"every": "5m", "run": "make"}'),
      replace: maybeFlag,
    }).gives<Loaded>(),
    "loop.remove": row(LOADS, { name: text }).gives<Loaded>(),
    "settings.show": row(onPage({ ...PERSONAL, reads: true })).gives<SettingsForm>(),
    /** These take only the keys that `settings.show` gives, and load only their own change. */
    "settings.set": row(onPage(DECIDES), { values: table('an object, such as {"model": "sonnet"}') }).gives<Loaded>(),
    "loop.save": row(onPage(DECIDES), {
      name: text,
      values: table('an object, such as {"prompt": "Any news?", "every": "6h"}'),
      is_new: maybeFlag,
    }).gives<Loaded>(),
    "loop.delete": row(onPage(DECIDES), { name: text }).gives<Loaded>(),
  },

  mail: {
    /** The same text with the same `key` is delivered once, here and in `plan`. */
    send: row(onPage({ from: "anyone", needs: "nothing" }), {
      body: maybeText,
      from: maybeText,
      subject: maybeText,
      wake: maybeFlag,
      key: maybeText,
      /** Paths in the chamber, of files that are in messages/attachments/ already. With any, `body` may be empty. */
      attachments: maybeTexts,
      automated: maybeFlag,
      interrupt: maybeFlag,
      seen: maybeCount,
    }).gives<{ name: string }>(),
    /** Ends main's running session, so that the next starts with `mail`, the name of a file in the inbox. */
    interrupt: row(PERSONAL, { mail: text, seen: maybeCount }),
    answer: row(onPage(DECIDES), { question: text, text, from: maybeText }),
    wake: row(onPage(OWNS), { message: maybeText, force: maybeFlag, automated: maybeFlag }),
    plan: row(onPage(OWNS), { goal: text, key: maybeText, automated: maybeFlag }),
  },

  records: {
    /** Oldest first: the latest `limit`, or those before the one named `before`. `all` includes what was cleared. */
    messages: row(onPage(READS), { limit: maybeCount, before: maybeText, all: maybeFlag }).gives<ChatMessage[]>(),
    /** One message, however long. */
    message: row(onPage(READS), { direction: oneOf(["inbox", "outbox"] as const), name: text }).gives<ChatMessage>(),
    /** Oldest first: the latest `limit`, or those before session `before`. */
    history: row(onPage(READS), {
      loop: maybeText,
      limit: maybeCount,
      before: maybeCount,
      failed: maybeFlag,
      since: maybeText,
    }).gives<HistoryRecord[]>(),
    /** The sessions of a whole period, thinned out to what a chart can show. Oldest first. */
    activity: row(onPage(READS), { loop: maybeText, failed: maybeFlag, since: maybeText }).gives<ActivityMark[]>(),
    /** By default the latest session, with all of its transcript. `from` and `limit` page that; a negative `from` counts from its end. */
    show: row(onPage(READS), { number: maybeCount, from: maybe(index), limit: maybeCount }).gives<SessionRecord>(),
    /** Newest first. */
    search: row(onPage({ ...READS, isAgentsToo: true }), { text, since: maybeText, limit: maybeCount }).gives<
      SearchHit[]
    >(),
    log: row(onPage(READS), { lines: maybeCount }).gives<string[]>(),
    /** `since` is a duration back from now, or a time. */
    report: row(onPage(READS), { since: maybeText }).gives<Report>(),
    metrics: row(onPage(READS), { since: maybeText }).gives<Metrics>(),
  },

  changes: {
    /** `number` is a session's, by default the latest that has ended. */
    diff: row(onPage(READS), { number: maybeCount, stat: maybeFlag, paths: maybeTexts }).gives<SessionDiff>(),
    /** Takes `number` or `redo`. With `preview` it changes nothing. Conflicts are listed by a preview, and refuse an undo. */
    undo: row(onPage({ ...DECIDES, isSlow: () => true }), {
      number: maybeCount,
      redo: maybeFlag,
      preview: maybeFlag,
      /** Only these files or folders, from the chamber's folder. A held file is taken if it is named itself. */
      paths: maybe(texts),
      /** Held files too. */
      all: maybeFlag,
      skip_conflicts: maybeFlag,
      /** From a preview. The undo is refused if it would now do anything else. */
      plan: maybeText,
    }).gives<UndoResult>(),
  },

  loops: {
    "loop.show": row(READS, { name: text }).gives<LoopDetails>(),
    /** Lists the kept worktrees, or removes the one that is named. */
    "loop.prune": row(DECIDES, { worktree: maybeText }).gives<KeptWorktree[]>(),
  },

  proposals: {
    "proposal.list": row(onPage(READS)).gives<ProposalInfo[]>(),
    "proposal.preview": row(onPage({ ...READS, byId: "proposal" }), { proposal: text }).gives<ProposalPreview>(),
    "proposal.approve": row(ON_PROPOSAL, { proposal: text, sha256: text }),
    "proposal.reject": row(ON_PROPOSAL, { proposal: text, reason: maybeText }),
    "proposal.revise": row(ON_PROPOSAL, { proposal: text, feedback: text }),
    /** For one that has failed: runs it again from the failed step, or stops it waiting on the user. */
    "proposal.retry": row(ON_PROPOSAL, { proposal: text }),
    "proposal.dismiss": row(ON_PROPOSAL, { proposal: text }),
    propose: row(IN_SESSION, { text, revises: maybeText }).gives<{ id: string }>(),
  },

  tools: {
    /** The open requests for a tool, and the grants in force. */
    "tool.list": row(onPage(READS)).gives<ToolRequestInfo[]>(),
    "tool.grants": row(onPage(READS)).gives<GrantInfo[]>(),
    /** `rule` is the one that the person was shown. It is refused unless that is exactly the request's. */
    "tool.allow": row(ON_TOOL, { request: text, once: maybeFlag, rule: maybeText }),
    "tool.deny": row(ON_TOOL, { request: text, reason: maybeText }),
    "tool.revoke": row(ON_TOOL, { request: text }),
    /** From a sandbox's own proxy, about a host that the settings don't name. `mark` is its `CRYO_RUN`. */
    "network.ask": row({ from: "person", needs: "daemon" }, { mark: text, loop: text, host: text }).gives<{
      allowed: boolean;
    }>(),
  },

  tasks: {
    "task.list": row(onPage(READS)).gives<TaskInfo[]>(),
    "task.show": row(onPage(READS), { task: text }).gives<TaskDetails>(),
    "task.diff": row(onPage(READS), { task: text }).gives<TaskDiff>(),
    /** `task` is its id, by default the next free number. If that exists, nothing changes. */
    "task.add": row(onPage({ from: "anyone", isAgentsToo: true, needs: "nothing" }), {
      text,
      task: maybeText,
      after: maybeTexts,
      priority,
    }).gives<{ id: string }>(),
    "task.import": row({ ...PERSONAL, isSlow: () => true }, { tasks: taskList, after: maybeTexts, priority }).gives<
      { id: string }[]
    >(),
    "task.send": row(onPage(DECIDES), { task: text, text }),
    /** `commit` is that of the diff that the person was shown. */
    "task.approve": row(onPage(DECIDES), { task: text, commit: text }),
    "task.retry": row(onPage(DECIDES), { task: text }),
    "task.drop": row(onPage(DECIDES), { task: text }),
    verdict: row(IN_SESSION, { verdict: oneOf(["pass", "changes"]), text: maybeText }),
  },

  channels: {
    /** Changes fields of the sync file, and then loads the settings. A channel goes by the name of its command. */
    "channel.set": row(LOADS, { channel: text, fields: table("an object") }).gives<Loaded>(),
    "channel.pull": row(OWNS, { channel: text }).gives<{ delivered: number; ignored: number }>(),
    /** Posts the latest session, unless it has been posted. */
    "channel.push": row(OWNS, { channel: text }).gives<{ session: number; posted: boolean }>(),
    "notify.test": row(PERSONAL).gives<{ name: string; error: string | null }[]>(),
  },

  hooks: {
    /** With `loop`, a delivery runs that loop. Without, it becomes mail. */
    "hook.add": row(PERSONAL, { name: text, loop: maybeText, trusted: maybeFlag }).gives<{
      name: string;
      path: string;
      token: string;
    }>(),
    "hook.list": row({ ...PERSONAL, reads: true }).gives<
      { name: string; path: string; loop: string | null; trusted: boolean }[]
    >(),
    "hook.remove": row(PERSONAL, { name: text }),
    /** Queues a run of the hook's loop. `file` is the attachment with the body, and a repeated `delivery` queues none. */
    "hook.run": row(DECIDES, { name: text, delivery: text, file: text }).gives<{ repeat: boolean }>(),
  },

  memory: {
    "document.read": row(onPage({ ...PERSONAL, reads: true }), { name: oneOf(DOCUMENTS) }).gives<DocumentText>(),
    /** Refused with `not_allowed` unless the file is still the one that `sha256` names. */
    "document.write": row(onPage(PERSONAL), {
      name: oneOf(DOCUMENTS),
      text: anyText,
      sha256: text,
    }).gives<DocumentText>(),
    /** `added` is false when the memory file had that text already. */
    remember: row({ from: "anyone", isAgentsToo: true, needs: "nothing" }, { text }).gives<{
      file: string;
      added: boolean;
    }>(),
  },

  session: {
    hibernate: row(evenUntrusted(IN_SESSION), {
      wake: maybeText,
      idle: maybeFlag,
      complete: maybeFlag,
      quiet: maybeFlag,
      until: maybe(words),
      until_file: maybe(words),
      every: maybe(duration(100)),
      exit_code: maybe(count(2)),
      summary: maybeText,
    }).gives<{ wake: string | null }>(),
    note: row(evenUntrusted(IN_SESSION), { text }),
    progress: row(IN_SESSION, { text, done: maybeCount, of: maybeCount }),
    /** `attach` has paths of files to copy. The text is sent even if some are refused. */
    reply: row(
      { ...evenUntrusted(IN_SESSION), isSlow: ({ attach }) => Array.isArray(attach) && attach.length > 0 },
      { text, subject: maybeText, question: maybeFlag, choices: maybe(choices), attach: maybeTexts },
    ).gives<{ attachments: string[]; refused: string[] }>(),
    alert: row(IN_SESSION, { action: text, target: text, message: text }),
    usage: row(evenUntrusted(IN_SESSION), {
      input: maybeCount,
      output: maybeCount,
      cached: maybeCount,
      cost: maybe(amount),
    }),
    job: row(IN_SESSION, { command: words }).gives<{ id: string }>(),
    "job.stop": row(IN_SESSION, { job: text }),
    receive: row(evenUntrusted(ANY_TIME)).gives<(Message & { warning?: string })[]>(),
    time: row({ ...evenUntrusted(ANY_TIME), reads: true }, { time: maybeText }).gives<{ time: string }>(),
  },

  todos: {
    "todo.add": row(ANY_TIME, {
      text,
      at: maybeText,
      every: maybe(text),
      cron: maybe(text),
      say: maybeFlag,
    }).gives<Todo>(),
    "todo.list": row(onPage({ ...evenUntrusted(ANY_TIME), reads: true })).gives<Todo[]>(),
    "todo.done": row(ANY_TIME, { todo: count() }),
    "todo.remove": row(onPage(ANY_TIME), { todo: count() }),
  },
};

type Groups = typeof GROUPS;

export type Group = keyof Groups;
export type CommandsOf<Name extends Group> = keyof Groups[Name] & Command;
export type Command = { [Name in Group]: keyof Groups[Name] }[Group];

type Table = { [Name in Command]: Extract<Groups[Group], Record<Name, Row>>[Name] };

/** Every request, with its parameters and the `data` of its reply. */
export type Requests = {
  [Name in Command]: { params: Given<Table[Name]["params"]>; data: NonNullable<Table[Name]["data"]>[0] };
};

/** The parameters as the request's handler gets them. */
export type CheckedParams<Name extends Command> = Checked<Table[Name]["params"]>;

/** `session` is set on every request that comes from inside a session. */
export type Params<Name extends Command> = Requests[Name]["params"] & { session?: number | null };

export const REQUESTS: Record<string, Row & { group: Group }> = Object.fromEntries(
  Object.entries(GROUPS).flatMap(([group, rows]) =>
    Object.entries<Row>(rows).map(([name, one]) => [name, { ...one, group: group as Group }]),
  ),
);

export function rowOf(cmd: string): Row & { group: Group } {
  const found = Object.hasOwn(REQUESTS, cmd) && REQUESTS[cmd];
  if (found) return found;
  throw new CryoError(
    "bad_request",
    `There is no request "${clip(oneLine(cmd), 60)}". There are: ${Object.keys(REQUESTS).join(", ")}, subscribe.`,
  );
}

export type Data<Name extends Command> = Requests[Name]["data"];

export interface Success<Value = unknown> {
  ok: true;
  message: string;
  id?: unknown;
  data: Value;
  /** It was accepted, but this keeps its work from starting. */
  held_by?: HoldKind | "stopped";
  /** `message` for a view that has buttons in place of the commands. */
  on_page?: string;
  /** For main's agent: how many messages wait that its session has not been given. */
  mail_waiting?: number;
}

/** What a person is told of a request that was accepted. */
export type Accepted = Pick<Success, "message" | "held_by" | "on_page">;

export interface Refusal {
  ok: false;
  message: string;
  id?: unknown;
  code: ErrorCode;
  mail_waiting?: number;
}

export type Reply = Success | Refusal;

/** Sends a request, and rejects with a `CryoError` if it is refused. */
export type Call = <Name extends Command>(
  cmd: Name,
  ...params: Record<never, never> extends Params<Name> ? [params?: Params<Name>] : [params: Params<Name>]
) => Promise<Success<Data<Name>>>;
