import { tellMain } from "./alerts.ts";
import { CryoError } from "./errors.ts";
import type { EventOf } from "./events.ts";
import { awaitsRetry, controlLoop } from "./loops/control.ts";
import { findSpec, stepName } from "./loops/specs.ts";
import { ownerOf } from "./record-text.ts";
import type { Access } from "./settings.ts";
import { accessFor } from "./settings.ts";
import type { Asker, Proposal, State, ToolRequest } from "./state/state.ts";
import { runOf, sessionOf, sessionsOf } from "./state/state.ts";
import type { Task } from "./state/task.ts";
import { taskOf } from "./tasks/backlog.ts";
import { checkBaseAgain } from "./tasks/control.ts";
import { giveNews } from "./tasks/stages.ts";
import { clip, fenced } from "./text.ts";
import { formatDuration, SECOND_MS } from "./time/duration.ts";
import { accessDigest, ask, askersOf, callText, openRequests } from "./tool-requests.ts";
import { isDueOrSetTimer, log, type Transaction, type View } from "./transaction.ts";
import type { ToolCall } from "./vocabulary.ts";
import { isTaskLoop, MAIN, NETWORK } from "./vocabulary.ts";
import { namesHost } from "./web-address.ts";

/** A person who has allowed one request is likely to go on to the next, and a session in between would be denied that. */
const OTHERS_WAIT_MS = 30 * SECOND_MS;

/** One that was denied may still be allowed. */
export function undecidedRequest(state: State, id: string): ToolRequest {
  const request = state.tools.requests.find((one) => one.id === id);
  if (request?.status === "open" || request?.status === "denied") return request;
  if (request) throw new CryoError("not_allowed", `Request ${id} has been allowed already.`);
  throw new CryoError("not_found", `There is no request ${id}. \`cryo allow\` lists the open ones.`);
}

/** The grant itself has been kept outside the chamber by now. */
export function allowTool(tx: Transaction, { id }: EventOf<"tool.allow">): void {
  const request = undecidedRequest(tx.state, id);
  markAllowed(tx, request);
  // A grant for one session is for the loop that asked first.
  const [next, ...others] = tx.settings.grants.some((grant) => grant.id === id && grant.onceFor)
    ? request.others.splice(0)
    : [];
  const isWatched = tx.state.pid !== null && !tx.state.byTick;
  const waits = isWatched && openRequests(tx.state).some(({ loop }) => loop === request.loop);
  if (next) ask(tx, next, request, "Earlier, ").others = others;
  if (reachesSession(tx.state, request)) {
    request.takeUpAt = tx.now;
    tx.answer = `Allowed: ${request.rule}. The running session has it now.`;
    return;
  }
  if (waits) request.takeUpAt = tx.now + OTHERS_WAIT_MS;
  const wait = ` That wakes ${ownerOf(request)} in ${formatDuration(OTHERS_WAIT_MS)}, or as soon as its other requests are decided.`;
  tx.answer = `Allowed: ${request.rule}.${waits ? wait : takeUpWork(tx, request)}`;
}

/** A host opens at once. Its loop is woken only if the session ends without having used it. */
function reachesSession(state: State, { tool, loop }: ToolRequest): boolean {
  return tool === NETWORK && sessionOf(state, loop) !== null;
}

function markAllowed(tx: Transaction, request: ToolRequest): void {
  const { memory } = tx.state;
  Object.assign(request, { status: "allowed", reason: null });
  log(tx, `tool request ${request.id} allowed`);
  memory.denials = memory.denials.filter(({ call }) => call !== callText(request.tool, request.command));
}

export function takeUpAllowed(tx: Transaction): void {
  const { state } = tx;
  for (const request of state.tools.requests) {
    if (request.takeUpAt === null || reachesSession(state, request)) continue;
    request.takeUpAt = Math.min(request.takeUpAt, tx.now + OTHERS_WAIT_MS);
    const waits = openRequests(state).some(({ loop }) => loop === request.loop);
    if (!waits || isDueOrSetTimer(tx, request.takeUpAt)) takeUpWork(tx, request);
  }
}

/** After a load: what the settings now allow is no longer asked for, and what they may allow is left to the next try. */
export function followAccess(tx: Transaction): void {
  const { state, settings } = tx;
  for (const request of openRequests(state)) {
    const isAllowed = ({ loop }: Asker): boolean =>
      settings.providers.every((provider) => covers(accessFor(settings, provider, findSpec(tx, loop)), request));
    if (!askersOf(request).every(isAllowed)) continue;
    markAllowed(tx, request);
    takeUpWork(tx, request);
  }
  state.memory.denials = state.memory.denials.filter(
    ({ id, loop, access }) => !id || access === accessDigest(tx, loop),
  );
}

function covers({ permissions, tools, hosts }: Access, { tool, command, rule }: ToolCall): boolean {
  if (tool === NETWORK) return permissions === "full" || hosts.some((entry) => namesHost(entry, command));
  const names = (entry: string): boolean =>
    rule.startsWith("Bash(")
      ? `${command.trim()} `.startsWith(`${entry} `)
      : entry === tool || rule.startsWith(`${entry}__`);
  return permissions !== "workspace" || tools.some((entry) => entry === rule || names(entry));
}

/** The loop that asked, or main once that one is gone for good, as a step is that has passed. */
export function granteeOf(view: View, { loop }: Asker): string {
  const lives = isTaskLoop(loop) ? taskOf(view.state, loop) : findSpec(view, loop);
  return lives || failedProposalOf(view.state, loop) ? loop : MAIN;
}

function failedProposalOf({ proposals }: State, step: string): Proposal | undefined {
  return proposals.find(({ id, stepsDone, awaitsUser }) => awaitsUser && stepName(id, stepsDone) === step);
}

/** Gives the work that was denied another go. Returns the sentence that says so. */
function takeUpWork(tx: Transaction, request: ToolRequest): string {
  request.takeUpAt = null;
  return askersOf(request)
    .map((asker) => takeUpFor(tx, request, asker))
    .join("");
}

function takeUpFor(tx: Transaction, { id, rule }: ToolRequest, asker: Asker): string {
  const name = asker.loop;
  const hookCalls = asker.hookCalls.splice(0);
  if (asker.untrusted && tx.settings.grants.some((grant) => grant.id === id))
    return " An untrusted session gets no grant. To allow it there, add it to tools in cryo.toml, or trust the hook.";
  // Only a delivery can be run again. Anything else would be a trusted session that a stranger had asked for.
  if (asker.untrusted && (hookCalls.length === 0 || !findSpec(tx, name))) return "";
  if (isTaskLoop(name)) return takeUpTask(tx, taskOf(tx.state, name), rule);
  if (granteeOf(tx, asker) !== name) {
    const body = `Loop ${name} was denied a call, and has since ended. The user now allows this rule, so see whether that work is still to be done:\n\n${fenced(rule)}`;
    tellMain(tx, `Request ${id} was allowed`, body);
    return ` Loop ${name} has ended, so main is told.`;
  }
  const failed = failedProposalOf(tx.state, name);
  if (failed) return ` \`cryo retry ${failed.id}\` runs its step again.`;
  const loop = tx.state.loops.find((one) => one.name === name);
  // A run that waits to be retried still has its delivery.
  const run = runOf(tx.state, name);
  const retried = run && awaitsRetry(run, tx.now) ? run.hookCall : null;
  if (loop) {
    const isWaiting = (file: string): boolean => [retried, ...loop.hookCalls].some((call) => call?.file === file);
    loop.hookCalls.unshift(...hookCalls.filter(({ file }) => !isWaiting(file)));
    // A loop's run by hand would go past its pause.
    if (loop.pausedBy) return "";
  }
  if (hookCalls.length === 0 || retried) controlLoop(tx, { type: "loop.control", name, verb: "run" });
  return ` That wakes ${name}.`;
}

/** Only one that has come to a halt is woken. Another has done without, or has its next round anyway. */
function takeUpTask(tx: Transaction, task: Task | undefined, rule: string): string {
  checkBaseAgain(tx);
  if (!task || task.end || (task.problem === null && task.wakeAt === null)) return "";
  giveNews(tx, task);
  task.messages.push(`The user has allowed ${clip(rule, 500)}.`);
  return ` That wakes task ${task.id}.`;
}

export function denyTool(tx: Transaction, { id, reason }: EventOf<"tool.deny">): void {
  const denial = tx.state.memory.denials.find((one) => one.id === id);
  if (denial) {
    denial.isDismissed = true;
    tx.answer = `${id} is dismissed, and you are not told of that call again.`;
    return;
  }
  Object.assign(undecidedRequest(tx.state, id), { status: "denied", reason: reason && clip(reason, 500) });
  log(tx, `tool request ${id} denied`);
  tx.answer = `Request ${id} is denied. The agent's next prompt says so, and you are not asked for that rule again.`;
}

/** The grant itself has been removed by now. */
export function revokeTool(tx: Transaction, { id }: EventOf<"tool.revoke">): void {
  const { tools } = tx.state;
  tools.requests = tools.requests.filter((request) => request.id !== id);
  log(tx, `grant ${id} revoked`);
  const session = sessionsOf(tx.state).find(
    ({ grants, isSandboxed }) => !isSandboxed && grants.some((grant) => grant.id === id),
  );
  tx.answer = `Grant ${id} is revoked.${session ? ` Session ${session.number} has it until it ends; \`cryo abort\` ends it now.` : ""}`;
}
