import { sourceOf } from "../agenda.ts";
import { knownAgentOf } from "../agent-program.ts";
import type { Claim } from "../claim.ts";
import type { EventOf } from "../events.ts";
import { healthOf } from "../health.ts";
import { rememberExchanges } from "../memory.ts";
import { shareOfBudgets } from "../policy/budgets.ts";
import { deadManSawStart } from "../policy/dead-man.ts";
import { logSwitch, nextProvider } from "../policy/providers.ts";
import { countSession } from "../policy/spend.ts";
import { accessFor, type LoopSpec } from "../settings.ts";
import type { MailRef, Session } from "../state/session.ts";
import { formatDuration } from "../time/duration.ts";
import { formatTime } from "../time/format.ts";
import { grantsFor } from "../tool-requests.ts";
import { logInSession, logLine, newId, type Transaction } from "../transaction.ts";
import { noUsage } from "../usage.ts";
import { MAIN, type Trigger } from "../vocabulary.ts";
import { resumption, settingOf } from "./conversation.ts";

/** Records the attempt. The child is spawned once that is on disk, and waits at a gate until its pid is too. */
export function startSession(
  tx: Transaction,
  spec: LoopSpec | null,
  trigger: Trigger,
  { hasMail = false, byPerson = null }: { hasMail?: boolean; byPerson?: Claim["byPerson"] } = {},
): Session {
  const { state, settings, now } = tx;
  const loop = spec?.name ?? MAIN;
  const provider = spec?.action.kind === "run" ? null : nextProvider(tx, spec);
  if (provider) {
    logSwitch(tx, spec, "its rest is over");
    countSession(state.spend, sourceOf(loop, trigger, byPerson !== null), now, settings.zone);
  }
  const agent = provider && accessFor(settings, provider, spec).agent;
  deadManSawStart(tx, loop);
  state.sessionNumber += 1;
  state.mailWentLast = spec === null && (trigger === "mail" || trigger === "manual");
  state.session = {
    number: state.sessionNumber,
    loop,
    trigger,
    agent,
    provider: provider?.name ?? "",
    mark: newId(tx),
    startedAt: now,
    startedAwakeMs: tx.awakeMs,
    missedAt: null,
    process: null,
    survivors: [],
    resumes: null,
    setting: provider && knownAgentOf(agent) ? settingOf(tx, provider, spec) : "",
    instructions: healthOf(state, loop)?.conversation?.instructions ?? [],
    mailDigest: "",
    offeredDigest: "",
    given: [],
    promptedCount: 0,
    withdrawn: [],
    answering: null,
    reminders: [],
    notes: [],
    replied: false,
    replies: [],
    checkpointed: agent !== null && (settings.checkpoints ?? knownAgentOf(agent) !== null),
    armedAlert: false,
    forced: false,
    progressed: false,
    grants: provider ? grantsFor(tx, loop) : [],
    usage: noUsage(),
    usageAwakeMs: 0,
    reservedUsd: provider ? shareOfBudgets(tx, spec) : 0,
    hibernate: null,
  };
  state.session.resumes = resumption(tx, state.session, hasMail);
  tx.effects.push({ type: "session.spawn", session: state.sessionNumber });
  return state.session;
}

export function sessionSpawned(tx: Transaction, event: EventOf<"session.spawned">): void {
  const { process, given, exchanges, answering = null, instructions = [] } = event;
  const { session } = tx.state;
  if (session?.number !== event.session) return;
  // Its time counts from here, so that a slow checkpoint takes none of it.
  Object.assign(session, { process, startedAwakeMs: tx.awakeMs });
  // One that is asked only to hibernate has its forerunner's mail, and no other.
  if (session.resumes?.why !== "no_hibernate") {
    Object.assign(session, { given, answering, instructions });
    rememberExchanges(tx, exchanges);
  }
  session.promptedCount = session.given.length;
  tx.effects.push({ type: "session.release", session: session.number });
  logHeader(tx, session);
  logInSession(tx, `${session.agent === null ? "command" : "agent"} started (pid ${process.pid})`);
  if (session.provider) logInSession(tx, `provider: ${session.provider}`);
  if (session.resumes) logInSession(tx, `resumes conversation ${session.resumes.id}`);
  if (session.missedAt !== null) {
    const due = formatTime(session.missedAt, tx.settings.zone);
    logInSession(tx, `delayed wake: due at ${due}, ${formatDuration(session.startedAt - session.missedAt)} late`);
  }
}

export function logHeader(tx: Transaction, { number, loop, trigger, agent, given, startedAt }: Session): void {
  logLine(tx, `--- CRYO SESSION ${number} | ${new Date(startedAt).toISOString().slice(0, 19)}Z ---`);
  logLine(tx, `task: ${loop === MAIN ? "Continue the plan" : `Loop ${loop}`}`);
  logLine(tx, `agent: ${agent ?? "none (a shell command)"}`);
  logLine(tx, `inbox: ${listMail(given)}`);
  logLine(tx, `trigger: ${trigger}`);
}

export function listMail(mail: MailRef[]): string {
  return mail.length === 0 ? "0 messages" : `${mail.length} messages (${mail.map(({ name }) => name).join(", ")})`;
}
