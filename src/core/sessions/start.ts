import type * as v from "valibot";
import { abilitiesOf } from "../agent-program.ts";
import type { EventOf } from "../events.ts";
import { healthOf } from "../health.ts";
import { rememberExchanges } from "../memory.ts";
import { deadManSawStart } from "../policy/dead-man.ts";
import { shareOfBudgets } from "../policy/limits.ts";
import { logSwitch, nextProvider } from "../policy/providers.ts";
import { counterOf, countSession } from "../policy/spend.ts";
import { titleOfLoop } from "../record-text.ts";
import { folderOf } from "../runs/slots.ts";
import { accessFor, type LoopSpec } from "../settings.ts";
import type { MailRef, Run, Session } from "../state/run.ts";
import { RunSchema, SessionSchema } from "../state/run.ts";
import { findSession } from "../state/state.ts";
import { make } from "../state/values.ts";
import { taskOf } from "../tasks/backlog.ts";
import { formatDuration } from "../time/duration.ts";
import { formatTime } from "../time/format.ts";
import { grantsFor } from "../tool-requests.ts";
import { logInSession, logLine, newId, type Transaction } from "../transaction.ts";
import { isTaskLoop, MAIN } from "../vocabulary.ts";
import { resumption, settingOf } from "./conversation.ts";

export function addRun({ state }: Transaction, fields: v.InferInput<typeof RunSchema>): Run {
  const run = make(RunSchema, fields);
  state.runs.push(run);
  return run;
}

/** Chooses the provider, and what the session may do and spend. */
export function newSession(
  tx: Transaction,
  run: Pick<Run, "loop" | "trigger"> & Partial<Pick<Run, "stage">>,
  spec: LoopSpec,
  {
    hasMail = false,
    byPerson = false,
    untrusted = false,
  }: { hasMail?: boolean; byPerson?: boolean; untrusted?: boolean } = {},
): Session {
  const { state, settings, now } = tx;
  const { loop, trigger } = run;
  const provider = spec.action.kind === "run" ? null : nextProvider(tx, spec);
  if (!untrusted) deadManSawStart(tx, loop);
  state.sessionNumber += 1;
  // A task has slots of its own, so it takes no loop's turn.
  if (!isTaskLoop(loop)) state.mailWentLast = false;
  const common = {
    number: state.sessionNumber,
    loop,
    trigger,
    mark: newId(tx),
    startedAt: now,
    startedAwakeMs: tx.awakeMs,
  };
  if (!provider) return make(SessionSchema, common);

  logSwitch(tx, spec, "its rest is over");
  countSession(state.spend, counterOf(loop, trigger, byPerson, untrusted), now, settings.zone);
  const { agent, protocol, permissions } = accessFor(settings, provider, spec);
  const abilities = abilitiesOf({ agent, protocol });
  const session = make(SessionSchema, {
    ...common,
    ...abilities,
    agent,
    isSandboxed: permissions === "sandbox",
    provider: provider.name,
    task: taskOf(state, loop)?.id,
    isReview: run.stage === "review",
    // A task's work is in its commits.
    checkpointed: !isTaskLoop(loop) && (settings.checkpoints ?? abilities.isKnown),
    untrusted,
    grants: untrusted ? [] : grantsFor(tx, loop),
    reservedUsd: shareOfBudgets(tx, spec),
    setting: abilities.isKnown ? settingOf(tx, provider, spec) : "",
    instructions: healthOf(state, loop)?.conversation?.instructions ?? [],
  });
  return { ...session, resumes: untrusted ? null : resumption(tx, session, hasMail) };
}

/** Records the attempt. The child is spawned once that is on disk, and waits at a gate until its pid is too. */
export function launch(tx: Transaction, run: Run, spec: LoopSpec, session: Session, mail: string[] = []): void {
  const { settings, state, shared } = tx;
  Object.assign(run, { session, lastSession: session.number });
  const provider = settings.providers.find(({ name }) => name === session.provider) ?? settings.providers[0];
  const access = session.agent === null ? null : accessFor(settings, provider, spec);
  const budgetUsd = session.reservedUsd > 0 && !session.forced ? session.reservedUsd : null;
  const urgent = mail.length > 0 && !session.untrusted ? state.main.urgent : null;
  tx.effects.push({
    type: "session.spawn",
    session: session.number,
    launch: { session, spec, access, folder: folderOf(run), budgetUsd, mail, urgent },
  });
  // One place among all chambers is for one agent.
  if (access) tx.shared = { ...shared, hasPlace: shared.limits.parallelSessions === 0 };
}

export function sessionSpawned(tx: Transaction, event: EventOf<"session.spawned">): void {
  const { process, given, exchanges, answering = null, instructions = [] } = event;
  const session = findSession(tx.state, event.session);
  if (!session) return;
  // Its time counts from here, so that a slow checkpoint takes none of it.
  Object.assign(session, { process, startedAwakeMs: tx.awakeMs });
  // One that is asked only to hibernate has its forerunner's mail, and no other.
  if (session.resumes?.why !== "no_hibernate") {
    Object.assign(session, { given, answering, instructions });
    if (!session.untrusted) rememberExchanges(tx, exchanges);
  }
  session.promptedCount = session.given.length;
  tx.effects.push({ type: "session.release", session: session.number });
  logHeader(tx, session);
  logInSession(tx, `${session.agent === null ? "command" : "agent"} started (pid ${process.pid})`);
  if (session.provider) logInSession(tx, `provider: ${session.provider}`);
  if (session.untrusted) logInSession(tx, "untrusted: it works on what a stranger wrote");
  if (session.resumes) logInSession(tx, `resumes conversation ${session.resumes.id}`);
  if (session.missedAt !== null) {
    const due = formatTime(session.missedAt, tx.settings.zone);
    logInSession(tx, `delayed wake: due at ${due}, ${formatDuration(session.startedAt - session.missedAt)} late`);
  }
}

export function logHeader(tx: Transaction, { number, loop, trigger, agent, given, startedAt }: Session): void {
  logLine(tx, `--- CRYO SESSION ${number} | ${new Date(startedAt).toISOString().slice(0, 19)}Z ---`);
  logLine(tx, `task: ${loop === MAIN ? "Continue the plan" : titleOfLoop(loop)}`);
  logLine(tx, `agent: ${agent ?? "none (a shell command)"}`);
  logLine(tx, `inbox: ${listMail(given)}`);
  logLine(tx, `trigger: ${trigger}`);
}

export function listMail(mail: MailRef[]): string {
  return mail.length === 0 ? "0 messages" : `${mail.length} messages (${mail.map(({ name }) => name).join(", ")})`;
}
