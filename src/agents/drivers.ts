import { split } from "shlex";
import { cleanAndMask, scriptItems } from "../core/clean-text.ts";
import { noUsage } from "../core/usage.ts";
import { acpDriver } from "./acp/driver.ts";
import type { Adapter, EncodeInput, Mask, ReaderOptions } from "./adapter.ts";
import { diagnoseOutput } from "./diagnose.ts";
import type { Driver, DriverEvent, DriverOptions, Input } from "./driver.ts";
import { escapeMentions } from "./prompt/text.ts";
import { adapterFor } from "./registry.ts";

/** A wrapper may read all of stdin before it starts the CLI, so one that has printed nothing by then gets no more. */
const FIRST_RECORD_MS = 10_000;

/** An agent prints times by the machine's clock, whatever the chamber's `timezone`. */
const AGENT_ZONE = null;

/** `agent` is null for a loop's shell command. */
export function driverFor({ agent, isAcp }: { agent: string | null; isAcp: boolean }, given: DriverOptions): Driver {
  const options = { ...given, argv: split(agent ?? "") };
  const adapter = adapterFor(options.argv);
  if (isAcp) return isolating(acpDriver(AGENT_ZONE, options, adapter), adapter);
  return adapter ? isolating(cliDriver(adapter, options), adapter) : scriptDriver(agent !== null, options.mask);
}

function isolating(driver: Driver, adapter: Adapter | null): Driver {
  return {
    ...driver,
    command(request, prompt) {
      const { argv, env } = adapter && request.untrusted ? adapter.isolate(request) : { argv: request.argv, env: {} };
      const command = driver.command({ ...request, argv, env: { ...request.env, ...env } }, prompt);
      return { ...command, env: { ...env, ...command.env } };
    },
  };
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
      const { encodeInput: encode, ...launch } = adapter.launch(request);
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
    wait(silentMs, hasRecords) {
      if (!hasRecords && silentMs > FIRST_RECORD_MS) cancel();
      return [];
    },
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
    wait: () => [],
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
