import type { ErrorCode } from "../core/errors.ts";
import type { HoldKind } from "../core/state/main.ts";
import type { HistoryRecord, Message, Todo } from "../core/vocabulary.ts";
import type { SessionDiff, UndoParams, UndoResult } from "./changes.ts";
import type { DocumentName, DocumentText } from "./documents.ts";
import type { KeptWorktree, LoopDetails, LoopInfo } from "./loops.ts";
import type { ChatMessage } from "./messages.ts";
import type { Metrics } from "./metrics.ts";
import type { ProposalInfo, ProposalPreview } from "./proposals.ts";
import type { ActivityMark, SearchHit, SessionRecord } from "./sessions.ts";
import type { Status } from "./status.ts";
import type { GrantInfo, ToolRequestInfo } from "./tools.ts";

export const MAX_LINE_BYTES = 1024 * 1024;

/** An absent parameter and a null one mean the same. */
type Maybe<Fields> = { [Key in keyof Fields]?: Fields[Key] | null };
type None = Record<never, never>;
/** A two-way channel goes by the name of its command. */
type TwoWay = { channel: string };
type Request<Params = None, Data = undefined> = { params: Params; data: Data };

/** Every request, with its parameters and the `data` of its reply. */
export interface Requests {
  ping: Request<None, { pid: number }>;
  status: Request<None, Status>;
  stop: Request;
  reload: Request<None, { changes: string[]; warnings: string[] }>;
  /** `steps` say which Secrets to make. */
  kubernetes: Request<
    { image: string } & Maybe<{ tick: string; name: string; files: string[] }>,
    { manifests: Record<string, unknown>[]; steps: string[] }
  >;
  pause: Request<Maybe<{ all: boolean }>>;
  /** With `all`, it lifts only a pause that was made with `all`. */
  resume: Request<Maybe<{ all: boolean }>>;
  /** `seen`, here and below, is the session that the person saw. No other is ended in its place. */
  abort: Request<Maybe<{ seen: number }>>;
  /** Ends the session without pausing, and archives the mail that it had from `from`, with a notice. */
  "session.cancel": Request<Maybe<{ from: string; seen: number }>>;
  "chat.clear": Request;
  /** The same text with the same `key` is delivered once, here and in `plan`. */
  send: Request<
    { body: string } & Maybe<{
      from: string;
      subject: string;
      wake: boolean;
      key: string;
      automated: boolean;
      interrupt: boolean;
      seen: number;
      /** Paths in the chamber, of files that are in messages/attachments/ already. With any, `body` may be empty. */
      attachments: string[];
    }>,
    { name: string }
  >;
  /** Ends main's running session, so that the next starts with `mail`, the name of a file in the inbox. */
  interrupt: Request<{ mail: string } & Maybe<{ seen: number }>>;
  answer: Request<{ question: string; text: string } & Maybe<{ from: string }>>;
  wake: Request<Maybe<{ message: string; force: boolean; automated: boolean }>>;
  /** Oldest first: the latest `limit`, or those before the one named `before`. `all` includes what was cleared. */
  messages: Request<Maybe<{ limit: number; before: string; all: boolean }>, ChatMessage[]>;
  /** Oldest first: the latest `limit`, or those before session `before`. */
  history: Request<
    Maybe<{ loop: string; limit: number; before: number; failed: boolean; since: string }>,
    HistoryRecord[]
  >;
  /** The sessions of a whole period, thinned out to what a chart can show. Oldest first. */
  activity: Request<Maybe<{ loop: string; failed: boolean; since: string }>, ActivityMark[]>;
  /** By default the latest session, with all of its transcript. `from` and `limit` page that; a negative `from` counts from its end. */
  show: Request<Maybe<{ number: number; from: number; limit: number }>, SessionRecord>;
  /** Newest first. */
  search: Request<{ text: string } & Maybe<{ since: string; limit: number }>, SearchHit[]>;
  log: Request<Maybe<{ lines: number }>, string[]>;
  /** `since` is a duration back from now, or a time. */
  report: Request<Maybe<{ since: string }>, { text: string; metrics: Metrics }>;
  metrics: Request<Maybe<{ since: string }>, Metrics>;
  /** `number` is a session's, by default the latest that has ended. */
  diff: Request<Maybe<{ number: number; stat: boolean }>, SessionDiff>;
  /** Takes `number` or `redo`. With `preview` it changes nothing. Conflicts are listed by a preview, and refuse an undo. */
  undo: Request<Maybe<UndoParams>, UndoResult>;

  "loop.list": Request<None, LoopInfo[]>;
  "loop.show": Request<{ name: string }, LoopDetails>;
  /** `keys` are those of a loop file. Both load the settings, as `reload` does. */
  "loop.add": Request<{ name: string; keys: Record<string, unknown> } & Maybe<{ replace: boolean }>, Data<"reload">>;
  "loop.remove": Request<{ name: string }, Data<"reload">>;
  /** Lists the kept worktrees, or removes the one that is named. */
  "loop.prune": Request<Maybe<{ worktree: string }>, KeptWorktree[]>;
  "loop.start": Request<{ name: string }>;
  "loop.stop": Request<{ name: string }>;
  "loop.pause": Request<{ name: string }>;
  "loop.resume": Request<{ name: string }>;
  "loop.run": Request<{ name: string }>;

  plan: Request<{ goal: string } & Maybe<{ key: string; automated: boolean }>>;
  "proposal.list": Request<None, ProposalInfo[]>;
  /** A proposal goes by `proposal`, or else by the request's own `id`. */
  "proposal.preview": Request<{ proposal: string }, ProposalPreview>;
  "proposal.approve": Request<{ proposal: string; sha256: string }>;
  "proposal.reject": Request<{ proposal: string } & Maybe<{ reason: string }>>;
  "proposal.revise": Request<{ proposal: string; feedback: string }>;
  /** For one that has failed: runs it again from the failed step, or stops it waiting on the user. */
  "proposal.retry": Request<{ proposal: string }>;
  "proposal.dismiss": Request<{ proposal: string }>;

  /** The open requests for a tool, and the grants in force. */
  "tool.list": Request<None, ToolRequestInfo[]>;
  "tool.grants": Request<None, GrantInfo[]>;
  /** `rule` is the one that the person was shown. It is refused unless that is exactly the request's. */
  "tool.allow": Request<{ request: string } & Maybe<{ once: boolean; rule: string }>>;
  "tool.deny": Request<{ request: string } & Maybe<{ reason: string }>>;
  "tool.revoke": Request<{ request: string }>;

  /** Changes fields of the channel's sync file, and then loads the settings as `reload` does. */
  "channel.set": Request<TwoWay & { fields: Record<string, unknown> }, { changes: string[]; warnings: string[] }>;
  "channel.pull": Request<TwoWay, { delivered: number; ignored: number }>;
  /** Posts the latest session, unless it has been posted. */
  "channel.push": Request<TwoWay, { session: number; posted: boolean }>;
  "notify.test": Request<None, { name: string; error: string | null }[]>;

  /** With `loop`, a delivery runs that loop. Without, it becomes mail. */
  "hook.add": Request<{ name: string } & Maybe<{ loop: string }>, { name: string; path: string; token: string }>;
  "hook.list": Request<None, { name: string; path: string; loop: string | null }[]>;
  "hook.remove": Request<{ name: string }>;
  /** Queues a run of the hook's loop. `file` is the attachment with the body, and a repeated `delivery` queues none. */
  "hook.run": Request<{ name: string; delivery: string; file: string }, { repeat: boolean }>;

  hibernate: Request<
    Maybe<{
      wake: string;
      idle: boolean;
      complete: boolean;
      quiet: boolean;
      until: string;
      until_file: string;
      every: string | number;
      exit_code: number;
      summary: string;
    }>,
    { wake: string | null }
  >;
  note: Request<{ text: string }>;
  "document.read": Request<{ name: DocumentName }, DocumentText>;
  /** Refused with `not_allowed` unless the file is still the one that `sha256` names. */
  "document.write": Request<{ name: DocumentName; text: string; sha256: string }, DocumentText>;
  /** `added` is false when the memory file had that text already. */
  remember: Request<{ text: string }, { file: string; added: boolean }>;
  /** `attach` has paths of files to copy. The text is sent even if some are refused. */
  reply: Request<
    { text: string } & Maybe<{ subject: string; question: boolean; choices: string[]; attach: string[] }>,
    { attachments: string[]; refused: string[] }
  >;
  alert: Request<{ action: string; target: string; message: string }>;
  receive: Request<None, (Message & { warning?: string })[]>;
  time: Request<Maybe<{ time: string }>, { time: string }>;
  usage: Request<Maybe<{ input: number; output: number; cached: number; cost: number }>>;
  "todo.add": Request<{ text: string } & Maybe<{ at: string }>, Todo>;
  "todo.list": Request<None, Todo[]>;
  "todo.done": Request<{ todo: number }>;
  "todo.remove": Request<{ todo: number }>;
  job: Request<{ command: string }, { id: string }>;
  "job.stop": Request<{ job: string }>;
  propose: Request<{ text: string } & Maybe<{ revises: string }>, { id: string }>;
}

export type Command = keyof Requests;
/** `session` is set on every request that comes from inside a session. */
export type Params<Name extends Command> = Requests[Name]["params"] & Maybe<{ session: number }>;
export type Data<Name extends Command> = Requests[Name]["data"];

export interface Success<Value = unknown> {
  ok: true;
  message: string;
  id?: unknown;
  data: Value;
  /** It was accepted, but this keeps its work from starting. */
  held_by?: HoldKind | "stopped";
  /** For main's agent: how many messages wait that its session has not been given. */
  mail_waiting?: number;
}

/** What a person is told of a request that was accepted. */
export type Accepted = Pick<Success, "message" | "held_by">;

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
  ...params: None extends Params<Name> ? [params?: Params<Name>] : [params: Params<Name>]
) => Promise<Success<Data<Name>>>;
