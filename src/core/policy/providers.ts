import { holdsAgent, programOf, restedProgram } from "../agent-program.ts";
import { forgetNotice, noticeOnce, silence } from "../alerts.ts";
import type { Hold } from "../claim.ts";
import { describeRest, PROVIDER_FAULTS, whoRests, wordHold } from "../presenter.ts";
import { accessFor, backoffMs, type LoopSpec, type Provider } from "../settings.ts";
import type { Run, Session } from "../state/run.ts";
import type { ProviderWindow, Rest } from "../state/state.ts";
import { runOf } from "../state/state.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../time/duration.ts";
import { log, type Transaction, type View } from "../transaction.ts";
import type { Cause, Failure, QuotaWindow } from "../vocabulary.ts";
import { MAIN } from "../vocabulary.ts";

/** How long a refused key, an empty account or a missing model rests. */
export const KEY_REST_MS = HOUR_MS;

export function restsProvider(cause: Cause): boolean {
  return cause === "quota" || cause in PROVIDER_FAULTS;
}

/** The providers that may be used, in the order in which they are tried. */
function candidates({ state, settings: { providers, rotateOn } }: View, spec: LoopSpec | null): Provider[] {
  const named = providers.filter(({ name }) => name === spec?.provider);
  if (named.length > 0) return named;
  if (rotateOn === "never") return providers.slice(0, 1);
  const start = state.providers.index < providers.length ? state.providers.index : 0;
  return [...providers.slice(start), ...providers.slice(0, start)];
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
  return candidates(view, spec).filter((provider) => !restOf(view, spec, provider, at));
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
  const restEnds = candidates(view, spec).flatMap((provider) => restOf(view, spec, provider, at)?.untilAt ?? []);
  const notice = { key: "limit:quota_share", quietUntilAt: first.resetAt };
  return {
    kind: "rest",
    window: first,
    share: quotaShareOf(view),
    untilAt: Math.min(first.resetAt, ...restEnds),
    notice,
  };
}

export function restHold(view: View, spec: LoopSpec | null, at: number): Hold | null {
  if (usableProviders(view, spec, at).length > 0) return null;
  const [first] = candidates(view, spec)
    .flatMap((provider) => restOf(view, spec, provider, at) ?? [])
    .sort((a, b) => a.untilAt - b.untilAt);
  return first ? { kind: "rest", loop: spec?.name ?? MAIN, rest: first, untilAt: first.untilAt } : null;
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

/** What a failed agent session means for its loop. */
export interface Setback {
  /** False when a rest paces the next try, or another provider is tried at once. */
  counts: boolean;
  minDelayMs: number;
  /** What the provider now rests for, which for a vague refusal is not yet what its words suggest. */
  cause?: Cause;
}

/** Who used a provider. `spec` is null once its loop has been removed. */
export interface ProviderUse {
  provider: string;
  agent: string;
  spec: LoopSpec | null;
  run: Run;
}

export interface Attempt extends ProviderUse {
  failure: Failure;
  quickExit: boolean;
  /** The daemon died, which says nothing about the provider. */
  interrupted: boolean;
}

/** No quota runs for longer than a month, so a later reset is a misreading. */
const LONGEST_WAIT_MS = 32 * DAY_MS;
/** How often a refusal that may be a mere throttle is tried again soon, before it is believed. */
const QUICK_TRIES = 3;

export function providerSucceeded(tx: Transaction, use: ProviderUse): void {
  const { providers } = tx.state;
  providers.rests = providers.rests.filter((rest) => !holdsAgent(rest, use.provider, use.agent));
  providers.index = 0;
  use.run.tried = [];
  forgetNotice(tx, faultKey(use));
  forgetNotice(tx, heldKey(use));
  logSwitch(tx, use.spec, "success");
}

export function providerFailed(tx: Transaction, attempt: Attempt): Setback {
  const { providers } = tx.state;
  const { cause } = attempt.failure;
  const resetAt = attempt.failure.resetAt && Math.min(attempt.failure.resetAt, tx.now + LONGEST_WAIT_MS);
  if (restsProvider(cause)) {
    return { counts: false, minDelayMs: 0, cause: rest(tx, attempt, { ...attempt.failure, resetAt }) };
  }
  const statedDelayMs = Math.max(0, (resetAt ?? tx.now) - tx.now);
  if (!rotates(tx, attempt)) return { counts: true, minDelayMs: statedDelayMs };

  const { run } = attempt;
  run.tried.push(attempt.provider);
  const next = usableProviders(tx, attempt.spec, tx.now).find(({ name }) => !run.tried.includes(name));
  providers.index = next ? tx.settings.providers.indexOf(next) : 0;
  if (!next) run.tried = [];
  logSwitch(tx, attempt.spec, next ? tx.settings.rotateOn : "every provider failed");
  return next ? { counts: false, minDelayMs: 0 } : { counts: true, minDelayMs: Math.max(MINUTE_MS, statedDelayMs) };
}

function rotates({ settings }: Transaction, { failure: { cause }, quickExit, interrupted }: Attempt): boolean {
  if (settings.providers.length < 2 || cause === "network" || interrupted) return false;
  const byMode = {
    never: false,
    "quick-exit": quickExit,
    "provider-error": cause === "rate_limit" || cause === "overloaded",
    "any-failure": true,
  };
  return byMode[settings.rotateOn];
}

function rest(tx: Transaction, use: ProviderUse, { resetAt, message, mayPass, cause: named }: Failure): Cause {
  const { state, now } = tx;
  const { provider, agent, spec } = use;
  const earlier = state.providers.rests.find((other) => holdsAgent(other, provider, agent));
  const inRow = (earlier?.staleResets ?? 0) + 1;
  const cause = mayPass && inRow <= QUICK_TRIES ? "rate_limit" : named;
  const soonAt = now + backoffMs(inRow, { baseMs: MINUTE_MS, capMs: HOUR_MS });
  const untilAt = cause === "rate_limit" ? soonAt : now + (cause === "quota" ? HOUR_MS : KEY_REST_MS);
  const next: Rest = {
    provider,
    program: restedProgram(cause, agent),
    cause,
    untilAt,
    staleResets: mayPass ? inRow : 0,
  };
  if (cause === "quota" && resetAt !== null) {
    next.staleResets = resetAt > now ? 0 : inRow;
    next.untilAt = resetAt > now ? resetAt + MINUTE_MS : soonAt;
  }
  state.providers.rests = [...state.providers.rests.filter((other) => other !== earlier), next];
  log(tx, describeRest(tx, next));
  logSwitch(tx, spec, cause);

  const hold = restHold(tx, spec, now);
  // With nobody left to try, the round is over, and whoever was in it queues like the others.
  if (hold) use.run.tried = [];
  const fault = PROVIDER_FAULTS[cause];
  if (fault) {
    const subject = `${whoRests(tx, next)} ${fault.subject}`;
    noticeOnce(tx, { key: faultKey(use) }, { subject, body: `${describeRest(tx, next)}\n\nIt said: ${message}` });
    // That alert has the time already.
    if (hold) silence(tx, { key: heldKey(use) });
  } else if (hold && cause === "quota") {
    // Hourly probes are one outage, but a longer stated wait is news.
    if ((hold.untilAt ?? now) > now + 2 * HOUR_MS) forgetNotice(tx, heldKey(use));
    noticeOnce(
      tx,
      { key: heldKey(use) },
      { subject: "Waiting for a quota to reset", body: wordHold(tx, hold).text, action: "held" },
    );
  }
  return cause;
}

function faultKey({ provider, agent }: ProviderUse): string {
  return `key:${provider}:${agent}`;
}

function heldKey({ spec }: ProviderUse): string {
  return `held:${spec?.access.agent === undefined ? "" : programOf(spec.access.agent)}`;
}

export function rememberWindows(
  { state, now }: Transaction,
  { provider, agent }: Session,
  windows: QuotaWindow[],
): void {
  if (agent === null) return;
  const fresh = windows.map((window) => ({ ...window, provider, program: programOf(agent) }));
  const isReplaced = (old: ProviderWindow): boolean =>
    fresh.some(({ name, program }) => old.name === name && old.program === program && old.provider === provider);
  const kept = state.providers.windows.filter((old) => old.resetAt > now && !isReplaced(old));
  state.providers.windows = [...kept, ...fresh];
}

/** Of the windows that are used beyond `quota_share`, the one that resets last. */
export function windowPastShare(
  view: View,
  spec: LoopSpec | null,
  provider: Provider,
  at: number,
): ProviderWindow | undefined {
  const program = programOf(accessFor(view.settings, provider, spec).agent);
  return openWindows(view, at)
    .filter((window) => window.provider === provider.name && window.program === program && isPastShare(view, window))
    .sort((a, b) => b.resetAt - a.resetAt)[0];
}

/** Those that this chamber was told of, and those that others share by account. */
export function openWindows({ state, settings, shared }: View, at: number): ProviderWindow[] {
  const ofAccounts = settings.providers.flatMap(({ name, account }) =>
    shared.windows.filter((window) => window.account === account).map((window) => ({ ...window, provider: name })),
  );
  return [...state.providers.windows, ...ofAccounts].filter(({ resetAt }) => resetAt > at);
}

export function isPastShare(view: View, { used }: QuotaWindow): boolean {
  const share = quotaShareOf(view);
  return share > 0 && used > share;
}

/** The smaller of the chamber's and the shared one; 0 with neither. */
export function quotaShareOf({ settings, shared }: View): number {
  const shares = [settings.limits.quotaShare, shared.limits.quotaShare].filter((share) => share > 0);
  return shares.length > 0 ? Math.min(...shares) : 0;
}
