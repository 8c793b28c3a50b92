import { programOf } from "../agent-program.ts";
import { forgetNotice, noticeOnce, silence } from "../alerts.ts";
import type { LoopSpec } from "../settings.ts";
import type { Run } from "../state/run.ts";
import type { Rest } from "../state/state.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../time/duration.ts";
import { log, type Transaction } from "../transaction.ts";
import type { Cause, Failure } from "../vocabulary.ts";
import { backoffMs } from "./backoff.ts";
import {
  describeRest,
  holdsAgent,
  KEY_REST_MS,
  logSwitch,
  PROVIDER_FAULTS,
  restedProgram,
  restHold,
  restsProvider,
  usableProviders,
  whoRests,
} from "./providers.ts";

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
      { subject: "Waiting for a quota to reset", body: hold.reason, action: "held" },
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
