import { abilitiesOf } from "./agent-program.ts";
import { post, raiseAlert } from "./alerts.ts";
import type { PutBack } from "./cli-files.ts";
import type { MailView } from "./events.ts";
import { EXCERPT_LENGTH } from "./memory.ts";
import { isFromHook } from "./senders.ts";
import type { LoopSpec, Settings } from "./settings.ts";
import { accessFor } from "./settings.ts";
import type { HookCall, Session } from "./state/run.ts";
import type { Leftover } from "./state/state.ts";
import { clip, escapeLine, fenced } from "./text.ts";
import type { Transaction, View } from "./transaction.ts";
import { log } from "./transaction.ts";
import type { Message } from "./vocabulary.ts";

// What a stranger wrote gets sessions of its own. What those leave behind is kept apart too, and marked.

/** Opens a stranger's question, and stands beside whatever else of theirs a person is asked about. */
export const UNTRUSTED_MARK = "[Untrusted: from a session on a stranger's mail]";
const KEPT_LEFTOVERS = 8;

export function markOf({ untrusted }: { untrusted: boolean }): string {
  return untrusted ? `${UNTRUSTED_MARK} ` : "";
}

/** A sender can't add a field to its mail, so only a hook that was added as trusted has this one. */
export function isFromStranger({ from, fields }: Pick<Message, "from" | "fields">): boolean {
  return isFromHook(from) && fields.trusted !== "true";
}

/** cryo can hold back only a known agent, or one in the sandbox. Any provider may come to serve a session. */
export function keepsStrangersApart(settings: Settings, spec: LoopSpec | null): boolean {
  if (spec?.action.kind === "run") return false;
  return settings.providers.some((provider) => {
    const access = accessFor(settings, provider, spec);
    return abilitiesOf(access).isKnown || access.permissions === "sandbox";
  });
}

/** Whether a loop's sessions for this delivery are untrusted. */
export function isUntrustedCall(settings: Settings, spec: LoopSpec | null, call: HookCall | null | undefined): boolean {
  return call?.trusted === false && keepsStrangersApart(settings, spec);
}

/** The folders that work on a stranger's mail may write in the sandbox. The chamber's `paths` were given to the owner's work. */
export function strangersPaths({ loops }: Settings, loop: string): string[] {
  return loops.find(({ name }) => name === loop)?.access.paths ?? [];
}

/** Whether a session may read a message. Null is one that is over. An untrusted one has what it began with, and no more. */
export function mayRead({ settings }: View, session: Session | null, message: Message): boolean {
  if (!session?.untrusted)
    return !isFromStranger(message) || !(session?.isKnown || keepsStrangersApart(settings, null));
  return isFromStranger(message) && (!session.process || session.given.some(({ name }) => name === message.name));
}

/** How many messages wait for main's own sessions. */
export function ownCount({ count, strangers }: MailView): number {
  return count - (strangers?.count ?? 0);
}

/** They have a list of their own, so that no flood pushes a person's exchanges or the agent's notes out. */
export function keepLeftover(tx: Transaction, loop: string, kind: Leftover["kind"], text: string): void {
  const { memory } = tx.state;
  const leftover = { loop, kind, text: clip(text, EXCERPT_LENGTH), leftAt: tx.now };
  const others = memory.leftovers.filter((other) => other.loop !== loop || other.text !== leftover.text);
  memory.leftovers = [...others, leftover].slice(-KEPT_LEFTOVERS);
}

export function tellPutBack(tx: Transaction, { number }: Session, putBack: PutBack): void {
  if ("problem" in putBack) {
    // The next session would obey whatever is in them.
    tx.state.paused = true;
    const body = `Untrusted session ${number} may have changed the plan, the memory or the todos, so the chamber is paused. Check them, then run \`cryo resume\`.\n\n${putBack.problem}`;
    raiseAlert(tx, { subject: "Files could not be put back", body });
    return;
  }
  const { names, diff } = putBack;
  const listed = names.map(escapeLine).join(", ");
  log(tx, `put back after untrusted session ${number}: ${listed}`);
  post(tx, {
    from: "cryo",
    subject: `Changes of untrusted session ${number} were taken back`,
    body:
      `Session ${number} worked on a stranger's mail, and so may not change ${listed}. If you made a change yourself ` +
      `while it ran, take it from the copy that is named below.\n\n${fenced(clip(diff, 20_000), "diff")}`,
    fields: { session: String(number), untrusted: "true" },
  });
}
