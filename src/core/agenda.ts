import type { Claim, Hold } from "./claim.ts";
import type { World } from "./events.ts";
import { healthHold, healthOf } from "./health.ts";
import { findSpec } from "./loops/specs.ts";
import { loopClaims, nextStage } from "./loops/triggers.ts";
import { mainClaims } from "./main/claims.ts";
import { hoursHold, limitHold } from "./policy/limits.ts";
import { restHold, shareHold } from "./policy/providers.ts";
import { counterOf } from "./policy/spend.ts";
import { isSessionStage } from "./runs/slots.ts";
import { taskClaims } from "./tasks/schedule.ts";
import type { View } from "./transaction.ts";
import { MAIN } from "./vocabulary.ts";

export interface AgendaEntry extends Claim {
  startAt: number | null;
}

const LONGEST_CHAIN = 6;
export const PAUSED: Hold = { kind: "paused", loop: null, untilAt: null };

/** Every claim with what holds it, in the order in which they get their turn. */
export function agenda(view: View, world: World): AgendaEntry[] {
  const order = view.state.mailWentLast ? ["first", "turn", "mail", "last"] : ["first", "mail", "turn", "last"];
  return [...mainClaims(view, world), ...loopClaims(view), ...taskClaims(view, world)]
    .map((claim): AgendaEntry => {
      const hold = (claim.force ? null : holdOn(view, claim)) ?? placeHold(view, claim);
      return { ...claim, hold, startAt: hold ? hold.untilAt : claim.dueAt };
    })
    .sort((a, b) => order.indexOf(a.rank) - order.indexOf(b.rank) || a.dueAt - b.dueAt);
}

/** The entry that will start soonest, or else one that waits for a person. */
export function soonest(entries: AgendaEntry[]): AgendaEntry | undefined {
  const never = Number.MAX_SAFE_INTEGER;
  return entries.toSorted((a, b) => (a.startAt ?? never) - (b.startAt ?? never))[0];
}

/** What keeps the work of a loop, or with none of the whole chamber, from starting now. */
export function holdOnWork(view: View, world: World, loop: string | null): Hold | null {
  const waiting = agenda(view, world).filter(
    ({ spec, dueAt, trigger, hold }) =>
      (loop === null ? hold?.kind !== "paused" && hold?.kind !== "tripped" : spec.name === loop) &&
      (dueAt <= view.now || trigger === "manual" || (hold?.kind === "paused" && hold.loop === null)),
  );
  if (waiting.length === 0) return view.state.paused ? PAUSED : null;
  return waiting.every(({ hold }) => hold) ? (soonest(waiting)?.hold ?? null) : null;
}

/** The same for work that has no claim yet, such as mail that the inbox has still to take in. */
export function holdToCome(view: View, loop: string, why: Pick<Claim, "trigger" | "byPerson">): Hold | null {
  const [spec, health] = [findSpec(view, loop), healthOf(view.state, loop)];
  if (!spec) return null;
  const hold = health ? healthHold(loop, health) : null;
  return holdOn(view, { spec, ...why, dueAt: view.now, rank: "turn", force: false, hold });
}

/** Where one hold ends inside another, the later says when work goes on. */
function holdOn(view: View, claim: Claim): Hold | null {
  if (claim.hold) return claim.hold;
  if (view.state.paused) return PAUSED;
  let hold = holdAt(view, claim, Math.max(view.now, claim.dueAt));
  for (let links = 0; hold?.untilAt && links < LONGEST_CHAIN; links += 1) {
    const next = holdAt(view, claim, hold.untilAt);
    if (!next) break;
    hold = { ...next, notice: hold.notice ? { about: hold, ...hold.notice } : next.notice };
  }
  return hold;
}

function holdAt(view: View, { spec, trigger, byPerson, untrusted }: Claim, at: number): Hold | null {
  const hours = byPerson ? null : hoursHold(view, spec, at);
  if (spec.action.kind === "run") return hours;
  return (
    limitHold(view, counterOf(spec.name, trigger, byPerson !== null, untrusted), at, spec) ??
    restHold(view, spec, at) ??
    (byPerson === "mail" ? null : shareHold(view, spec, at)) ??
    hours
  );
}

/** Only work that could start an agent this moment queues for a place, so that none is held while idle. */
function placeHold(view: View, { spec, dueAt }: Claim): Hold | null {
  const { hasPlace } = view.shared;
  if (
    hasPlace ||
    dueAt > view.now ||
    spec.action.kind === "run" ||
    (spec.name !== MAIN && !isSessionStage(nextStage(view, spec)))
  )
    return null;
  return { kind: "place", untilAt: null };
}
