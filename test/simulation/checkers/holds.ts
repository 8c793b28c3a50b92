import { HOUR, MINUTE } from "../../support/core.ts";
import { calendarOf, isForced } from "./facts.ts";

export function noLimitPassed(sim, check) {
  const calendar = calendarOf(sim.settings.zone);
  const used = new Map();
  const add = (key, amount) => used.set(key, (used.get(key) ?? 0) + amount);
  let era = 0;
  return {
    // The core keeps only the latest hours, so one that a clock brings back may start empty.
    jumped: () => era++,
    saved({ event: { type, end } }) {
      if (type !== "session.ended") return;
      const { day, month } = calendar(sim.time.now);
      const { costUsd, tokens } = end.usage;
      for (const period of [day, month]) add(`cost ${period}`, costUsd ?? 0);
      add(`tokens ${day}`, (tokens.input ?? 0) + (tokens.output ?? 0));
    },
    started(fact) {
      const { agent, loop, trigger } = fact.session;
      if (agent === null) return;
      const { limits } = sim.settings;
      const { hour, day, month } = calendar(sim.time.now);
      const hourKey = `sessions of ${trigger === "mail" ? "mail" : loop} ${hour} (${era})`;
      const caps = [
        [hourKey, limits.sessionsPerHour],
        [`sessions ${day}`, limits.sessionsPerDay],
        [`tokens ${day}`, limits.tokensPerDay],
        [`cost ${day}`, limits.costPerDay],
        [`cost ${month}`, limits.costPerMonth],
      ];
      for (const [key, cap] of caps)
        check(isForced(fact) || cap === 0 || (used.get(key) ?? 0) < cap, `${key} had reached ${cap}`);
      add(hourKey, 1);
      add(`sessions ${day}`, 1);
    },
  };
}

export function noRestingProvider({ time }, check) {
  const rests = new Map();
  const liftKeyRests = () => rests.forEach(({ cause }, name) => void (cause !== "quota" && rests.delete(name)));
  const restEnd = ({ cause, resetAt }) =>
    cause === "quota" && resetAt !== null ? Math.max(resetAt, time.now) + MINUTE : time.now + HOUR;
  return {
    jumped: (ms) => ms < 0 && liftKeyRests(),
    saved({ event: { type, end, name, verb }, before: { session } }) {
      if (["wake", "resume", "settings.loaded"].includes(type) || (name === "main" && verb === "run")) liftKeyRests();
      if (type !== "session.ended" || !session?.agent) return;
      const isProviderError = ["quota", "auth", "credit"].includes(end.failure?.cause);
      if (session.hibernate) rests.delete(session.provider);
      else if (isProviderError && !["stop", "abort", "dismiss"].includes(end.ending)) {
        rests.set(session.provider, { cause: end.failure.cause, untilAt: restEnd(end.failure) });
      } else if (session.loop !== "main" && end.exitCode === 0) rests.delete(session.provider);
    },
    started(fact) {
      const rest = rests.get(fact.session.provider);
      check(!rest || rest.untilAt <= time.now || isForced(fact), `${fact.session.provider} rests after ${rest?.cause}`);
    },
  };
}
