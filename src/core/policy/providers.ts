import type { Hold } from "../agenda.ts";
import type { Provider } from "../settings.ts";
import type { Rest } from "../state.ts";
import { HOUR_MS } from "../time/duration.ts";
import { log, type Turn, type View, when } from "../turn.ts";

/** How long a refused key or an empty account rests. */
export const KEY_REST_MS = HOUR_MS;

/** The providers that may be used, in the order in which they are tried. */
function candidates({ state, settings: { providers, rotateOn } }: View): Provider[] {
  if (rotateOn === "never") return providers.slice(0, 1);
  const start = state.providers.index < providers.length ? state.providers.index : 0;
  return [...providers.slice(start), ...providers.slice(0, start)];
}

export function restOf({ state }: View, provider: string, at: number): Rest | undefined {
  return state.providers.rests.find((rest) => rest.provider === provider && rest.untilAt > at);
}

export function usableProviders(view: View, at: number): Provider[] {
  return candidates(view).filter(({ name }) => !restOf(view, name, at));
}

/** The provider of the next session. When all are resting only a forced one starts, and it takes the first. */
export function nextProvider(view: View): Provider {
  return usableProviders(view, view.now)[0] ?? view.settings.providers[0];
}

export function restHold(view: View, at: number): Hold | null {
  if (usableProviders(view, at).length > 0) return null;
  const [first] = candidates(view)
    .flatMap(({ name }) => restOf(view, name, at) ?? [])
    .sort((a, b) => a.untilAt - b.untilAt);
  return first
    ? { kind: "rest", reason: `${describeRest(view, first)} Mail waits until then.`, untilAt: first.untilAt }
    : null;
}

export function describeRest(view: View, { provider, cause, untilAt }: Rest): string {
  const subject = provider === "" ? "The agent" : `Provider ${provider}`;
  const until = when(view, untilAt);
  if (cause === "quota") return `${subject} has spent its quota, and rests until ${until}.`;
  const fault =
    cause === "auth" ? "had its key or login refused. Log in again or replace the key" : "is out of credit. Add credit";
  return `${subject} ${fault}, then run \`cryo reload\`. Otherwise it is tried again at ${until}.`;
}

/** A person has acted, so a refused key or an empty account may have been seen to. A quota can't be. */
export function liftKeyRests({ state: { providers } }: Turn): void {
  providers.rests = providers.rests.filter(({ cause }) => cause === "quota");
}

export function logSwitch(turn: Turn, reason: string): void {
  const { providers } = turn.state;
  const next = usableProviders(turn, turn.now)[0]?.name;
  if (next === undefined) return;
  if (providers.current && providers.current !== next) {
    log(turn, `rotating provider: ${providers.current} -> ${next} (reason: ${reason})`);
  }
  providers.current = next;
}
