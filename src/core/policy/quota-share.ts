import { programOf } from "../agent-program.ts";
import { accessFor, type LoopSpec, type Provider } from "../settings.ts";
import type { Session } from "../state/run.ts";
import type { ProviderWindow } from "../state/state.ts";
import { type Transaction, type View, when } from "../transaction.ts";
import type { QuotaWindow } from "../vocabulary.ts";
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

export function describeShare(view: View, { provider, program, name, used, resetAt }: ProviderWindow): string {
  const percent = (share: number): string => `${Math.round(share * 100)}%`;
  return (
    `${provider ? `Provider ${provider}` : program} has used ${percent(used)} of its ${name} window, past quota_share ` +
    `(${percent(quotaShareOf(view))}). The rest is left to you until ${when(view, resetAt)}. ` +
    "Your mail and `cryo wake --force` still run."
  );
}
