// A small ACP agent. It plays `script.json` of its folder, and writes what it was sent to `heard.jsonl`.
// For a task it plays `work.json` or `review.json`.
import { execSync, spawn } from "node:child_process";
import { appendFileSync, existsSync, readFileSync } from "node:fs";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";

const script = JSON.parse(readFileSync(`${process.env.CRYO_STAGE ?? "script"}.json`, "utf8"));
const hear = (method, params) => appendFileSync("heard.jsonl", `${JSON.stringify({ method, ...params })}\n`);
const say = (text) => ({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } });
let onCancel = () => undefined;
if (script.lingers) setInterval(() => undefined, 1000);

async function play(client, sessionId) {
  const update = (update) => client.notify("session/update", { sessionId, update });
  for (const [index, step] of script.steps.entries()) {
    if (step.say) await update(say(step.say));
    if (step.update) await update(step.update);
    for (let count = 0; count < (step.flood ?? 0); count++) await update(say("flood "));
    if (step.print) process.stdout.write(`${step.print}\n`);
    if (step.complain) console.error(step.complain);
    if (step.exit !== undefined) process.exit(step.exit);
    if (step.error) throw new acp.RequestError(step.error.code, step.error.message);
    if (step.read)
      hear("read", await client.request("fs/read_text_file", { sessionId, path: step.read }).catch((e) => e));
    if (step.run) {
      const toolCall = { toolCallId: `call${index}`, title: "Run", kind: "execute", rawInput: { command: step.run } };
      const options = ["allow_always", "allow_once", "reject_once"].map((kind) => ({
        kind,
        optionId: kind,
        name: kind,
      }));
      await update({ sessionUpdate: "tool_call", status: "pending", ...toolCall });
      // All but the id may be left out of a request.
      const asked = { sessionId, toolCall: { toolCallId: toolCall.toolCallId }, options };
      const { outcome } = await client.request("session/request_permission", asked);
      const text = outcome.optionId === "allow_once" ? String(execSync(step.run)) : null;
      await update({
        sessionUpdate: "tool_call_update",
        toolCallId: toolCall.toolCallId,
        status: text === null ? "failed" : "completed",
        content: [{ type: "content", content: { type: "text", text: text ?? "Refused." } }],
      });
    }
    if (step.hang) {
      spawn("sleep", ["600"], { detached: true, stdio: "ignore" });
      appendFileSync("hanging", "");
      await new Promise((resolve) => {
        if (step.hang === "until cancelled") onCancel = resolve;
      });
      return { stopReason: "cancelled" };
    }
  }
  return { stopReason: "end_turn" };
}

acp
  .agent({ name: "small" })
  .onRequest("initialize", ({ params }) => {
    hear("initialize", params);
    return { protocolVersion: 1, agentCapabilities: { loadSession: true, promptCapabilities: { image: true } } };
  })
  .onRequest("session/new", ({ params }) => {
    hear("new", params);
    return { sessionId: `talk-${process.env.CRYO_SESSION}` };
  })
  .onRequest("session/load", async ({ params: { sessionId }, client }) => {
    hear("load", { sessionId });
    if (existsSync("forgotten")) throw acp.RequestError.resourceNotFound(sessionId);
    await client.notify("session/update", { sessionId, update: say("Said long ago.") });
    return {};
  })
  .onRequest("session/prompt", ({ params, client }) => {
    hear("prompt", params);
    return play(client, params.sessionId);
  })
  .onNotification("session/cancel", () => {
    hear("cancel");
    onCancel();
  })
  .connect(acp.ndJsonStream(Writable.toWeb(process.stdout), Readable.toWeb(process.stdin)));
