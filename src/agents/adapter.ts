import type { Verdict } from "../core/events.ts";
import type { Zone } from "../core/time/zone.ts";
import type { OutputItem, Permissions, Usage } from "../core/vocabulary.ts";
import type { Fields } from "./reading/json.ts";

/** All that cryo knows about one agent CLI. Adapters do no I/O: the daemon writes their files and runs their commands. */
export interface Adapter {
  /** The program's name, as in `agent = "claude"`. */
  name: string;
  /** Variables from which it takes an API key. */
  keyVariables: string[];
  /** Whether its records say what a session cost. */
  reportsCost: boolean;
  /** Null for a CLI that expands nothing in a prompt on its stdin. */
  mentions: Mentions | null;
  /** What its file tool can't read, though it lies in the working folder. */
  cannotRead?: { ignoredByGit?: boolean; longLines?: boolean };
  launch(request: LaunchRequest): CliCommand;
  needs(request: NeedsRequest): Needs;
  /** What an untrusted session is launched from: no MCP server, and no conversation that the user's own flags would share. */
  isolate(request: LaunchRequest): { argv: string[]; env?: Variables };
  /** The part of its own set-up that says how to reach the model. A variable that is named there is the model's. */
  modelSettings?(setUp: SetUp): string;
  /** `zone` is the one in which the CLI prints times: the machine's (null), not the chamber's `timezone`. */
  createReader(zone: Zone, options?: ReaderOptions): OutputReader;
  /** What the agent may not do with these settings and how to allow it, and what the CLI can't honour. */
  advise(grant: Grant, env: Variables): Advice;
}

export type Variables = Record<string, string | undefined>;

export interface NeedsRequest {
  argv: string[];
  /** The user's environment, real keys included. */
  env: Variables;
  /** The user's own. */
  home: string;
  workDir: string;
  /** It works on a stranger's mail, and so gets no MCP servers. */
  untrusted: boolean;
  readFile(path: string): string | null;
  /** An item of macOS's keychain. Null where there is none. */
  readKeychain(service: string): string | null;
}

/** What a CLI needs in the sandbox, beyond what any program gets. It never comes from a file that the agent can write. */
export interface Needs {
  models: Model[];
  /** What it calls by itself, for updates and telemetry. These are refused without a request. */
  quietHosts: string[];
  /** Laid over the sandbox's variables. Settings go in as JSON, with stand-ins for their keys. */
  env: Record<string, string | Fields | undefined>;
  folders: CliFolder[];
}

/** A folder of the user's set-up. Inside, the CLI has one of its own in that place, where it also keeps its conversations. */
export interface CliFolder {
  /** Its usual place in a home. */
  at: string;
  /** Where the user has it. */
  from: string;
  /** Tells the CLI where its own is. */
  variable?: string;
  /** What it may read of the user's, by name. A name may have a `*` in its last part. */
  shared?: string[];
  /** Its own files, written before each start, with stand-ins for their keys. Null removes one. */
  copies?: Record<string, Fields | null>;
  login?: Login;
}

/** Where a CLI keeps the tokens of a subscription. Inside, it has stand-ins for them. */
export interface Login {
  /** One of `copies`. */
  file: string;
  /** The item of macOS's keychain that the user has in place of that file. */
  keychain?: string;
  /** The folder that the CLI makes beside the file while it renews, if that is not the file's name with `.lock`. */
  lock?: string;
  accounts: Account[];
  /** What a renewal changes in an account. The two ends are in milliseconds, and `renewed` is a date in text. */
  names: { access: string; refresh: string; id?: string; expires?: string; refreshExpires?: string; renewed?: string };
}

export interface Account {
  /** The keys that lead to its tokens in the file. */
  at: string[];
  /** The origins that get its real access token. */
  addresses: string[];
  /** The URLs that get its real refresh token. */
  renewsAt: string[];
  /** As with Copilot, the refresh token is no OAuth one. It is sent as a bearer, for a renewal or to the model. */
  isBearer: boolean;
}

/** How to keep a CLI from taking text for the name of a file, a skill or an agent. */
export interface Mentions {
  /** Matches, with no width, each place that needs a backslash. */
  breakAt: RegExp;
  /** Those places, in words for the model. */
  where: string;
}

export interface ReaderOptions {
  mask?: Mask;
  /** The user's command line, split into words. */
  argv?: string[];
  /** cryo asked it to resume a conversation, whose totals so far may be known. */
  resumes?: { totals: Usage | null } | null;
}

/** Hides secrets. A reader judges a record as it was printed, and masks only the text that it hands on. */
export type Mask = (text: string) => string;

export interface Grant {
  /** The user's command line, split into words. Flags in it win over ours. */
  argv: string[];
  permissions: Permissions;
  tools: string[];
}

export interface LaunchRequest extends Grant {
  /** In the sandbox, its own checks are off. */
  permissions: Exclude<Permissions, "sandbox">;
  /** The rules that a person has allowed this session. */
  rules?: string[];
  /** Folders outside the chamber that it may use. Each is absolute, and exists. */
  folders?: string[];
  /** Files of keys, which no file tool may read. Each is the end of a path. */
  keyFiles?: string[];
  /** Those that exist, each by its real path. */
  keyPaths?: string[];
  chamberDir: string;
  /** The chamber, or a loop's worktree. */
  workDir: string;
  /** Where `CliCommand.files` may go. The agent can't write there. */
  scratchDir: string;
  /** What is left of the cost limits. */
  budgetUsd: number | null;
  /** The environment that the session would otherwise get. */
  env: Variables;
  /** The model to ask for by ACP, where `argv` names none. */
  model?: string;
  /** The conversation to take up, by an id that `isConversationId` has passed. */
  resumes?: string | null;
  /** Absolute paths of pictures for the model. A CLI with no flag for them opens them by the paths in the prompt. */
  images?: string[];
  /** It works on what a stranger wrote. */
  untrusted?: boolean;
  /** Mail may be offered while it runs. */
  takesMail?: boolean;
  /** For the CLI's own configuration. Null where there is no file to read. */
  readFile?(path: string): string | null;
}

/** Enough to find a CLI's own configuration. */
export type SetUp = Pick<LaunchRequest, "argv" | "env" | "workDir" | "readFile">;

export interface CliCommand {
  argv: string[];
  /** Laid over the session's environment; `undefined` removes a variable. */
  env: Variables;
  files: { path: string; text: string; mode?: number }[];
  /** Set when stdin stays open, and the prompt and later mail go in as messages. */
  encodeInput?: EncodeInput;
}

export type EncodeInput = (text: string, id: string) => string;

/** A message on stdin has gone to the model. */
export interface Acknowledgement {
  id: string;
  /** The closing words of the turn before, if this message began a new one. */
  earlierAnswer: string | null;
}

export interface Advice {
  restrictions: string[];
  warnings: string[];
}

/** Reads one session's output as it comes. Unknown records and broken lines yield nothing. */
export interface OutputReader {
  read(stream: "stdout" | "stderr", line: string, now: number): OutputItem[];
  /** The model's latest answer asked for a tool, and its usage is counted, so there is more spending to prevent. */
  goesOn(): boolean;
  /** True once the CLI is only waiting out a bad key or a spent quota, so that ending it loses nothing. */
  isHopeless(): boolean;
  /** For a CLI whose stdin stays open. */
  turns?: Turns;
  /** `exitCode` is null when the CLI was killed. */
  verdict(exitCode: number | null, now: number): Verdict;
}

export interface Turns {
  /** It has answered, and would wait for more input. */
  hasEnded(): boolean;
  /** Each is handed over once. An earlier answer that nobody takes becomes part of the final text. */
  takeAcknowledgements(): Acknowledgement[];
}

/** A model's provider, as an agent reaches it. */
export interface Model {
  /** Each is a URL. */
  addresses: string[];
  /** The variables that may hold its key. Their real values go to these addresses alone. */
  keys: string[];
  /** The parts of the CLI's own files that may hold its key. The same goes for those. */
  stored?: unknown[];
}
