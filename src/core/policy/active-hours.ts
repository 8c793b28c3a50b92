import type { Hold } from "../claim.ts";
import type { Hours, LoopSpec, Settings } from "../settings.ts";
import { formatHours, nextWithin } from "../time/hours.ts";
import { type View, when } from "../transaction.ts";
import { MAIN } from "../vocabulary.ts";
/** A loop's own hours win. The chamber's are for agents, and don't hold a shell command. */
export function hoursFor(settings: Settings, spec: LoopSpec | null): Hours | null {
  return spec?.activeHours ?? (spec?.action.kind === "run" ? null : settings.activeHours);
}

export function hoursHold(view: View, spec: LoopSpec | null, at: number): Hold | null {
  const hours = hoursFor(view.settings, spec);
  const untilAt = hours ? nextWithin(hours, at, view.settings.zone) : at;
  if (!hours || untilAt === at) return null;
  const wayOut = spec && spec.name !== MAIN ? `\`cryo loop run ${spec.name}\`` : "Your mail or `cryo wake`";
  const reason = `Work waits for active_hours (${formatHours(hours)}), until ${when(view, untilAt)}. ${wayOut} starts it sooner.`;
  return { kind: "hours", reason, untilAt };
}
