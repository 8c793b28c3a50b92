import { CryoError, messageOf } from "../../core/errors.ts";
import { runningSession } from "../../core/sessions/running.ts";
import { findSession } from "../../core/state/state.ts";
import { MAIN } from "../../core/vocabulary.ts";
import { checkParams, type Rules } from "../../protocol/params.ts";
import type { CheckedParams, Command, Reply } from "../../protocol/requests.ts";
import { type Call, type Group, rowOf } from "../../protocol/requests.ts";
import { unwrap } from "../../protocol/socket.ts";
import type { Host } from "../host.ts";
import type { Handler, Handlers } from "./handler.ts";

/** Each loads on first use. With all of them, a command takes 50 ms longer and a daemon holds 6 MB more. */
const GROUPS: { [Name in Group]: () => Promise<{ HANDLERS: Handlers<Name> }> } = {
  status: () => import("./status.ts"),
  control: () => import("./control.ts"),
  settings: () => import("./settings.ts"),
  mail: () => import("./mail.ts"),
  records: () => import("./records.ts"),
  changes: () => import("./changes.ts"),
  loops: () => import("./loops.ts"),
  proposals: () => import("./proposals.ts"),
  tools: () => import("./tools.ts"),
  tasks: () => import("./tasks.ts"),
  channels: () => import("./channels.ts"),
  hooks: () => import("./hooks.ts"),
  memory: () => import("./memory.ts"),
  session: () => import("./session.ts"),
  todos: () => import("./todos.ts"),
};

/** How a request came in. A request file is open to a running session's agent alone. */
export interface Way {
  by: "socket" | "file";
  /** Set on a session's own endpoint. Elsewhere a request may name a session, which only takes rights away. */
  session: number | null;
}

/** Any bytes give a reply. */
export async function handleLine(host: Host, line: string, way: Way): Promise<Reply> {
  let request: unknown;
  try {
    request = JSON.parse(line);
  } catch {
    request = undefined;
  }
  return handleRequest(host, request, way);
}

export async function handleRequest(
  host: Host,
  request: unknown,
  way: Way = { by: "socket", session: null },
): Promise<Reply> {
  const fields: Record<string, unknown> = typeof request === "object" && request !== null ? { ...request } : {};
  const id = typeof fields.id === "string" || typeof fields.id === "number" ? fields.id : undefined;
  let agentsSession: number | null = null;
  try {
    if (typeof fields.cmd !== "string") {
      throw new CryoError(
        "bad_request",
        'A request is one JSON object on one line, with a "cmd", such as {"cmd": "status"}.',
      );
    }
    const row = rowOf(fields.cmd);
    const handler = await findHandler(fields.cmd);
    const session = way.session ?? sessionIn(fields.session);
    authorize(host, fields.cmd, row, session, way.by);
    if (row.from === "agent" || (row.isAgentsToo && session !== null)) {
      await host.heard(session);
      agentsSession = session;
    }
    const params = checkParams(fields.cmd, row, fields) as CheckedParams<Command>;
    const { message, data, held_by, on_page } = await handler(host, params, session, callAsPerson(host));
    return { ok: true, message, id, data, held_by, on_page, ...mailWaiting(host, agentsSession) };
  } catch (error) {
    const code = error instanceof CryoError ? error.code : "failed";
    return { ok: false, message: messageOf(error), id, code, ...mailWaiting(host, agentsSession) };
  }
}

/** Mail that main's running session has not been given. An agent that can't be reached in mid-session learns of it so. */
function mailWaiting({ chamber, isDaemon }: Host, number: number | null): Pick<Reply, "mail_waiting"> {
  const session = isDaemon ? findSession(chamber.state, number) : null;
  if (session?.loop !== MAIN || session.untrusted) return {};
  const count = chamber.inbox.countBeside(session.given, Date.now());
  return count > 0 ? { mail_waiting: count } : {};
}

export async function findHandler(cmd: string): Promise<Handler<Command>> {
  const { HANDLERS } = await GROUPS[rowOf(cmd).group]();
  return (HANDLERS as Record<string, unknown>)[cmd] as Handler<Command>;
}

/** The request table, for what a person asks in a chat. */
export function callAsPerson(host: Host): Call {
  return (async (cmd: string, params?: object) => unwrap(await handleRequest(host, { ...params, cmd }))) as Call;
}

function sessionIn(value: unknown): number | null {
  if (value === undefined || value === null) return null;
  if (/^\d{1,15}$/.test(typeof value === "number" || typeof value === "string" ? String(value) : ""))
    return Number(value);
  throw new CryoError("bad_request", '"session" must be a session number.');
}

function authorize(
  host: Host,
  cmd: string,
  { from, isAgentsToo, untrusted }: Rules,
  session: number | null,
  route: "socket" | "file",
): void {
  if (from === "person" && session !== null) {
    throw new CryoError(
      "not_allowed",
      `${cmd} is a person's decision, so it is refused inside a session. Ask with \`cryo-agent send --question\`.`,
    );
  }
  if (!untrusted && session !== null && findSession(host.chamber.state, session)?.untrusted) {
    throw new CryoError(
      "not_allowed",
      `This session works on a stranger's mail and is untrusted, so ${cmd} is refused. Tell the user with \`cryo-agent reply\`.`,
    );
  }
  if (from !== "agent" && !isAgentsToo && session !== null && findSession(host.chamber.state, session)?.isSandboxed)
    throw new CryoError(
      "not_allowed",
      `${cmd} is refused in the sandbox. \`cryo-agent --help\` lists what works there.`,
    );
  if (route === "socket") return;
  if ((from !== "agent" && !isAgentsToo) || session === null) {
    throw new CryoError(
      "not_allowed",
      'A request file may hold only one of cryo-agent\'s requests, with its "session".',
    );
  }
  runningSession(host.chamber.view(), { session });
}
