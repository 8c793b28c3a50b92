import type { Ending, SessionEnd } from "../events.ts";
import type { Session } from "../state/run.ts";
import { clip } from "../text.ts";
import { logInSession, logLine, type Transaction } from "../transaction.ts";
import { MAIN } from "../vocabulary.ts";
import { describeExit, type Result } from "./judge.ts";
import { logHeader } from "./start.ts";

const ENDINGS: Record<Ending, string> = {
  timeout: "session timeout: agent killed",
  stalled: "session stalled: no output for max_silence, agent killed",
  grace: "agent ended: it was still running after exit_grace",
  hopeless: "agent ended early: it was only waiting on its provider",
  stop: "session stopped: the daemon is shutting down",
  abort: "session aborted",
  dismiss: "session cancelled",
  interrupt: "session interrupted for a new message",
  budget: "session ended: it passed a limit of cost or tokens",
  crash: "the daemon died during this session; what was left of it has been ended",
};

/** Closes the session's block in `cryo.log`. */
export function logEnd(tx: Transaction, session: Session, end: SessionEnd, result: Result, durationMs: number): void {
  const say = (text: string): void => logInSession(tx, text);
  const who = session.agent === null ? "command" : "agent";
  if (session.process === null) logHeader(tx, session);
  say(end.ending ? ENDINGS[end.ending] : `${who} exited (${describeExit(end)})`);
  for (const { call, fix } of end.denials) say(`denied: ${call}. To allow it: ${fix}`);
  if (result.failure && end.ending === null) {
    if (result.quickExit && session.loop === MAIN)
      say(`quick exit detected (${(durationMs / 1000).toFixed(1)}s without hibernate)`);
    for (const line of end.outputTail.split("\n").filter(Boolean).slice(-8)) say(`output: ${clip(line, 300)}`);
    if (result.quickExit && session.agent !== null && !end.failure) say(`likely causes: ${likelyCauses(end)}`);
    if (session.loop === MAIN) say("agent exited without hibernate");
  }
  if (result.failure && end.failure) say(`cause: ${end.failure.cause}: ${end.failure.message}`);
  if (end.lostConversation) say("its CLI no longer has the conversation, so the next session starts afresh");
  if (result.outcome === "ok") say("session complete");
  logLine(tx, result.outcome === "interrupted" ? "--- CRYO INTERRUPTED ---" : "--- CRYO END ---");
}

function likelyCauses({ exitCode }: SessionEnd): string {
  if (exitCode === 126 || exitCode === 127) return "the agent's command is missing from PATH or is not executable";
  if (exitCode === 0) return "the agent never ran `cryo-agent hibernate`, or was not allowed to";
  return "a missing or wrong API key, a wrong flag in `agent`, or a crash; cryo-agent.log has all its output";
}
