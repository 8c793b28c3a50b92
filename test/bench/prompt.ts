import { mainPrompt } from "../../src/agents/prompt/build.ts";
import { Core, HOUR, staysRunning } from "../support/core.ts";

const CHECKED = [1, 100, 10_000];
const words = (what, session, length) => `${what} of session ${session}. `.repeat(length).slice(0, length);

/** The real core on a fake clock. Each session leaves a new note, reply and summary, and the memory is empty. */
export function prompt() {
  const core = new Core({ settings: 'agent = "claude"', agent: staysRunning });
  const sizes = [];
  for (let session = 1; session <= CHECKED.at(-1); session += 1) {
    if (core.session?.number !== session) throw new Error(`session ${session} did not start`);
    if (CHECKED.includes(session)) sizes.push(sizeOf(core));
    core.ask("note", { text: words("A note", session, 200) });
    core.ask("reply", { text: words("A reply", session, 500), subject: null, question: false });
    core.finish({ wakeAt: core.now + HOUR, summary: words("A summary", session, 300) });
    core.advance(HOUR);
  }
  const [fresh, young, old] = sizes;
  return [
    { figure: "The prompt of a new chamber", result: `${fresh} bytes`, target: "4 KiB", met: fresh <= 4096 },
    {
      figure: "  after 10,000 sessions",
      result: `${old} bytes, ${(old / young).toFixed(2)} × 100 (${young} bytes)`,
      target: "1.05 × the size after 100",
      met: old <= 1.05 * young,
    },
  ];
}

function sizeOf({ view }) {
  const { text } = mainPrompt({
    view,
    session: view.state.runs.find((run) => run.session).session,
    memory: { path: "/home/user/chamber/memory.md", text: "", problem: null },
    todos: [],
    guides: { "plan.md": "" },
    readExchange: ({ text }) => ({ path: null, text, attachments: [] }),
    pathOf: (name) => `/home/user/chamber/messages/inbox/${name}`,
    mail: [],
    mailCount: 0,
  });
  return Buffer.byteLength(text);
}
