import { programOf } from "../agent-program.ts";
import type { Hold } from "../claim.ts";
import { accessFor, type LoopSpec, type Provider } from "../settings.ts";
import type { Rest } from "../state/state.ts";
import { runOf } from "../state/state.ts";
import { clip } from "../text.ts";
import { HOUR_MS } from "../time/duration.ts";
import { log, type Transaction, type View, when } from "../transaction.ts";
import type { Cause } from "../vocabulary.ts";
import { MAIN } from "../vocabulary.ts";
import { describeShare, windowPastShare } from "./quota-share.ts";
/** How long a refused key, an empty account or a missing model rests. */
export const KEY_REST_MS = HOUR_MS;

/** What a person must see to, by the cause of a rest: the alert's subject, and the fix. A quota needs nobody. */
export const PROVIDER_FAULTS: Partial<Record<Cause, { subject: string; advice: string }>> = {
  auth: { subject: "can't log in", advice: "had its key or login refused. Log in again or replace the key" },
  credit: { subject: "is out of credit", advice: "is out of credit. Add credit" },
  model: { subject: "has no such model", advice: "was refused its model, which may be retired. Name another model" },
};

export function restsProvider(cause: Cause): boolean {
  return cause === "quota" || cause in PROVIDER_FAULTS;
}

/** The providers that may be used, in the order in which they are tried. */
function candidates({ state, settings: { providers, rotateOn } }: View): Provider[] {
  if (rotateOn === "never") return providers.slice(0, 1);
  const start = state.providers.index < providers.length ? state.providers.index : 0;
  return [...providers.slice(start), ...providers.slice(0, start)];
}

/** A key or a quota is the program's. A model is named by its flags. */
export function restedProgram(cause: Cause, agent: string): string {
  return cause === "model" ? agent : programOf(agent);
}

export function holdsAgent(rest: Rest, provider: string, agent: string): boolean {
  return rest.provider === provider && (rest.program === null || rest.program === restedProgram(rest.cause, agent));
}

/** The rest that keeps a loop from this provider at `at`. `spec` is null for main. */
export function restOf(view: View, spec: LoopSpec | null, provider: Provider, at: number): Rest | undefined {
  const { agent } = accessFor(view.settings, provider, spec);
  return restsFor(view, provider).find((rest) => rest.untilAt > at && holdsAgent(rest, provider.name, agent));
}

/** This chamber's rests, and those of the provider's account, whoever found them. */
function restsFor({ state: { providers }, settings, shared }: View, { name, account }: Provider): Rest[] {
  if (account === undefined) return providers.rests;
  const isLifted = ({ cause, untilAt }: Pick<Rest, "cause" | "untilAt">): boolean =>
    cause !== "quota" && untilAt - KEY_REST_MS <= (providers.liftedAt ?? 0);
  const own = providers.rests.filter((rest) =>
    settings.providers.some((other) => other.name === rest.provider && other.account === account),
  );
  const others = shared.rests.filter((rest) => rest.account === account && !isLifted(rest));
  return [...own, ...others].map((rest) => ({ ...rest, provider: name }));
}

export function usableProviders(view: View, spec: LoopSpec | null, at: number): Provider[] {
  return candidates(view).filter((provider) => !restOf(view, spec, provider, at));
}

/** The provider of the next session. When all are resting only a forced one starts, and it takes the first. */
export function nextProvider(view: View, spec: LoopSpec | null): Provider {
  const tried = runOf(view.state, spec?.name ?? MAIN)?.tried ?? [];
  // Another run's success may have moved the start of the search meanwhile.
  const usable = usableProviders(view, spec, view.now).toSorted(
    (a, b) => Number(tried.includes(a.name)) - Number(tried.includes(b.name)),
  );
  return (
    usable.find((provider) => !windowPastShare(view, spec, provider, view.now)) ??
    usable[0] ??
    view.settings.providers[0]
  );
}

/** Holds work while every provider that could serve it is past `quota_share`. */
export function shareHold(view: View, spec: LoopSpec | null, at: number): Hold | null {
  const usable = usableProviders(view, spec, at);
  const windows = usable.flatMap((provider) => windowPastShare(view, spec, provider, at) ?? []);
  const [first] = windows.sort((a, b) => a.resetAt - b.resetAt);
  if (!first || windows.length < usable.length) return null;
  const restEnds = candidates(view).flatMap((provider) => restOf(view, spec, provider, at)?.untilAt ?? []);
  const [reason, untilAt] = [describeShare(view, first), Math.min(first.resetAt, ...restEnds)];
  return {
    kind: "rest",
    reason,
    untilAt,
    notice: { key: "limit:quota_share", quietUntilAt: first.resetAt, text: reason },
  };
}

export function restHold(view: View, spec: LoopSpec | null, at: number): Hold | null {
  if (usableProviders(view, spec, at).length > 0) return null;
  const [first] = candidates(view)
    .flatMap((provider) => restOf(view, spec, provider, at) ?? [])
    .sort((a, b) => a.untilAt - b.untilAt);
  if (!first) return null;
  const waiting = spec && spec.name !== MAIN ? `Loop ${spec.name}` : "Mail";
  return { kind: "rest", reason: `${describeRest(view, first)} ${waiting} waits until then.`, untilAt: first.untilAt };
}

export function describeRest(view: View, rest: Rest): string {
  const [subject, until, fault] = [whoRests(view, rest), when(view, rest.untilAt), PROVIDER_FAULTS[rest.cause]];
  if (rest.cause === "rate_limit") return `${subject} was turned away by a limit, and is tried again at ${until}.`;
  if (!fault) return `${subject} has spent its quota, and rests until ${until}.`;
  return `${subject} ${fault.advice}, then run \`cryo reload\`. Otherwise it is tried again at ${until}.`;
}

/** Names the program only where it is a loop's own. */
export function whoRests({ settings }: View, rest: Rest): string {
  const isMains = settings.providers.some((provider) =>
    holdsAgent(rest, provider.name, accessFor(settings, provider, null).agent),
  );
  const program = isMains ? "" : ` (${clip(rest.program ?? "", 80)})`;
  return `${rest.provider === "" ? "The agent" : `Provider ${rest.provider}`}${program}`;
}

/** A person has acted, so a key, an account or a model may have been seen to. A quota can't be. */
export function liftKeyRests({ state: { providers }, settings, now }: Transaction): void {
  if (settings.providers.some(({ account }) => account !== undefined)) providers.liftedAt = now;
  providers.rests = providers.rests.filter(({ cause }) => cause === "quota");
}

export function logSwitch(tx: Transaction, spec: LoopSpec | null, reason: string): void {
  const { providers } = tx.state;
  const next = usableProviders(tx, spec, tx.now)[0]?.name;
  if (next === undefined) return;
  if (providers.current && providers.current !== next) {
    log(tx, `rotating provider: ${providers.current} -> ${next} (reason: ${reason})`);
  }
  providers.current = next;
}
