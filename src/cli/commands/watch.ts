import { setTimeout as delay } from "node:timers/promises";
import { CryoError } from "../../core/errors.ts";
import { statOf } from "../../system/files.ts";
import { FileFollower, lastLines, linesFromEnd } from "../../system/lines.ts";
import type { Invocation } from "../invocation.ts";
import { printStyled } from "../output.ts";
import { bold, plain } from "../style.ts";
import { transcriber } from "../views/transcript.ts";

const POLL_MS = 100;
const RECENT_LINES = 500;

/** Starts with the latest session, and goes on until it is interrupted. */
export async function watch(invocation: Invocation): Promise<void> {
  if (invocation.flag("json"))
    throw new CryoError("bad_request", "--follow prints text. To follow as JSON, run `cryo events`.");
  const viewpoint = invocation.text("viewpoint") ?? "cryo";
  if (viewpoint !== "cryo" && viewpoint !== "agent")
    throw new CryoError("bad_request", `--viewpoint is cryo or agent, not "${viewpoint}".`);
  const path = viewpoint === "cryo" ? invocation.paths.log : invocation.paths.agentLog;
  const render =
    viewpoint === "agent" ? transcriber() : (line: string) => [line.startsWith("--- ") ? bold(line) : plain(line)];
  const show = (lines: string[]): void => {
    const shown = lines.flatMap(render);
    if (shown.length > 0) printStyled(shown.join("\n"));
  };
  const follower = new FileFollower(path, invocation.flag("all") ? 0 : (statOf(path)?.size ?? 0));
  const lines = invocation.count("lines") ?? null;
  if (!invocation.flag("all")) show(lines === null ? latestSession(path) : lastLines(path, lines));
  for (;;) {
    const text = follower.read();
    if (text === null) await delay(POLL_MS);
    else if (text) show(text.replace(/\n$/, "").split("\n"));
  }
}

/** The header comes along however long the session is, since it says how to read the rest. */
function latestSession(path: string): string[] {
  const lines: string[] = [];
  for (const line of linesFromEnd(path)) {
    const isHeader = line.startsWith("--- CRYO SESSION ");
    if (isHeader || lines.length < RECENT_LINES) lines.push(line);
    if (isHeader) break;
  }
  return lines.reverse();
}
