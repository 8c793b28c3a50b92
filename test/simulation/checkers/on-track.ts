import { loopPrompt, mainPrompt } from "../../../src/agents/prompt/build.ts";
import { taskPrompt } from "../../../src/agents/prompt/task.ts";

/** The real prompt of every agent session, fresh or resumed, has each line of the memory. */
export function memoryInEveryPrompt(sim, check) {
  return {
    started({ session, state, launch: { spec } }) {
      const { orders, code } = sim;
      if (session.agent === null || orders.length === 0) return;
      if (session.resumes) sim.count(`resumed ${session.resumes.why}`);
      const view = sim.view(state);
      const input = {
        view,
        session,
        memory: { path: "memory.md", problem: null, text: `${orders.join("\n")}\n` },
        todos: [],
        mail: [],
        mailCount: 0,
        readExchange: () => ({ path: null, text: "", attachments: [] }),
        pathOf: (name) => `inbox/${name}`,
        guides: {},
      };
      const task = state.backlog.tasks.find(({ loop }) => loop === session.loop);
      const change = session.isReview ? { diff: "", tests: [] } : null;
      const { text } = task
        ? taskPrompt({ ...input, spec, task, text: "Work.", path: "task", plan: null, sandbox: null, change })
        : spec.action.kind !== "plan"
          ? loopPrompt({ ...input, spec, task: "Work.", taskPath: "task", branch: null })
          : (code.mainPrompt ?? mainPrompt)(input);
      for (const order of orders)
        check(text.includes(`${order}\n`), `session ${session.number} was not told "${order}"`);
    },
  };
}

/** A row of sessions that end well and surely got nowhere is reported, once, and a session that changed a file never is. */
export function goingNowhereIsReported(sim, check) {
  const books = new Map();
  const busy = new Set();
  return {
    accepted: ({ event, agent }) =>
      !["agent.hibernate", "agent.usage"].includes(event.type) && busy.add(agent.session.number),
    saved({ event: { type, end }, before, state, ended: session }) {
      if (["resume", "loop.control"].includes(type))
        for (const book of books.values()) Object.assign(book, { row: 0, mayTell: true });
      if (!session?.agent || session.loop.includes(".")) return;
      const book = books.get(session.loop) ?? { row: 0, isTold: false, mayTell: true };
      books.set(session.loop, book);
      const { hibernate, given, number } = session;
      const hasChanged = end.checkpoint?.paths.includes("a.txt");
      const mayHaveProgressed = hasChanged || !end.checkpoint || busy.has(number) || given.length > 0;
      if (mayHaveProgressed)
        Object.assign(book, { row: 0, mayTell: true, isTold: book.isTold && !(hasChanged && !hibernate?.quiet) });
      else if (hibernate && !hibernate.quiet && hibernate.mode !== "complete" && state.jobs.length === 0) book.row += 1;

      if (
        state.pending.slice(before.pending.length).some(({ write }) => write.letter?.fields.fallback_action === "stuck")
      ) {
        check(
          !hasChanged && !hibernate?.quiet,
          `session ${number} was called stuck, though it changed a file or was quiet`,
        );
        check(book.mayTell, `${session.loop} was called stuck twice`);
        Object.assign(book, { isTold: true, mayTell: false });
        sim.count("stuck");
      }
      check(
        book.isTold || book.row < sim.settings.stuckAfter,
        `${session.loop} got nowhere ${book.row} times, and nobody was told`,
      );
    },
  };
}
