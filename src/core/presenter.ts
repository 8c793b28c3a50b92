// The words for what holds work up. The rules give only facts, so no rewording here can change what happens.

import { holdsAgent } from "./agent-program.ts";
import type { Hold } from "./claim.ts";
import { errorLine } from "./error-line.ts";
import { titleOfLoop } from "./record-text.ts";
import { accessFor } from "./settings.ts";
import type { Proposal, ProviderWindow, Rest } from "./state/state.ts";
import { clip, clipMiddle, oneLine, plural } from "./text.ts";
import { formatTime } from "./time/format.ts";
import { formatHours } from "./time/hours.ts";
import type { View } from "./transaction.ts";
import { when } from "./transaction.ts";
import type { Cause, LimitScope, Words } from "./vocabulary.ts";
import { isTaskLoop, MAIN } from "./vocabulary.ts";

const WAYS_OUT: Record<LimitScope, [change: string, canForce: boolean]> = {
  shared: ["it in the shared config.toml", true],
  chamber: ["it in cryo.toml and run `cryo reload`", true],
  loop: ["it in the loop's file and run `cryo reload`", false],
};

/** What a person must see to, by the cause of a rest: the alert's subject, and the fix. A quota needs nobody. */
export const PROVIDER_FAULTS: Partial<Record<Cause, { subject: string; advice: string }>> = {
  auth: { subject: "can't log in", advice: "had its key or login refused. Log in again or replace the key" },
  credit: { subject: "is out of credit", advice: "is out of credit. Add credit" },
  model: { subject: "has no such model", advice: "was refused its model, which may be retired. Name another model" },
  sandbox: { subject: "has no sandbox", advice: "can't start, since its sandbox can't be made. Mend the cause" },
};

export const DAEMON_DIED = "The daemon died, so nothing wakes the agent. Run `cryo start`.";

/** Why the work waits, with the way out. */
export function wordHold(view: View, hold: Hold): Words {
  const until = hold.untilAt === null ? "" : when(view, hold.untilAt);
  switch (hold.kind) {
    case "paused": {
      const { who, resume } = wordsFor(hold.loop ?? MAIN);
      const why = hold.isStuck ? ", because it makes no progress" : "";
      const matter = hold.loop === null ? "Paused." : `${who} is paused${why}.`;
      return {
        text: `${matter} Run ${resume} to go on.`,
        on_page: hold.loop === null ? "The chamber is paused." : matter,
      };
    }
    case "tripped": {
      const { tripped, unit, resume } = wordsFor(hold.loop);
      const matter = `${tripped} after ${hold.failures || "too many"} failed ${unit}s in a row. Fix the cause, then`;
      return { text: `${matter} run ${resume}.`, on_page: `${matter} resume it.` };
    }
    case "limit": {
      if ("problem" in hold) return { text: `No agent starts until the shared limits can be read. ${hold.problem}` };
      const matter =
        "stopAt" in hold
          ? `stop_at is ${formatTime(hold.stopAt, view.settings.zone)}, and no agent session starts after it.`
          : `The limit ${hold.name} is used up${hold.by ? ` by ${hold.by}` : ""}.${until && ` Work goes on at ${until}.`}`;
      const [change, canForce] = WAYS_OUT[hold.scope];
      const force = canForce ? ", or run one session with `cryo wake --force`" : "";
      const way =
        hold.scope === "chamber" ? `To go on${until && " sooner"}, change it in Settings` : `Change ${change}`;
      return { text: `${matter} Change ${change}${force}.`, on_page: `${matter} ${way}.` };
    }
    case "budget":
      return {
        text: `Other sessions have reserved what is left of the limit ${hold.name}. Work goes on when they give some back.`,
      };
    case "rest": {
      if ("window" in hold) return { text: describeShare(view, hold.window, hold.share) };
      const waiting = hold.loop === MAIN ? "Mail" : titleOfLoop(hold.loop);
      return { text: `${describeRest(view, hold.rest)} ${waiting} waits until then.` };
    }
    case "hours": {
      const way = hold.loop === MAIN ? "Your mail or `cryo wake`" : `\`cryo loop run ${hold.loop}\``;
      const sooner = isTaskLoop(hold.loop) ? "" : ` ${way} starts it sooner.`;
      return { text: `Work waits for active_hours (${formatHours(hold.hours)}), until ${until}.${sooner}` };
    }
    case "place": {
      const agents = plural(view.shared.limits.parallelSessions, "agent");
      return { text: `It waits its turn, since all chambers together run ${agents} at a time (parallel_sessions).` };
    }
  }
}

/** The answer to a request whose work is held. */
export function wordHeld(view: View, answer: string, hold: Hold): Required<Words> {
  const { text, on_page = text } = wordHold(view, hold);
  return { text: mustWait(answer, text), on_page: mustWait(answer, on_page) };
}

export function mustWait(answer: string, why: string): string {
  return `${answer} But it must wait. ${why}`;
}

export function wordsFor(loop: string): Record<"who" | "tripped" | "unit" | "resume", string> {
  const who = titleOfLoop(loop);
  if (isTaskLoop(loop)) return { who, tripped: `${who} stopped`, unit: "session", resume: "`cryo resume`" };
  return loop === MAIN
    ? { who: "The agent", tripped: "The circuit breaker tripped", unit: "session", resume: "`cryo resume`" }
    : { who, tripped: `${who} tripped`, unit: "run", resume: `\`cryo loop resume ${loop}\`` };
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

function describeShare(view: View, { provider, program, name, used, resetAt }: ProviderWindow, share: number): string {
  const percent = (part: number): string => `${Math.round(part * 100)}%`;
  return (
    `${provider ? `Provider ${provider}` : program} has used ${percent(used)} of its ${name} window, past quota_share ` +
    `(${percent(share)}). The rest is left to you until ${when(view, resetAt)}. ` +
    "Your mail and `cryo wake --force` still run."
  );
}

/** A failed plan's note in one line: what failed, and the error in its output. */
export function gistOf({ note, verdict }: Pick<Proposal, "note" | "verdict">): string {
  const [head = "", ...output] = (note ?? "").split("\n");
  const lead = clipMiddle(oneLine(head), 400);
  return verdict ? `${lead.replace(/:$/, ".")} ${verdict}` : `${lead} ${errorLine(output.join("\n")) ?? ""}`.trim();
}
