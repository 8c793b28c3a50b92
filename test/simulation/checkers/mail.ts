import { isMainHibernate } from "./facts.ts";

export function noMessageLost({ disk }, check) {
  const mayGo = new Set();
  const allow = (given) => given.forEach(({ name }) => void mayGo.add(name));
  return {
    accepted: (fact) => isMainHibernate(fact) && allow(fact.agent.given),
    saved: ({ event, before }) => event.end?.ending === "dismiss" && allow(before.session?.given ?? []),
    archived: (name) => check(mayGo.has(name), `${name} was archived, but no session that had it hibernated`),
    ended: () => check(disk.inbox.size === 0, `${disk.inbox.size} messages were never dealt with`),
  };
}

export function nothingUnanswered(sim, check) {
  const writers = new Map();
  const answered = new Set();
  const handlers = new Map();
  const reminded = new Map();
  const senderOf = ({ subject, body, fields }) =>
    writers.get(fields.proposal ?? body) ?? Number(/^(?:Summary of session|Session) (\d+)/.exec(subject)?.[1]);
  return {
    accepted(fact) {
      const { event, agent } = fact;
      const { number, reminders } = agent.session;
      if (event.type === "agent.reply" || event.type === "agent.propose") writers.set(event.id ?? event.text, number);
      if (isMainHibernate(fact)) for (const { id } of reminders) reminded.set(id, number);
    },
    saved({ event, before: { session } }) {
      if (event.type === "session.ended")
        for (const { name } of session?.given ?? []) handlers.set(name, session.number);
    },
    posted: (letter) => answered.add(senderOf(letter)),
    archived: (name) => check(answered.has(handlers.get(name)), `${name} was archived before any answer was written`),
    ended() {
      for (const [id, number] of reminded) check(answered.has(number), `todo ${id} got no answer`);
      for (const { id, dueAt } of sim.disk.todos)
        check(dueAt > sim.calmSinceAt || reminded.has(id), `todo ${id} woke nobody`);
    },
  };
}
