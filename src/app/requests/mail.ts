import { attachmentFile } from "../../chamber/mail/attachments.ts";
import { subjectOf } from "../../chamber/mail/format.ts";
import { findKeyed, idOfKey } from "../../chamber/mail/keyed.ts";
import { newPostmark, postLetter } from "../../chamber/mail/write.ts";
import { attachmentName, MAX_ATTACHMENTS, TOO_MANY } from "../../core/attachments.ts";
import { CryoError } from "../../core/errors.ts";
import { mainClaims } from "../../core/main/claims.ts";
import { overSinceSeen, requireSeen } from "../../core/sessions/running.ts";
import { currentSession } from "../../core/state/state.ts";
import { clip, oneLine } from "../../core/text.ts";
import { MAIN } from "../../core/vocabulary.ts";
import type { Accepted } from "../../protocol/requests.ts";
import { statOf } from "../../system/files.ts";
import type { Chamber } from "../chamber.ts";
import type { Host } from "../host.ts";
import { type Handlers, OTHER_MAIL, PERSONS_MAIL, promising } from "./handler.ts";

export const NO_INTERRUPT = "Only a person may interrupt a session, so nothing was sent. Send it without --interrupt.";

export const HANDLERS: Handlers<"mail"> = {
  send: (host, params, session) => {
    const [body, attachments] = [params.body ?? "", params.attachments ?? []];
    if (!body.trim() && attachments.length === 0)
      throw new CryoError("bad_request", 'send: "body" must be text, not empty.');
    if (params.interrupt && session !== null) throw new CryoError("not_allowed", NO_INTERRUPT);
    requireStored(host.chamber, attachments);
    const id = idOfKey(params.key, [body, ...attachments].join("\0"));
    const earlier = findKeyed(host.chamber.paths, id);
    // The message is wanted even when the session that it was to end is over.
    const interrupt = (mail: string): string =>
      params.interrupt ? (overSinceSeen(host.chamber.state, params.seen) ?? interruptFor(host, mail)) : "";
    if (earlier)
      return {
        message: `That message was saved already, as ${earlier}. ${interrupt(earlier)}`.trim(),
        data: { name: earlier },
      };
    const automated = params.automated || session !== null;
    const name = sendMail(host.chamber, { ...params, body, attachments, automated }, id);
    // With no daemon this request doesn't own the chamber, and so can't store a wake.
    if (params.wake && host.isDaemon) host.dispatch({ type: "wake", force: false, byAgent: automated });
    const work = { ...(automated ? OTHER_MAIL : PERSONS_MAIL), endsSession: params.interrupt === true };
    const saved = `Message saved as messages/inbox/${name}.`;
    const answer = promising(host, `${saved} ${interrupt(name)}`.trim(), work);
    return { ...answer, on_page: (answer.on_page ?? answer.message).replace(saved, "Message saved."), data: { name } };
  },

  interrupt: (host, { mail, seen }) => {
    requireSeen(host.chamber.state, seen);
    const answer = interruptFor(host, mail);
    return answer
      ? promising(host, answer, { ...PERSONS_MAIL, endsSession: true })
      : { message: "There was no session to interrupt." };
  },

  answer: (host, params) => {
    const id = clip(oneLine(params.question), 40).replace(/^[#q]?(?=\d+$)/i, "q");
    const from = params.from?.trim() || "human";
    const task = host.chamber.state.memory.questions.find((question) => question.id === id)?.task;
    return promising(
      host,
      host.dispatch({ type: "answer", id, text: params.text, from }),
      task ? { loop: task } : PERSONS_MAIL,
    );
  },

  wake: (host, { message, force, automated }, session) => {
    if (force && session !== null)
      throw new CryoError("not_allowed", "Only a person may force a session past the limits.");
    if (message?.trim())
      sendMail(host.chamber, {
        body: message,
        from: "operator",
        subject: "Wake",
        automated: automated || session !== null,
      });
    else if (!force && isMainOutOfWork(host)) return promising(host, host.dispatch({ type: "tasks.wake" }));
    return wakeMain(host, force ?? false, automated || session !== null);
  },

  plan: (host, { goal, key, automated }, session) => {
    const id = idOfKey(key, goal);
    if (findKeyed(host.chamber.paths, id)) return { message: "The agent has been asked for that plan already." };
    const body =
      "Write a plan for the goal below, and submit it with `cryo-agent propose -`. Don't start on it before it is approved.\n" +
      'Begin with a "# " title. Make each "## " heading one step, and give a step a line "validate: COMMAND" where a command can show that it is done.\n\n' +
      `Goal:\n\n${goal}`;
    sendMail(
      host.chamber,
      { body, from: null, subject: `Plan: ${subjectOf(goal)}`, automated: automated || session !== null },
      id,
    );
    const woken = wakeMain(host, false, automated || session !== null);
    return {
      ...woken,
      message: `Asked the agent for a proposal; \`cryo proposals\` will list it. ${woken.message}`,
      on_page: `Asked the agent for a proposal, which will show here. ${woken.on_page ?? woken.message}`,
    };
  },
};

interface Mail {
  body: string;
  from: string | null;
  subject: string | null;
  automated: boolean;
  /** Paths in the chamber, of files that are already in place. */
  attachments?: string[];
}

export function sendMail(
  chamber: Chamber,
  { from, automated, attachments = [], ...mail }: Mail,
  id: string | null = null,
): string {
  const { paths, inbox, zone } = chamber;
  // A person's words reach the agent as they were written.
  const mask = (text: string): string => (automated ? chamber.secrets.maskKeys(text) : text);
  const [body, subject] = [mask(mail.body), mask(mail.subject ?? "")];
  const letter = {
    from: from?.trim() || "human",
    subject: subject.trim() || subjectOf(body) || subjectOf(attachments.map(attachmentName).join(", ")),
    body,
    fields: {
      ...(automated && { automated: "true" }),
      ...(attachments.length > 0 && { attachments: JSON.stringify(attachments) }),
    },
  };
  const postmark = newPostmark(Date.now());
  const name = postLetter(paths, paths.inbox, letter, { ...postmark, id: id ?? postmark.id }, zone);
  inbox.refresh(name, Date.now());
  return name;
}

function requireStored({ paths }: Chamber, attachments: string[]): void {
  if (attachments.length > MAX_ATTACHMENTS) throw new CryoError("bad_request", `Nothing was sent: ${TOO_MANY}.`);
  const missing = attachments.find((path) => !attachmentFile(paths, path));
  if (missing === undefined) return;
  throw new CryoError(
    "not_found",
    `Nothing was sent: ${clip(oneLine(missing), 300)} is no file in messages/attachments/. Put it there first.`,
  );
}

/** "" if it ended nothing. Mail that has left the inbox has been answered, and a later session is none of its business. */
function interruptFor(host: Host, mail: string): string {
  const { paths, inbox } = host.chamber;
  if (!host.isDaemon || /[/\0]/.test(mail) || !statOf(`${paths.inbox}/${mail}`)?.isFile()) return "";
  inbox.refresh(mail, Date.now());
  return host.dispatch({ type: "interrupt", mail });
}

/** In a chamber that has only tasks, main is there to read mail. */
function isMainOutOfWork({ chamber }: Host): boolean {
  const view = chamber.view();
  if (!view.settings.tasks || view.settings.hasPlan || view.state.main.mode === "waiting") return false;
  chamber.inbox.scan(view.now);
  const world = chamber.world(view.now);
  return world.mail.count === 0 && world.mail.settlesAt === null && mainClaims(view, world).length === 0;
}

/** Says so if something keeps the session from starting. */
function wakeMain(host: Host, force: boolean, byAgent: boolean): Accepted {
  host.dispatch({ type: "wake", force, byAgent });
  const answer = promising(host, "Wake requested.", { loop: MAIN });
  const session = currentSession(host.chamber.state);
  return session && !answer.held_by
    ? { message: `${answer.message} It follows session ${session.number}, which is running.` }
    : answer;
}
