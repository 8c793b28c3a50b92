import { post } from "./alerts.ts";
import type { SessionEnd } from "./events.ts";
import { findSpec } from "./loops/specs.ts";
import { restsProvider } from "./policy/providers.ts";
import { loopOrTask } from "./record-text.ts";
import type { Result } from "./sessions/judge.ts";
import type { ToolGrant } from "./settings.ts";
import { accessFor } from "./settings.ts";
import type { HookCall, Session } from "./state/run.ts";
import { MAX_HOOK_CALLS } from "./state/run.ts";
import type { Asker, State, ToolRequest } from "./state/state.ts";
import { runOf } from "./state/state.ts";
import { clip, fenced, fnv1a, oneLine, plural } from "./text.ts";
import { log, type Transaction, type View } from "./transaction.ts";
import { isUntrustedCall, markOf } from "./trust.ts";
import type { Denial } from "./vocabulary.ts";
import { MAIN, NETWORK, OUTAGES, type ToolCall } from "./vocabulary.ts";

/** An agent that tries one command after another must not flood the user. */
const MAX_OPEN = 20;
const MAX_PER_SESSION = 5;
const MAX_DECIDED = 100;

/** A refused download may look harmless, but the grant is not only for downloads. */
export const HOST_GRANT = "If you allow it, the agent can send anything there.";

/** What a person has allowed a loop's next session. */
export function grantsFor({ state, settings }: View, loop: string): ToolGrant[] {
  const isSpent = (id: string): boolean => state.tools.requests.some((one) => one.id === id && one.status === "spent");
  return settings.grants.filter(({ id, onceFor }) => onceFor === null || (onceFor === loop && !isSpent(id)));
}

export function openRequests({ tools }: State): ToolRequest[] {
  return tools.requests.filter(({ status }) => status === "open");
}

/** Turns a session's denied calls into requests, one for each rule, and uses up what it was allowed once. */
export function requestTools(tx: Transaction, session: Session, end: SessionEnd, { failure }: Result): void {
  const wasTurnedAway =
    end.lostConversation || (failure && (restsProvider(failure.cause) || OUTAGES.includes(failure.cause)));
  const hadItsChance = session.process !== null && (end.calledTools || !wasTurnedAway);
  for (const { id } of session.grants.filter(({ onceFor }) => onceFor !== null && hadItsChance)) {
    for (const request of tx.state.tools.requests) if (request.id === id) request.status = "spent";
    tx.effects.push({ type: "grant.spend", id });
  }
  const hookCall = runOf(tx.state, session.loop)?.hookCall;
  let room = Math.min(MAX_PER_SESSION, mostOpen(session) - openRequests(tx.state).length);
  for (const { request: call } of end.denials) {
    if (!call) continue;
    if (room > 0 && !isSettled(tx, call.rule)) {
      ask(
        tx,
        { loop: session.loop, hookCalls: [], untrusted: session.untrusted },
        call,
        `In session ${session.number}, `,
      );
      room -= 1;
    }
    const request = openRequests(tx.state).find(({ rule }) => rule === call.rule);
    if (request) joinRequest(request, session, hookCall);
  }
  keepDenials(tx, session, end.denials);
}

export type Standing = "asked" | "denied" | "too many";

/** For a call that is refused while its session runs, and may be tried many times. */
export function askOnce(
  tx: Transaction,
  loop: string,
  hookCall: HookCall | null | undefined,
  call: ToolCall,
  lead: string,
): Standing {
  const open = openRequests(tx.state);
  if (tx.state.tools.requests.some(({ rule, status }) => rule === call.rule && status === "denied")) return "denied";
  const known = open.find(({ rule }) => rule === call.rule);
  if (!known && open.length >= MAX_OPEN) return "too many";
  const asker = { loop, hookCalls: [], untrusted: isUntrustedCall(tx.settings, findSpec(tx, loop), hookCall) };
  joinRequest(known ?? ask(tx, asker, call, lead), asker, hookCall);
  return "asked";
}

/** Strangers can't take all the room. */
function mostOpen({ untrusted }: Session): number {
  return untrusted ? MAX_OPEN / 2 : MAX_OPEN;
}

function joinRequest(
  request: ToolRequest,
  { loop, untrusted }: Pick<Asker, "loop" | "untrusted">,
  hookCall: HookCall | null | undefined,
): void {
  const known = askersOf(request).find((asker) => asker.loop === loop && asker.untrusted === untrusted);
  const asker = known ?? { loop, hookCalls: [], untrusted };
  if (!known) request.others.push(asker);
  if (!hookCall) return;
  asker.hookCalls = [...asker.hookCalls.filter(({ file }) => file !== hookCall.file), { ...hookCall }].slice(
    -MAX_HOOK_CALLS,
  );
}

export function askersOf(request: ToolRequest): Asker[] {
  return [request, ...request.others];
}

/** A call that no rule can allow makes no request, so the user is told of it here. */
function keepDenials(tx: Transaction, session: Session, denials: Denial[]): void {
  const { loop, number, untrusted } = session;
  const { memory, tools } = tx.state;
  const common = { loop, access: accessDigest(tx, loop), isDismissed: false, untrusted };
  const kept = memory.denials.filter((denial) => denial.id !== null || denial.loop !== loop);
  const room = Math.min(
    MAX_PER_SESSION,
    mostOpen(session) - kept.filter(({ id, isDismissed }) => id && !isDismissed).length,
  );
  const asked = denials.filter(({ request }) => request).slice(0, MAX_PER_SESSION);
  const fresh = denials
    .filter(({ call, request }) => !request && !kept.some((old) => old.call === call))
    .slice(0, room)
    .map(({ call, fix }, index) => ({ ...common, id: `d${tools.denialNumber + index + 1}`, call, fix }));
  tools.denialNumber += fresh.length;
  const forgotten = kept.filter(({ isDismissed }) => isDismissed).slice(0, -MAX_DECIDED);
  memory.denials = [
    ...kept.filter((denial) => !forgotten.includes(denial)),
    ...asked.map(({ call, fix }) => ({ ...common, id: null, call, fix })),
    ...fresh,
  ];
  if (fresh.length === 0) return;
  const items = fresh.map(
    ({ id, call, fix }) => `${fenced(call)}\n\nTo allow it: ${fix}\n\nTo dismiss it: \`cryo deny ${id}\``,
  );
  post(tx, {
    from: "cryo",
    subject: `The agent was denied ${plural(fresh.length, "call")}`,
    body: [
      `${markOf(session)}In session ${number}, ${nameOf(loop)} was denied what no single rule can allow.`,
      ...items,
    ].join("\n\n"),
    fields: { session: String(number), ...(untrusted && { untrusted: "true" }) },
  });
}

/** Changes whenever a person gives the loop's agents other rights. */
export function accessDigest(view: View, loop: string): string {
  const all = view.settings.providers.map((provider) => accessFor(view.settings, provider, findSpec(view, loop)));
  return fnv1a(JSON.stringify(all)).toString(36);
}

function nameOf(loop: string): string {
  return loop === MAIN ? "the agent" : loopOrTask(loop);
}

function isSettled({ state, settings }: View, rule: string): boolean {
  const isAsked = state.tools.requests.some(
    (one) => one.rule === rule && (one.status === "open" || one.status === "denied"),
  );
  return isAsked || settings.grants.some((grant) => grant.rule === rule && grant.onceFor === null);
}

export function ask(
  tx: Transaction,
  { loop, hookCalls, untrusted }: Asker,
  { tool, command, rule }: ToolCall,
  lead: string,
): ToolRequest {
  const call = { tool, command, rule };
  const { tools } = tx.state;
  const isHost = tool === NETWORK;
  // Grants outlive the state, and an id must never name two rules.
  tools.number = Math.max(tools.number, ...tx.settings.grants.map(({ id }) => Number(id.slice(1)) || 0)) + 1;
  const request: ToolRequest = {
    id: `a${tools.number}`,
    ...call,
    loop,
    status: "open",
    reason: null,
    hookCalls,
    untrusted,
    others: [],
    takeUpAt: null,
  };
  const forgotten = tools.requests.filter(({ status }) => status !== "open").slice(0, -MAX_DECIDED);
  tools.requests = [...tools.requests.filter((other) => !forgotten.includes(other)), request];
  log(tx, `tool request ${request.id}: ${call.rule}`);
  post(tx, {
    from: "cryo",
    subject: `Request ${request.id}: ${untrusted ? "an untrusted session" : "the agent"} asks to ${isHost ? "reach" : "use"} ${clip(oneLine(isHost ? command : tool), 60)}`,
    body:
      `${markOf(request)}${lead}${nameOf(loop)} was denied this ${isHost ? "host" : "call"}:\n\n${fenced(call.command)}\n\n` +
      `${isHost ? HOST_GRANT : `The narrowest rule that allows it is:\n\n${fenced(call.rule)}`}\n\n${waysToDecide(request.id)}`,
    fields: { tool_request: request.id, ...(untrusted && { untrusted: "true" }) },
  });
  return request;
}

/** A call as `Denial.call` names it. */
export function callText(tool: string, command: string): string {
  return clip(oneLine(`${tool} ${command}`), 200);
}

export function waysToDecide(id: string): string {
  return `Run \`cryo allow ${id}\`, \`cryo allow ${id} --once\` or \`cryo deny ${id}\`.`;
}
