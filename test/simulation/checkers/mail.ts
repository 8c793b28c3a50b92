import { isMainHibernate } from "./facts.ts";

/** A file that changes is another message. */
const keyOf = ({ name, stamp }) => `${name}/${stamp}`;

export function noMessageLost({ disk }, check) {
  const mayGo = new Set();
  let hibernated = null;
  const allow = (given) => given.forEach((file) => void mayGo.add(keyOf(file)));
  return {
    accepted(fact) {
      const { agent, event } = fact;
      if (isMainHibernate(fact)) hibernated = agent;
      // Mail that comes after the hibernate may go once it is answered.
      if (agent === hibernated && ["agent.hibernate", "agent.reply", "agent.propose"].includes(event.type))
        allow(agent.given);
    },
    saved({ event: { end }, ended }) {
      if (!ended) return;
      const hasClosingWords = ended.number === hibernated?.session.number && end.exitCode === 0 && end.finalText;
      if (end.ending === "dismiss" || hasClosingWords) allow(ended.given);
    },
    archived: (file) =>
      check(mayGo.has(keyOf(file)), `${file.name} was archived, but no session that had it hibernated`),
    ended: () => check(disk.inbox.files.size === 0, `${disk.inbox.files.size} messages were never dealt with`),
  };
}

/** A reply answers only the mail that its session had by then. A summary answers all of it. */
export function nothingUnanswered(sim, check) {
  const replies = new Map();
  const answered = new Set();
  const answerers = new Set();
  const mailOf = new Map();
  const handlers = new Map();
  const reminded = new Map();
  const forerunners = new Map();
  const said = new Set();
  /** A session that is asked only to hibernate closes its forerunner's work. */
  const workersOf = ({ number }) => [number, forerunners.get(number)];
  return {
    started: ({ session: { number, resumes }, before }) =>
      resumes?.why === "no_hibernate" && forerunners.set(number, before.main.conversation.session),
    accepted(fact) {
      const { event, agent } = fact;
      const { number, reminders } = agent.session;
      if (event.type === "agent.reply" || event.type === "agent.propose")
        replies.set(event.id ?? event.text, { number, given: [...agent.given] });
      if (isMainHibernate(fact)) for (const { id } of reminders) reminded.set(id, workersOf(agent.session));
    },
    saved({ ended: session }) {
      if (!session) return;
      mailOf.set(session.number, session.given);
      for (const file of session.given) handlers.set(keyOf(file), workersOf(session));
    },
    posted({ subject, body, fields }) {
      for (const text of subject === "Reminder" ? body.split("\n\n") : []) {
        check(!said.has(text), `${text} was posted twice`);
        said.add(text);
      }
      const summed = Number(
        (/^Final of session (\d+)/.exec(body) ?? /^(?:Summary of session|Session) (\d+)/.exec(subject))?.[1],
      );
      const { number, given } = replies.get(fields.proposal ?? body) ?? { number: summed, given: mailOf.get(summed) };
      answerers.add(number);
      for (const file of given ?? []) answered.add(`${keyOf(file)} in ${number}`);
    },
    archived(file) {
      const handler = handlers.get(keyOf(file));
      check(
        handler?.some((number) => answered.has(`${keyOf(file)} in ${number}`)),
        `${file.name} was archived before any answer was written`,
      );
    },
    ended() {
      for (const [id, numbers] of reminded)
        check(
          numbers.some((number) => answerers.has(number)),
          `todo ${id} got no answer`,
        );
      for (const { id, dueAt, say, text } of sim.disk.todos)
        check(dueAt > sim.calmSinceAt || (say ? said.has(text) : reminded.has(id)), `todo ${id} woke nobody`);
    },
  };
}
