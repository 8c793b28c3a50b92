import type { AnyMessage, ToolCallUpdate } from "@agentclientprotocol/sdk";
import { messageOf } from "../../core/errors.ts";
import { clip } from "../../core/text.ts";
import { MINUTE_MS } from "../../core/time/duration.ts";
import type { Zone } from "../../core/time/zone.ts";
import type { OutputItem } from "../../core/vocabulary.ts";
import type { Adapter, LaunchRequest } from "../adapter.ts";
import type { Driver, DriverEvent, DriverOptions, Input } from "../driver.ts";
import { failureFrom } from "../failure/failure.ts";
import { parseFields } from "../reading/json.ts";
import { updatedCall } from "./calls.ts";
import { commandOf, launchOverAcp } from "./clis.ts";
import { ChunkJoiner } from "./log.ts";
import { refusalOf } from "./permission.ts";
import { ACP_FORMAT, AcpReader, crash } from "./reader.ts";

/** An agent may have to install itself, or start its MCP servers. */
const OPENING_MS = 2 * MINUTE_MS;
const MAX_MESSAGE_LENGTH = 32 * 1024 * 1024;
const MAX_WAITING_REQUESTS = 10_000;
const HINT = "Check that `agent` is the command that starts it for ACP.";

/** Drives any agent of the Agent Client Protocol through one turn. `adapter` is for a CLI that cryo also knows by name. */
export function acpDriver(zone: Zone, options: DriverOptions, adapter: Adapter | null): Driver {
  const reader = new AcpReader(zone, options, adapter);
  const cancelled = new AbortController();
  let turn: { request: LaunchRequest; prompt: string } | null = null;
  /** Null before it runs, after its turn, and for the session of a daemon that died. */
  let live: { input: Input; incoming: ReadableStreamDefaultController<AnyMessage> } | null = null;
  let isHeard = true;
  /** A very long line comes in pieces. */
  let partial = "";

  function allows(asked: ToolCallUpdate, request: LaunchRequest): boolean {
    const call = updatedCall(asked, reader.callOf(asked.toolCallId));
    const refusal = refusalOf(call, commandOf(adapter, call), { ...request, realPath: options.disk.realPath });
    if (refusal) reader.deny(refusal);
    return refusal === null;
  }

  function close(): void {
    live?.input.end();
    live?.incoming.error(new Error("The turn is over."));
    live = null;
  }

  function readLine(line: string, now: number): OutputItem[] {
    const message = parseFields(line);
    if (message?.jsonrpc !== "2.0") {
      if (live && line.trim()) {
        const said = clip(options.mask(line), 150).trim();
        const failure = failureFrom(said, now, zone);
        reader.fail({ ...failure, message: `The agent printed a line that is not JSON-RPC: ${said}. ${HINT}` });
      }
      return reader.read("stdout", line, now);
    }
    const items = reader.take(message, now);
    // Updates need no answer, so a flood of them never waits in the SDK.
    if (live && isHeard && !reader.ended && "id" in message) live.incoming.enqueue(message as AnyMessage);
    if ((live?.incoming.desiredSize ?? 0) < -MAX_WAITING_REQUESTS)
      reader.fail(crash("The agent sends requests faster than they can be answered."));
    return items;
  }

  function readStdout(more: string, now: number): OutputItem[] {
    const lines = (partial + more).split("\n");
    partial = lines.pop() ?? "";
    if (partial.length > MAX_MESSAGE_LENGTH) {
      partial = "";
      reader.fail(crash("The agent printed a line of over 32 MB."));
    }
    return lines.flatMap((line) => readLine(line, now));
  }

  function news(now: number): DriverEvent[] {
    const events: DriverEvent[] = [{ type: "hopeless", isHopeless: reader.isHopeless() }];
    if (reader.goesOn()) events.push({ type: "usage", usage: reader.verdict(null, now).usage });
    if (!reader.ended || !live) return events;
    close();
    return [...events, { type: "done", isWell: reader.ended === "well" }];
  }

  return {
    format: ACP_FORMAT,
    forLog: new ChunkJoiner(),
    cannotRead: adapter?.cannotRead,
    command(request, prompt) {
      turn = { request, prompt };
      return { ...launchOverAcp(adapter, request), prompt, stdin: "open" };
    },
    begin(input) {
      if (!turn) return;
      const { request, prompt } = turn;
      const incoming = new ReadableStream<AnyMessage>({
        start(controller) {
          live = { input, incoming: controller };
        },
        // The SDK has given up, and says why below.
        cancel() {
          isHeard = false;
        },
      });
      import("./client.ts")
        .then(({ holdTurn }) =>
          holdTurn({
            request,
            prompt,
            incoming,
            readBytes: options.disk.readBytes,
            write: (line) => live?.input.write(line),
            allows: (call) => allows(call, request),
            lacksModel: (message) => reader.fail({ cause: "model", message, resetAt: null }),
            cancelled: cancelled.signal,
          }),
        )
        .then(() => Promise.reject(new Error("it gave no reason for the end of its turn.")))
        .catch((error) => live && reader.fail(crash(`The agent broke the protocol: ${messageOf(error)}`)));
    },
    read(stream, more, now) {
      const items =
        stream === "stdout"
          ? readStdout(more, now)
          : more.split("\n").flatMap((line) => (line ? reader.read(stream, line, now) : []));
      return [...items.map((item): DriverEvent => ({ type: "item", item })), ...news(now)];
    },
    wait(silentMs) {
      if (live && reader.stage !== "turn" && silentMs > OPENING_MS) {
        const message = `The agent was silent for 2 minutes when cryo asked it to open a conversation. ${HINT}`;
        reader.fail({ cause: "stalled", message, resetAt: null });
      }
      return news(Date.now());
    },
    // The protocol takes no message during a turn.
    send: () => null,
    interrupt() {
      reader.cancel();
      cancelled.abort();
      return live !== null && reader.stage === "turn";
    },
    cancel: close,
    rest: () => reader.rest(),
    verdict: (exitCode, now) => reader.verdict(exitCode, now),
  };
}
