import type { SessionEnd } from "../events.ts";
import { healthOf } from "../health.ts";
import { accessFor, type LoopSpec, type Provider } from "../settings.ts";
import type { Conversation } from "../state/loop.ts";
import type { Session } from "../state/run.ts";
import { runOf } from "../state/state.ts";
import { grantsFor } from "../tool-requests.ts";
import type { Transaction, View } from "../transaction.ts";
import { MAIN } from "../vocabulary.ts";
import type { Result } from "./judge.ts";

/** Past this, each request costs more than a fresh start with the memory would. */
const MAX_CONTEXT_TOKENS = 100_000;

/** A CLI files its conversations by account and folder, and one that began with other permissions has wrong ideas. */
export function settingOf(view: View, provider: Provider, spec: LoopSpec | null): string {
  const { state, settings } = view;
  const branchNumber = runOf(state, spec?.name ?? MAIN)?.branchNumber ?? null;
  return JSON.stringify([
    provider.name,
    accessFor(settings, provider, spec),
    state.folder,
    branchNumber,
    grantsFor(view, spec?.name ?? MAIN),
  ]);
}

/** Whether a session that is starting takes up its loop's last conversation. */
export function resumption({ state, settings, now }: View, session: Session, hasMail: boolean): Session["resumes"] {
  const loop = state.loops.find(({ name }) => name === session.loop);
  const { conversation } = loop ?? state.main;
  if (!conversation || conversation.setting !== session.setting || session.isReview) return null;
  const { id, unfinished, endedAt } = conversation;
  if (unfinished === "no_hibernate") return { id, why: unfinished };
  if (settings.conversationMs === 0) return null;
  if (session.task !== null) return { id, why: unfinished ?? "task" };
  if (loop)
    return unfinished && runOf(state, loop.name)?.lastSession === conversation.session ? { id, why: unfinished } : null;
  if (unfinished) return { id, why: unfinished };
  const isForMail = hasMail && (session.trigger === "mail" || session.trigger === "manual");
  return isForMail && now - endedAt <= settings.conversationMs ? { id, why: "mail" } : null;
}

export function conversationId(session: Session, end: SessionEnd): string | null {
  return end.lostConversation ? null : (end.conversation ?? session.resumes?.id ?? null);
}

/** Keeps the conversation of a session that ended well, or that something outside it cut short. */
export function keepConversation({ state, now }: Transaction, session: Session, end: SessionEnd, result: Result): void {
  const owner = healthOf(state, session.loop);
  if (!owner) return;
  const unfinished = unfinishedBy(session, end, result);
  const id = conversationId(session, end);
  const isWanted =
    unfinished !== null ||
    (session.hibernate !== null && session.loop === MAIN) ||
    (session.task !== null && result.outcome === "ok");
  const fits = unfinished === "no_hibernate" || (end.contextTokens ?? 0) <= MAX_CONTEXT_TOKENS;
  const wasCleared = session.loop === MAIN && (state.memory.clearedAt ?? 0) > session.startedAt;
  owner.conversation =
    id !== null && isWanted && fits && !wasCleared
      ? {
          id,
          setting: session.setting,
          instructions: session.instructions,
          session: session.number,
          endedAt: now,
          unfinished,
          owed: null,
        }
      : null;
}

function unfinishedBy(
  { hibernate, resumes }: Session,
  { ending }: SessionEnd,
  { failure }: Result,
): Conversation["unfinished"] {
  if (hibernate) return null;
  if (failure?.cause === "no_hibernate") return resumes?.why === "no_hibernate" ? null : "no_hibernate";
  const isCutShort =
    failure?.cause === "quota" ||
    failure?.mayPass ||
    failure?.cause === "budget" ||
    ending === "stop" ||
    ending === "interrupt" ||
    ending === "crash";
  return isCutShort ? "cut_short" : null;
}
