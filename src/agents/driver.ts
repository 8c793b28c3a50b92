import { split } from "shlex";
import { cleanAndMask, scriptItems } from "../core/clean-text.ts";
import { noUsage } from "../core/usage.ts";
import type { OutputItem, Usage } from "../core/vocabulary.ts";
import type {
  Acknowledgement,
  Adapter,
  CliCommand,
  EncodeInput,
  LaunchRequest,
  Mask,
  ReaderOptions,
  Verdict,
} from "./adapter.ts";
import { diagnoseOutput } from "./diagnose.ts";
import { escapeMentions } from "./prompt/text.ts";
import { adapterFor } from "./registry.ts";

// How the daemon talks to an agent, whatever kind it is. A driver does no I/O: it is given the output, and a way to write.

export type Stream = "stdout" | "stderr";

export interface Driver {
  /** The name of its output's format. Only "text" is plain. Records must stay apart from the chatter on stderr. */
  format: string;
  cannotRead?: Adapter["cannotRead"];
  command(request: LaunchRequest, prompt: string): AgentCommand;
  /** The agent has begun to run. */
  begin(input: Input): void;
  /** Takes whole lines. */
  read(stream: Stream, text: string, now: number): DriverEvent[];
  /** Hands it a message while it works. Returns the id that will be acknowledged, or null if it takes none. */
  send(text: string): string | null;
  /** It gets no more input, and should end once it has worked through what it has. */
  cancel(): void;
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
  | { type: "hopeless"; isHopeless: boolean };

/** An agent prints times by the machine's clock, whatever the chamber's `timezone`. */
const AGENT_ZONE = null;

/** `agent` is null for a loop's shell command. */
export function driverFor(agent: string | null, options: Omit<ReaderOptions, "argv"> & { mask: Mask }): Driver {
  const argv = split(agent ?? "");
  const adapter = adapterFor(argv);
  return adapter ? cliDriver(adapter, { ...options, argv }) : scriptDriver(agent !== null, options.mask);
}

/** The five CLIs share this one. Each has an adapter for its flags, and a reader for its records. */
function cliDriver(adapter: Adapter, options: ReaderOptions): Driver {
  const reader = adapter.createReader(AGENT_ZONE, options);
  let streamed: { prompt: string; encode: EncodeInput } | null = null;
  let input: Input | null = null;

  const send = (text: string): string | null => {
    if (!input || !streamed) return null;
    const id = crypto.randomUUID();
    input.write(streamed.encode(escapeMentions(text, adapter.mentions), id));
    return id;
  };
  const cancel = (): void => {
    input?.end();
    input = null;
  };
  return {
    format: adapter.name,
    cannotRead: adapter.cannotRead,
    command(request, prompt) {
      const { argv, env } = request.untrusted ? adapter.isolate(request) : { argv: request.argv, env: {} };
      const { encodeInput: encode, ...launch } = adapter.launch({ ...request, argv, env: { ...request.env, ...env } });
      launch.env = { ...env, ...launch.env };
      streamed = encode ? { prompt, encode } : null;
      return { ...launch, prompt: escapeMentions(prompt, adapter.mentions), stdin: encode ? "open" : "prompt" };
    },
    begin(opened) {
      input = streamed && opened;
      send(streamed?.prompt ?? "");
    },
    read(stream, text, now) {
      const items = text.split("\n").flatMap((line) => (line ? reader.read(stream, line, now) : []));
      if (reader.turns?.hasEnded()) cancel();
      // Once the model has had its last word, to end the session would save nothing, and lose its work.
      const usage = reader.goesOn() ? [reader.verdict(null, now).usage] : [];
      return [
        ...items.map((item): DriverEvent => ({ type: "item", item })),
        ...(streamed ? (reader.turns?.takeAcknowledgements() ?? []) : []).map(
          (one): DriverEvent => ({ type: "acknowledged", ...one }),
        ),
        ...usage.map((usage): DriverEvent => ({ type: "usage", usage })),
        { type: "hopeless", isHopeless: reader.isHopeless() },
      ];
    },
    send,
    cancel,
    verdict: (exitCode, now) => reader.verdict(exitCode, now),
  };
}

/** A script gets its prompt as an argument. Of its output, only the last lines of a failure can be read for a cause. */
function scriptDriver(isAgent: boolean, mask: Mask): Driver {
  return {
    format: "text",
    command: ({ argv }, prompt) => ({
      argv: isAgent ? [...argv, prompt] : argv,
      env: {},
      files: [],
      prompt,
      stdin: "none",
    }),
    begin: () => undefined,
    read: (_, text) => scriptItems(cleanAndMask(text, mask)).map((item) => ({ type: "item", item })),
    send: () => null,
    cancel: () => undefined,
    verdict: (_, now, tail) => ({
      failure: isAgent && tail !== null ? diagnoseOutput(tail, now, AGENT_ZONE) : null,
      usage: noUsage(),
      totals: null,
      usageIsPartial: false,
      conversation: null,
      contextTokens: null,
      lostConversation: false,
      denials: [],
      finalText: null,
    }),
  };
}
