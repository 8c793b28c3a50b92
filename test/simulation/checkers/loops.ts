import { agenda } from "../../../src/core/agenda.ts";
import { hasHadItsRound } from "../../../src/core/loops/triggers.ts";
import { workers } from "../../../src/core/runs/slots.ts";
import { DAY } from "../../support/core.ts";
import { CANCELS, calendarOf, isForced, isTask, runIn } from "./facts.ts";

/** Whatever is due and free to start is passed over by only so many sessions. Mail counts as a loop. */
export function noLoopStarves(sim, check) {
  let passes = new Map();
  return {
    started(fact) {
      const { launch, before, state, event } = fact;
      const { settings, time } = sim;
      if (isForced(fact) || isTask(fact.session.loop)) return;
      // Each other loop may have a round of providers and a session of main before it.
      const mostPasses = (before.loops.length + 2) * (settings.providers.length + 1);
      const waiting = agenda(sim.view(state), event.world)
        .filter(({ hold, dueAt }) => !hold && dueAt <= time.now)
        .filter((entry) => !(event.world.oneRound && hasHadItsRound(state, entry)))
        .map(({ spec }) => spec)
        .filter(({ name }) => !isTask(name) && !runIn(state, name)?.session);
      // A session in a worktree takes nothing from a loop that waits for the chamber's folder.
      const isBeside = launch.folder !== "" && workers(state).some(({ folder }) => folder === "");
      passes = new Map(
        waiting.map(({ name, worktree }) => [name, (passes.get(name) ?? 0) + (isBeside && !worktree ? 0 : 1)]),
      );
      for (const [name, count] of passes) check(count <= mostPasses, `${name} was passed over ${count} times in a row`);
    },
  };
}

/** Slots are told apart as a person would: cron's by the wall clock, an interval's by its place on the first grid. */
export function noSlotTwice({ settings, time }, check) {
  const books = settings.loops
    .filter(({ trigger }) => trigger.kind === "every" || trigger.kind === "cron")
    .map(({ name, trigger }) => ({
      name,
      trigger,
      calendar: calendarOf(trigger.zone ?? settings.zone),
      served: new Set(),
    }));
  let latestAt = 0;
  return {
    saved({ event, before, state }) {
      latestAt = Math.max(latestAt, time.now);
      for (const book of event.type === "reconcile" ? books : []) {
        const { name, trigger, calendar, served } = book;
        // A clock that went back this far was wrong, and its slots are served anew.
        if (latestAt - time.now > (trigger.everyMs ?? DAY - 2 * 3_600_000)) served.clear();
        const [was, is] = [before, state].map((state) => runIn(state, name));
        if (was || is?.trigger !== trigger.kind) continue;
        book.originAt ??= is.dueAt;
        const slot = trigger.kind === "cron" ? calendar(is.dueAt).minute : (is.dueAt - book.originAt) / trigger.everyMs;
        check(trigger.kind === "cron" || Number.isInteger(slot), `loop ${name} has left its grid`);
        check(!served.has(slot), `loop ${name} ran twice for slot ${slot}`);
        served.add(slot);
      }
    },
  };
}

/** An agent that gives up has failed, although it hibernates, so a row of such sessions must stop its loop. */
export function givingUpTrips(sim, check) {
  const rows = new Map();
  const limitOf = (loop) =>
    (loop === "main" ? sim.settings : sim.settings.loops.find(({ name }) => name === loop))?.circuitBreaker || Infinity;
  return {
    saved({ event: { type, name, verb, end }, ended: session }) {
      if (type === "resume") rows.delete("main");
      if (verb === "resume" || verb === "start") rows.delete(name);
      if (!session) return;
      const { loop, hibernate } = session;
      const gaveUp = hibernate?.exitCode === 2 && hibernate.mode !== "complete" && !CANCELS.includes(end.ending);
      rows.set(loop, gaveUp ? (rows.get(loop) ?? 0) + 1 : 0);
      if (rows.get(loop) === limitOf(loop)) sim.count("trips by giving up");
    },
    started(fact) {
      const { loop, trigger } = fact.session;
      const row = rows.get(loop) ?? 0;
      const isAskedFor = loop === "main" ? isForced(fact) : trigger === "manual";
      check(row < limitOf(loop) || isAskedFor, `${loop} ran on after its agent gave up ${row} times in a row`);
    },
  };
}

/** From its alert until a person clears it, a tripped loop starts only what a person has asked for. */
export function trippedStaysStopped(sim, check) {
  const tripped = new Set();
  return {
    saved({ event: { type, name, verb }, before, state }) {
      if (type === "resume") tripped.delete("main");
      if (verb === "resume" || verb === "start") tripped.delete(name);
      for (const { write } of state.pending.slice(before.pending.length)) {
        if (write.letter?.fields.fallback_action !== "circuit_breaker") continue;
        const loop = /^Loop (\S+)/.exec(write.letter.subject)?.[1] ?? "main";
        check(!tripped.has(loop), `${loop} tripped twice`);
        tripped.add(loop);
        sim.count("trips");
      }
    },
    started(fact) {
      const { loop, trigger } = fact.session;
      check(
        !tripped.has(loop) || (loop === "main" ? isForced(fact) : trigger === "manual"),
        `${loop} ran while tripped`,
      );
    },
  };
}
