import { isMainHibernate } from "./facts.ts";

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
    saved({ state: { session, main } }) {
      if (!promised) return;
      const { wakeAt, condition, mode } = (session?.loop === "main" && session.hibernate) || main;
      check(promised.isPast ? wakeAt !== null : wakeAt === promised.wakeAt, "the stored wake is not the accepted one");
      check(condition?.text === promised.until, "the stored condition is not the accepted one");
      check(wakeAt === null || mode === "waiting" || mode === "due", `main has a wake, but is ${mode}`);
    },
    posted: ({ body }) => replies.has(body) && replies.set(body, replies.get(body) + 1),
    ended: () => replies.forEach((count, text) => void check(count === 1, `"${text}" was posted ${count} times`)),
  };
}

export function oneSessionAtATime({ agents }, check) {
  let latest = 0;
  return {
    started({ session: { number } }) {
      check(number > latest, `session number ${number} came again`);
      latest = number;
    },
    released: ({ session }) => check(agents.size === 0, `session ${session.number} runs beside an earlier agent`),
    accepted: ({ event }) =>
      check(event.session === latest, `a request of session ${event.session} was taken in ${latest}`),
  };
}
