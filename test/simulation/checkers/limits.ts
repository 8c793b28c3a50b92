import { calendarOf, isForced, isTask } from "./facts.ts";

export function noLimitPassed(sim, check) {
  const calendar = calendarOf(sim.settings.zone);
  const used = new Map();
  const add = (key, amount) => used.set(key, (used.get(key) ?? 0) + amount);
  const open = new Map();
  let era = 0;
  return {
    // The core keeps only the latest hours, so one that a clock brings back may start empty.
    jumped: () => era++,
    spent: ({ agent, usage }) => open.set(agent.session.number, [...(open.get(agent.session.number) ?? []), usage]),
    saved({ ended }) {
      if (!ended) return;
      const { day, month } = calendar(sim.time.now);
      for (const { costUsd, tokens } of open.get(ended.number) ?? []) {
        for (const period of [day, month]) add(`cost ${period}`, costUsd);
        add(`tokens ${day}`, tokens.input + tokens.output);
      }
      open.delete(ended.number);
    },
    started(fact) {
      const { agent, loop, trigger } = fact.session;
      if (agent === null) return;
      const { limits } = sim.settings;
      const { hour, day, month } = calendar(sim.time.now);
      // The steps of a proposal, p1.1 and p1.2, are one source.
      const mail = fact.event.world.mail.personAt ? "a person's mail" : "automated mail";
      const hourKey = `sessions of ${trigger === "mail" ? mail : isTask(loop) ? loop : loop.split(".")[0]} ${hour} (${era})`;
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

/** Costs are rounded as they are added up. */
const ROUNDING_USD = 1e-4;

/**
 * What the sessions really spend, together, stays within each cost limit, but for what cryo could not have prevented.
 * A session's cost belongs to the period in which it ends, and until then to the present one.
 */
function costKept(limitsOf) {
  return (sim, check) => {
    const [own, machine] = [calendarOf(sim.settings.zone), calendarOf(undefined)];
    const limitsAt = (at) => limitsOf(sim, own(at), machine(at)).filter(({ limit }) => limit > 0);
    const booked = new Map();
    const book = (key, costUsd) => booked.set(key, (booked.get(key) ?? 0) + costUsd);
    /** The running sessions, and those that have ended since the core last found room for one. */
    let sessions = [];
    /** The periods in which it did. In any other, only a forced session can have begun. */
    let judged = [];
    const find = (number) => sessions.find(({ session }) => session.number === number);
    const sum = (items, costOf) => items.reduce((total, item) => total + costOf(item), 0);
    const costOf = ({ costUsd }) => costUsd;

    function excused({ session: { capsCost, isKnown }, isFree, keys, steps }, key) {
      if (isFree || !keys.includes(key)) return sum(steps, costOf);
      if (capsCost) return 0;
      // Its cost is known only once it is spent, and a script has a moment to hibernate after its report.
      const watched = steps.filter(({ isWatched }) => isWatched);
      return sum(steps, costOf) - sum(watched.slice(0, isKnown ? -1 : -2), costOf);
    }

    function judge() {
      const running = sessions.filter(({ hasEnded }) => !hasEnded);
      for (const { key, limit } of limitsAt(sim.time.now)) {
        if (!judged.includes(key)) continue;
        const total = (booked.get(key) ?? 0) + sum(running, ({ steps }) => sum(steps, costOf));
        const allowed = limit + sum(sessions, (session) => excused(session, key)) + ROUNDING_USD;
        check(total <= allowed, `${key} came to ${total}, with a limit of ${limit}`);
      }
    }

    return {
      started(fact) {
        const { session } = fact;
        if (session.agent === null) return;
        const keys = limitsAt(sim.time.now).map(({ key }) => key);
        const isFree = isForced(fact);
        if (!isFree) [sessions, judged] = [sessions.filter(({ hasEnded }) => !hasEnded), keys];
        sessions.push({ session, budgetUsd: fact.launch.budgetUsd ?? 0, keys, isFree, steps: [], hasEnded: false });
        // Each could spend all that it was told, even if none does this time.
        for (const { key, limit, isShared } of isFree ? [] : limitsAt(sim.time.now)) {
          const told = sum(sessions, ({ budgetUsd }) => budgetUsd) + (isShared ? (sim.neighbour.stakeUsd ?? 0) : 0);
          const most = (booked.get(key) ?? 0) + told;
          check(most <= limit + ROUNDING_USD, `${key} may come to ${most}, with a limit of ${limit}`);
        }
      },
      spent({ agent, usage: { costUsd }, isWatched }) {
        find(agent.session.number).steps.push({ costUsd, isWatched });
        judge();
      },
      neighbourSpent({ costUsd, at }) {
        for (const { key, isShared } of limitsAt(at)) if (isShared) book(key, costUsd);
        judge();
      },
      saved({ ended }) {
        const entry = find(ended?.number);
        if (!entry) return;
        entry.hasEnded = true;
        for (const { key } of limitsAt(sim.time.now)) book(key, sum(entry.steps, costOf));
      },
    };
  };
}

export const ownCostKept = costKept(({ settings: { limits } }, { day, month }) => [
  { key: `the cost of ${day}`, limit: limits.costPerDay },
  { key: `the cost of ${month}`, limit: limits.costPerMonth },
]);

export const sharedCostKept = costKept(({ sharedCostPerDay }, _, { day }) => [
  { key: `the cost of both chambers on ${day}`, limit: sharedCostPerDay, isShared: true },
]);
