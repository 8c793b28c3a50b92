import type { TwoWayConnection } from "./connection.ts";
import type { Variables } from "./dispatcher.ts";
import type { SyncFields, Target } from "./target.ts";

/** In `--allow`, it lets in whoever can post. */
export const EVERYONE = "everyone";

export type FieldKind = `${"" | "optional "}${"text" | "number" | "address"}`;

/** Holds a channel's `fields` to its type of target. */
export type FieldsOf<Own extends Target> = Record<Exclude<keyof Own, keyof Target>, FieldKind>;

interface Help {
  summary: string;
  example: string;
}

/** All that cryo knows of a two-way channel. Every command loads this, so what needs a library goes behind `load`. */
export interface TwoWayChannel<Name extends string = string, Own extends Target = Target> {
  /** It names the command, the file `NAME-sync.json` and the setting `NAME_poll_interval`. */
  name: Name;
  /** The service, as messages call it. */
  title: string;
  help: Help;
  /** `cryo NAME init`, which also takes `--allow`. */
  init: Help & { options: [flags: string, description: string][]; turnsSyncOn?: true };
  /** Further subcommands, which print a text and need no chamber. `name` is that of the folder. */
  extras?: (Help & { name: string; text(name: string): Promise<string> })[];
  allow: AllowRules<Own>;
  /** Its own fields of the sync file. */
  fields: Record<string, FieldKind>;
  /** The fields that say how far it has been read. They change with every post, and so are no part of the settings. */
  cursorKeys: string[];
  /** Its `NAME_poll_interval` in `cryo.toml`, with the default in seconds. */
  poll: { default: number; about: string };
  /** What cryo's hints begin a command with, if not `!`. Some clients keep `/` for themselves. */
  commandMark?: "/";
  /** Files in `.cryo/` that hold its keys. They load with the settings, `cryo doctor` checks them and `cryo clean` keeps them. */
  keyFiles: string[];
  /** For each token that it reads from the environment, the variables that may hold it. */
  tokenVariables(target: Own): string[][];
  /** Names the bot or app that the tokens in `env` belong to, where it can serve only one chamber. It is no secret. */
  identity?(env: Variables): string | null;
  /** Names the topic or discussion that a cursor belongs to. */
  placeOf(fields: SyncFields): string;
  /** Where it posts, for `cryo NAME status`. */
  describe(target: Own): string;
  load(): Promise<ChannelCode<Own>>;
}

export interface AllowRules<Own extends Target> {
  help: string;
  pattern: RegExp;
  /** What `pattern` takes, in words. */
  expected: string;
  /** Stands for the user in a command that a message suggests. */
  placeholder: string;
  /** Who gets in with no `--allow`. Where this is null, nobody does. */
  byDefault: { description: string; names(target: Own): string[] } | null;
}

/** The part of a channel that talks to its service. */
export interface ChannelCode<Own extends Target = Target> {
  connect(target: Own, access: ChannelAccess): TwoWayConnection;
  /** Carries out `cryo NAME init`, and writes nothing. */
  setUp(request: SetupRequest<Own>): Promise<SetupResult>;
  /** For `cryo doctor`: asks the service, and changes nothing. Resolves to what is well, or fails with the cause and the fix. */
  check?(target: Own, access: ChannelAccess): Promise<string>;
  /** Adds other names that the allowed senders go by, such as their ids. */
  completeAllowed?(names: string[], access: ChannelAccess, warn: (text: string) => void): Promise<string[]>;
}

/** As much of a chamber as a channel sees. */
export interface ChannelAccess {
  /** The chamber's name. */
  name: string;
  env: Variables;
  /** The texts of its `keyFiles`, where they exist. */
  keys: Record<string, string | undefined>;
}

export interface SetupRequest<Own extends Target> extends ChannelAccess {
  flags: { text(name: string): string | undefined; count(name: string): number | undefined };
  allow: string[] | undefined;
  /** From the settings in use, and not from the file, which the agent may have changed. */
  earlier: Own | null;
  /** Reads a file that the user named. */
  readText(path: string): string | undefined;
  /**
   * The token in this variable, or else the one that the user types after `question`. It ends up in `.cryo/env`. One whose
   * `identity` another chamber has is refused.
   */
  token(variable: string, question: string): Promise<string>;
  /** Prints a step that the user must take before the set-up can go on. */
  say(text: string): void;
  warn(text: string): void;
}

export interface SetupResult {
  fields: SyncFields;
  /** The texts to store as its `keyFiles`. */
  keys: Record<string, string>;
  summary: string;
}

export function syncFile({ name }: TwoWayChannel): string {
  return `${name}-sync.json`;
}

export function nobodyAllowed({ name, title, allow }: TwoWayChannel): string {
  return `${title} lets nobody in, and its posts wait, until you say who may command the agent: \`cryo ${name} sync --allow ${allow.placeholder}\`.`;
}
