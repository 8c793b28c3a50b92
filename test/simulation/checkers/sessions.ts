import { atWork, FOLDER_CHECKS, isMainHibernate, isTask, runIn, slotsFor } from "./facts.ts";

/** The wake that was last accepted is on disk after every save, and every accepted reply reaches the outbox once. */
export function noWakeLost({ time }, check) {
  const replies = new Map();
  let promised = null;
  return {
    accepted(fact) {
      const { event } = fact;
      if (event.type === "agent.reply") replies.set(event.text, 0);
      if (!isMainHibernate(fact)) return;
      const { wakeAt, until } = event.request;
      promised = { wakeAt, isPast: wakeAt !== null && wakeAt <= time.now, until: until?.text };
    },
    saved({ state }) {
      if (!promised) return;
      const { wakeAt, condition, mode } = runIn(state, "main")?.session?.hibernate ?? state.main;
      check(promised.isPast ? wakeAt !== null : wakeAt === promised.wakeAt, "the stored wake is not the accepted one");
      check(condition?.text === promised.until, "the stored condition is not the accepted one");
      check(wakeAt === null || mode === "waiting" || mode === "due", `main has a wake, but is ${mode}`);
    },
    posted: ({ body }) => replies.has(body) && replies.set(body, replies.get(body) + 1),
    ended: () => replies.forEach((count, text) => void check(count === 1, `"${text}" was posted ${count} times`)),
  };
}

/** Judged by the processes that are alive, also those of a daemon that has died. */
export function oneInEachFolder(sim, check) {
  const open = new Set();
  const kinds = [...FOLDER_CHECKS, "land"];
  let latest = 0;
  function begins(what, loop, folder) {
    const others = atWork(sim, kinds);
    const other = others.find((other) => other.folder === folder || other.loop === loop);
    check(!other, `${what} of ${loop} runs in "${folder}", while ${other?.loop} is at work in "${other?.folder}"`);
  }
  return {
    started({ session: { number, loop }, launch: { spec, folder } }) {
      check(number > latest, `session number ${number} came again`);
      check(
        (spec.worktree || isTask(loop)) === (folder !== ""),
        `session ${number} of ${loop} was sent to "${folder}"`,
      );
      latest = number;
      open.add(number);
    },
    saved: ({ ended }) => open.delete(ended?.number),
    released: ({ session, launch }) => begins(`session ${session.number}`, session.loop, launch.folder),
    checking: ({ kind, loop, folder }) => kinds.includes(kind) && begins(kind, loop, folder),
    accepted: ({ event }) => check(open.has(event.session), `a request of session ${event.session} came after its end`),
  };
}

export function noMoreThanSlots(sim, check) {
  function begins(what, loop) {
    const rivals = atWork(sim).filter((other) => isTask(other.loop) === isTask(loop));
    check(rivals.length < slotsFor(sim.settings, loop), `${what} began with no slot free`);
  }
  return {
    released: ({ session }) => begins(`session ${session.number}`, session.loop),
    checking: ({ kind, loop }) => FOLDER_CHECKS.includes(kind) && begins(`${kind} of ${loop}`, loop),
  };
}

/** Each line is that of a session which has ended, with its own loop and cost, in whatever order they end. */
export function eachSessionOnce(sim, check) {
  const unwritten = new Map();
  let highest = 0;
  return {
    started: ({ session: { number, loop } }) => unwritten.set(number, { loop, costUsd: 0, hasEnded: false }),
    spent({ agent, usage }) {
      unwritten.get(agent.session.number).costUsd += usage.costUsd;
    },
    saved: ({ ended }) => ended && Object.assign(unwritten.get(ended.number), { hasEnded: true }),
    recorded({ session, loop, cost_usd }) {
      const known = unwritten.get(session);
      check(known?.hasEnded, `session ${session} was written twice, or before its end`);
      const isOwn = known?.loop === loop && Math.abs(known.costUsd - (cost_usd ?? 0)) < 1e-6;
      check(isOwn, `session ${session} was written with another's loop or cost`);
      if (session < highest) sim.count("records out of order");
      highest = Math.max(highest, session);
      unwritten.delete(session);
    },
    ended: () => check(unwritten.size === 0, `history lacks session ${[...unwritten.keys()].join(", ")}`),
  };
}
