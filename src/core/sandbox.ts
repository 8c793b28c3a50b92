// What runs in the sandbox, and what becomes of a connection to a host that its settings don't name.

import type { EventOf } from "./events.ts";
import { findSpec } from "./loops/specs.ts";
import { type Access, accessFor, type Settings } from "./settings.ts";
import { runOf, sessionsOf } from "./state/state.ts";
import { askersOf, askOnce, grantsFor, type Standing } from "./tool-requests.ts";
import type { Transaction, View } from "./transaction.ts";
import { isUntrustedCall } from "./trust.ts";
import { isTaskLoop, NETWORK } from "./vocabulary.ts";
import { namesHost } from "./web-address.ts";

/** Checks and jobs run what any of the loop's agents wrote, so one sandboxed provider is enough to hold them in. */
export function sandboxOfChecks(
  view: View,
  loop: string,
): { access: Access; provider: string; untrusted: boolean } | null {
  const untrusted = isUntrustedCall(view.settings, findSpec(view, loop), runOf(view.state, loop)?.hookCall);
  const all = view.settings.providers.map((provider) => ({
    access: accessFor(view.settings, provider, findSpec(view, loop)),
    provider: provider.name,
    untrusted,
  }));
  return all.find(({ access }) => access.permissions === "sandbox") ?? null;
}

export function hasSandbox(settings: Settings): boolean {
  return [null, ...settings.loops].some((loop) =>
    settings.providers.some((provider) => accessFor(settings, provider, loop).permissions === "sandbox"),
  );
}

/** Nothing runs outside a sandbox in such a task's working copy, so no file there needs watching. */
export function staysInside(settings: Settings, loop: string): boolean {
  return (
    isTaskLoop(loop) && settings.providers.every((one) => accessFor(settings, one, null).permissions === "sandbox")
  );
}

export function networkRule(host: string): string {
  return `Network(${host})`;
}

/** Null for a rule that is about a tool. */
export function hostOfRule(rule: string): string | null {
  return /^Network\((.+)\)$/.exec(rule)?.[1] ?? null;
}

/** Lets the connection through on a grant, and else asks the user. The answer is for the agent, and empty for a yes. */
export function askForHost(tx: Transaction, { mark, loop, host }: EventOf<"network.ask">): void {
  const { state } = tx;
  const rule = networkRule(host);
  const session = sessionsOf(state).find((one) => one.mark === mark);
  // The settings may have been loaded anew since its sandbox was made.
  const provider = tx.settings.providers.find(({ name }) => name === session?.provider);
  const access = provider ? accessFor(tx.settings, provider, findSpec(tx, loop)) : sandboxOfChecks(tx, loop)?.access;
  if (access?.hosts.some((entry) => namesHost(entry, host))) {
    tx.answer = "";
    return;
  }
  if ((session ?? sandboxOfChecks(tx, loop))?.untrusted) {
    tx.answer = `${host} is not allowed. Work on a stranger's mail reaches only the hosts in the settings.`;
    return;
  }
  const grant = grantsFor(tx, loop).find((one) => one.rule === rule);
  if (grant) {
    // One that is for a single session is used up at this one's end.
    if (session && !session.grants.some(({ id }) => id === grant.id)) session.grants.push(grant);
    // The work goes on, so it needs no wake, unless another loop waits for the host too.
    const request = state.tools.requests.find(({ id }) => id === grant.id);
    if (session && request && askersOf(request).every((asker) => asker.loop === loop)) request.takeUpAt = null;
    tx.answer = "";
    return;
  }
  const lead = session ? `In session ${session.number}, ` : "In a check or a job, ";
  const call = { tool: NETWORK, command: host, rule };
  tx.answer = `${host} is not allowed. ${WORDS[askOnce(tx, loop, runOf(state, loop)?.hookCall, call, lead)]}`;
}

const WORDS: Record<Standing, string> = {
  asked: "The user has been asked. Do other work, and try again later: a grant takes effect at once.",
  denied: "The user has denied it, so don't try it again.",
  "too many": "The user has too many open requests to be asked for another.",
};
