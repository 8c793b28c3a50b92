import type { Verdict } from "../core/events.ts";
import type { OutputItem, Usage } from "../core/vocabulary.ts";
import type { AcpOptions } from "./acp/reader.ts";
import type { Acknowledgement, Adapter, CliCommand, LaunchRequest, Mask } from "./adapter.ts";

// How the daemon talks to an agent, whatever kind it is. A driver does no I/O: it is given the output, and ways to read and write.

export type Stream = "stdout" | "stderr";

export interface Driver {
  /** The name of its output's format. Only "text" is plain. Records must stay apart from the chatter on stderr. */
  format: string;
  cannotRead?: Adapter["cannotRead"];
  command(request: LaunchRequest, prompt: string): AgentCommand;
  /** Rewrites its stdout for the log, and may hold some of it back until `flush`. */
  forLog?: { add(lines: string): string; flush(): string };
  /** The agent has begun to run. */
  begin(input: Input): void;
  /** Takes whole lines. */
  read(stream: Stream, text: string, now: number): DriverEvent[];
  /** Hands it a message while it works. Returns the id that will be acknowledged, or null if it takes none. */
  send(text: string): string | null;
  /** Nothing has been heard of it for this long. */
  wait(silentMs: number, hasRecords: boolean): DriverEvent[];
  /** Asks it to stop at once. Returns whether it will answer, with `done`. */
  interrupt?(): boolean;
  /** It gets no more input, and should end once it has worked through what it has. */
  cancel(): void;
  /** What it had only begun to say when its output ended. */
  rest?(): OutputItem[];
  /** `tail` is its last output if it has failed. */
  verdict(exitCode: number | null, now: number, tail: string | null): Verdict;
}

export interface AgentCommand extends Pick<CliCommand, "argv" | "env" | "files"> {
  /** The prompt, as this agent must get it. */
  prompt: string;
  /** With `open`, the driver itself writes there. */
  stdin: "prompt" | "open" | "none";
}

export interface Input {
  write(text: string): void;
  end(): void;
}

export type DriverEvent =
  | { type: "item"; item: OutputItem }
  | ({ type: "acknowledged" } & Acknowledgement)
  /** What it has used so far, while there is more spending to prevent. */
  | { type: "usage"; usage: Usage }
  /** Whether it only waits out a bad key or a spent quota, so that ending it loses nothing. */
  | { type: "hopeless"; isHopeless: boolean }
  /** Its work is over, whether or not its process ends. */
  | { type: "done"; isWell: boolean };

export interface DriverOptions extends AcpOptions {
  mask: Mask;
  disk: Disk;
}

export interface Disk {
  readBytes(path: string): Buffer | null;
  /** Where a path leads, also one that is yet to be made. Null if that can't be told. */
  realPath(path: string): string | null;
}
