import type { ToolGrant } from "../settings.ts";
import type { Trigger, Usage } from "../vocabulary.ts";
import type { Condition, ProcessId } from "./processes.ts";

/** An inbox file. The stamp changes when the file does. */
export interface MailRef {
  name: string;
  stamp: string;
}

export function mailKey({ name, stamp }: { name: string; stamp?: string }): string {
  return `${name}/${stamp}`;
}

/** A todo at one of its due times. */
export interface Reminder {
  id: number;
  dueAt: number;
}

/** What a loop, main included, carries from one session to the next. */
export interface Recall {
  conversation: Conversation | null;
  /** The start of the last thing that it sent. */
  lastMessage: string | null;
  /** Digests of its latest messages and summaries, by which a repeat is known. */
  said: string[];
}

/** A conversation that an agent CLI has stored, and can be asked to resume. */
export interface Conversation {
  id: string;
  /** The provider, permissions and folder that it had. */
  setting: string;
  /** What its instructions were when it was last given them, each as a name and a digest. */
  instructions: string[];
  session: number;
  endedAt: number;
  unfinished: "cut_short" | "no_hibernate" | null;
  /** What its last session was given, for the one that is asked only to hibernate. */
  owed: Pick<Session, "given" | "reminders" | "replied" | "answering" | "usedWake"> | null;
}

export interface Answering {
  name: string;
  subject: string;
  byPerson: boolean;
}

export interface Session {
  number: number;
  loop: string;
  trigger: Trigger;
  /** The command line; null when the loop runs a shell command. */
  agent: string | null;
  provider: string;
  mark: string;
  startedAt: number;
  startedAwakeMs: number;
  /** The scheduled wake that this session is much too late for. */
  missedAt: number | null;
  /** Null until the child waits at its gate. */
  process: ProcessId | null;
  /** The pids that could not be ended. While any lives the session goes on, so no other starts. */
  survivors: number[];
  /** The conversation that it takes up, and why. */
  resumes: { id: string; why: "mail" | "cut_short" | "no_hibernate" } | null;
  /** What `Conversation.setting` and `Conversation.instructions` will be. */
  setting: string;
  instructions: string[];
  /** For one that is asked only to hibernate: whether its forerunner did the work of main's wake. */
  usedWake?: boolean;
  mailDigest: string;
  /** The inbox as it was last offered to the running agent. */
  offeredDigest: string;
  given: MailRef[];
  /** How much of `given` came with the prompt. */
  promptedCount: number;
  /** The names in `given` that their sender took back by cancelling the session. */
  withdrawn: string[];
  answering: Answering | null;
  reminders: Reminder[];
  notes: string[];
  /** It has sent something since it was last given mail. */
  replied: boolean;
  replies: string[];
  /** The files are recorded before and after it. */
  checkpointed: boolean;
  armedAlert: boolean;
  /** `wake --force` started it, so no limit ends it. */
  forced: boolean;
  /** It has done a todo, started a job or sent something new. */
  progressed: boolean;
  /** The rules that a person has allowed it beyond the settings. */
  grants: ToolGrant[];
  usage: Usage;
  /** What it may cost, which no other session can have meanwhile. 0 with no cost limit. */
  reservedUsd: number;
  /** When `cryo-agent usage` last added to it. */
  usageAwakeMs: number;
  hibernate: Hibernate | null;
}

export interface Hibernate {
  acceptedAt: number;
  acceptedAwakeMs: number;
  mode: "waiting" | "idle" | "complete";
  wakeAt: number | null;
  condition: Condition | null;
  exitCode: number;
  summary: string | null;
  /** How much of `given` the agent had when it hibernated. Later mail is archived only once it is answered. */
  givenCount: number;
  /** That mail had its reply when more was given, which cleared `replied`. */
  answered: boolean;
  quiet: boolean;
}
