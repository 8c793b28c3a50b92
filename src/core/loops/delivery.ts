import { knownAgentOf } from "../agent-program.ts";
import { OUTPUT_LENGTH } from "../checks.ts";
import type { SessionEnd } from "../events.ts";
import type { Session } from "../state/session.ts";
import { clip, clipStart, fenced } from "../text.ts";

const MAX_DELIVERY_LENGTH = 100_000;

/** What `deliver` posts of a session. */
export function resultText({ agent, hibernate }: Session, { finalText, outputTail }: SessionEnd): string {
  const output = clipStart(outputTail.trim(), OUTPUT_LENGTH);
  if (agent === null) return output && fenced(output);
  return clip(finalText?.trim() || hibernate?.summary || (knownAgentOf(agent) ? "" : output), MAX_DELIVERY_LENGTH);
}
