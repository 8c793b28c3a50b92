// The only file that loads the SDK. It says cryo's half of the exchange, and the reader judges the agent's.

import { extname } from "node:path";
import * as acp from "@agentclientprotocol/sdk";
import type { LaunchRequest } from "../adapter.ts";
import { waysBack } from "./reader.ts";

export interface Turn {
  request: LaunchRequest;
  prompt: string;
  /** The agent's answers and requests. */
  incoming: ReadableStream<acp.AnyMessage>;
  readBytes(path: string): Buffer | null;
  write(line: string): void;
  allows(call: acp.ToolCallUpdate): boolean;
  lacksModel(message: string): void;
  cancelled: AbortSignal;
}

/** Opens or resumes a conversation, and gives it the prompt. Resolves when the turn has ended. */
export function holdTurn(turn: Turn): Promise<void> {
  const writable = new WritableStream<acp.AnyMessage>({
    write: (message) => turn.write(`${JSON.stringify(message)}\n`),
  });
  return acp
    .client({ name: "cryo" })
    .onRequest("session/request_permission", ({ params }) => answer(turn, params))
    .connectWith({ readable: turn.incoming, writable }, async (agent) => {
      // No file or terminal service is offered, since cryo would run it outside the sandbox.
      const greeting = await agent.request("initialize", {
        protocolVersion: acp.PROTOCOL_VERSION,
        clientCapabilities: { fs: { readTextFile: false, writeTextFile: false }, terminal: false },
      });
      const opened = await open(agent, greeting, turn.request);
      const { sessionId } = opened;
      const problem = await chooseModel(agent, opened, turn.request);
      if (problem) return turn.lacksModel(problem);
      turn.cancelled.throwIfAborted();
      turn.cancelled.addEventListener("abort", () => agent.notify("session/cancel", { sessionId }).catch(() => null));
      const pictures = greeting.agentCapabilities?.promptCapabilities?.image ? picturesOf(turn) : [];
      await agent.request("session/prompt", { sessionId, prompt: [{ type: "text", text: turn.prompt }, ...pictures] });
    });
}

async function open(
  agent: acp.ClientContext,
  greeting: acp.InitializeResponse,
  { workDir, folders = [], resumes }: LaunchRequest,
): Promise<acp.NewSessionResponse> {
  const takesFolders = greeting.agentCapabilities?.sessionCapabilities?.additionalDirectories;
  const place: acp.NewSessionRequest = { cwd: workDir, mcpServers: [] };
  if (takesFolders) place.additionalDirectories = folders;
  if (!resumes) return agent.request("session/new", place);
  const method = waysBack(greeting).resume ? "session/resume" : "session/load";
  return { ...(await agent.request(method, { ...place, sessionId: resumes })), sessionId: resumes };
}

/** Returns why it can't. The agent's own choice might cost far more, so the turn is then not held. */
async function chooseModel(
  agent: acp.ClientContext,
  { sessionId, configOptions }: acp.NewSessionResponse,
  { model, resumes }: LaunchRequest,
): Promise<string | null> {
  // An agent need not list its options again for a conversation that has its model.
  if (!model || (resumes && !configOptions)) return null;
  const option = configOptions?.find(({ category }) => category === "model");
  if (option?.type !== "select")
    return "The agent offers no choice of model by ACP. Remove `model`, and give it its own flag in `agent`.";
  const offered = option.options.flatMap((one) => ("group" in one ? one.options : one));
  const chosen =
    offered.find(({ value }) => value === model) ??
    offered.find(({ name }) => name.toLowerCase() === model.toLowerCase());
  if (!chosen)
    return `The agent has no model "${model}". Set \`model\` to one of these: ${offered.map(({ name }) => name).join(", ")}`;
  if (chosen.value !== option.currentValue)
    await agent.request("session/set_config_option", { sessionId, configId: option.id, value: chosen.value });
  return null;
}

function picturesOf({ request: { images = [] }, readBytes }: Turn): acp.ContentBlock[] {
  return images.flatMap((path): acp.ContentBlock[] => {
    const data = readBytes(path)?.toString("base64");
    const mimeType = `image/${extname(path).slice(1).toLowerCase().replace("jpg", "jpeg")}`;
    return data ? [{ type: "image", mimeType, data }] : [];
  });
}

/** An agent may store an "always", and apply it outside cryo. So that is chosen only where nothing is restricted and there is no other way. */
function answer(turn: Turn, { toolCall, options }: acp.RequestPermissionRequest): acp.RequestPermissionResponse {
  const yes = turn.request.permissions === "full" ? ["allow_once", "allow_always"] : ["allow_once"];
  const kinds = turn.cancelled.aborted ? [] : turn.allows(toolCall) ? yes : ["reject_once"];
  const [chosen] = kinds.flatMap((kind) => options.filter((option) => option.kind === kind));
  return { outcome: chosen ? { outcome: "selected", optionId: chosen.optionId } : { outcome: "cancelled" } };
}
