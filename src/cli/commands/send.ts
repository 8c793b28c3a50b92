import { isAbsolute } from "node:path";
import { sessionAround } from "../../app/call.ts";
import { Chamber } from "../../app/chamber.ts";
import { NO_INTERRUPT, sendMail } from "../../app/requests/mail.ts";
import type { Attached } from "../../chamber/mail/attach.ts";
import { attachFiles } from "../../chamber/mail/attach.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import { SECOND_MS } from "../../core/time/duration.ts";
import type { Status } from "../../protocol/status.ts";
import { isRunByCryo } from "../../system/installation.ts";
import { awaitReplies } from "../await-replies.ts";
import { textOf } from "../input.ts";
import type { Invocation } from "../invocation.ts";
import { fail, print, printJson } from "../output.ts";
import { extrasOf } from "../views/session.ts";

/** Writes the file itself, so that a message of any size is safe whatever state the daemon is in. */
export async function send(invocation: Invocation): Promise<void> {
  const { paths, call } = invocation;
  const body = await textOf(invocation.args);
  const files = invocation.list("attach") ?? [];
  if (!body.trim() && files.length === 0)
    throw new CryoError("bad_request", 'The message is empty. Give it some text, as in: cryo send "How is it going?"');
  if (invocation.flag("interrupt") && isOwnChild(invocation)) throw new CryoError("not_allowed", NO_INTERRUPT);
  const chamber = new Chamber(paths);
  const { attachments, refused } = await attach(invocation, chamber, files);
  if (!body.trim() && attachments.length === 0) throw new Error(["Nothing was sent.", ...refused].join("\n"));
  const name = sendMail(chamber, {
    body,
    from: invocation.text("from") ?? null,
    subject: invocation.text("subject") ?? null,
    automated: invocation.flag("automated") || isRunByCryo(),
    attachments,
  });
  const saved = `Message saved as messages/inbox/${name}.`;
  if (refused.length > 0) fail(["The message was sent, so don't send its text again. But:", ...refused].join("\n"));
  const obstacle = await call("ping").then(
    () => null,
    (error: CryoError) =>
      error.code === "no_daemon" ? "The daemon is not running, so it waits for `cryo start`." : error.message,
  );
  // The message is safe by now, so a wake that fails is no reason to send it again.
  const interrupted = obstacle === null ? await interrupt(invocation, name) : null;
  const woken = await wakeForMail(invocation, chamber).catch((error) => `No wake was requested: ${messageOf(error)}`);

  if (!invocation.flag("wait")) {
    const outlook = woken ?? obstacle ?? (invocation.flag("json") ? null : await holdUp(invocation));
    invocation.show({ name, running: obstacle === null, ...(files.length > 0 && { attachments, refused }) }, () =>
      [saved, interrupted, outlook].filter(Boolean).join(" "),
    );
    return;
  }
  if (obstacle) throw new CryoError("no_daemon", `${saved} ${obstacle}`);
  const replies = await awaitReplies(chamber, name);
  if (invocation.flag("json")) printJson(replies);
  else print(replies.map((reply) => [reply.body, ...extrasOf(reply)].join("\n")).join("\n\n"));
  if (replies.length > 0 && replies.every(({ from }) => from === "cryo"))
    fail("That is cryo's notice. The agent did not answer.");
}

export async function answer(invocation: Invocation): Promise<void> {
  const [question = "", ...words] = invocation.args;
  if (isOwnChild(invocation))
    throw new CryoError(
      "not_allowed",
      "Only a person may answer a question, so it is refused inside a session or a job.",
    );
  const { message } = await invocation.call("answer", {
    question,
    text: await textOf(words),
    from: invocation.text("from"),
  });
  invocation.show({ message }, () => message);
}

/** A session, a job or a check of this very chamber. */
function isOwnChild({ paths }: Invocation): boolean {
  return sessionAround(paths) !== null || (isRunByCryo() && process.env.CRYO_DIR === paths.dir);
}

async function attach(invocation: Invocation, chamber: Chamber, files: string[]): Promise<Attached> {
  if (files.length === 0) return { attachments: [], refused: [] };
  const { paths } = invocation;
  if (!isOwnChild(invocation)) return attachFiles(paths, files, null);
  // An agent has the same limits here as with `cryo-agent`.
  const fromHere = files.map((file) => (isAbsolute(file) ? file : `${process.cwd()}/${file}`));
  return attachFiles(paths, fromHere, { workDir: paths.dir, secrets: chamber.secrets });
}

async function interrupt(invocation: Invocation, mail: string): Promise<string | null> {
  if (!invocation.flag("interrupt")) return null;
  return invocation.call("interrupt", { mail }).then(
    ({ message }) => message,
    (error) => `Nothing was interrupted: ${messageOf(error)}`,
  );
}

/** Mail that is about to start a session gets no wake, which would start a second one. */
async function wakeForMail(invocation: Invocation, chamber: Chamber): Promise<string | null> {
  const { call } = invocation;
  if (!invocation.flag("wake") && !invocation.flag("wait")) return null;
  const isNeeded = !chamber.settings.watchInbox || (invocation.flag("wake") && isHeldUp((await call("status")).data));
  const automated = invocation.flag("automated") || isRunByCryo();
  return isNeeded ? (await call("wake", { automated })).message : null;
}

/** Why no session may start for the mail, if that is so. */
function holdUp({ call }: Invocation): Promise<string | null> {
  return call("status").then(
    ({ data: { phase, reason } }) => (phase === "paused" || phase === "held" ? reason : null),
    () => null,
  );
}

function isHeldUp({ phase, next_wake, now }: Status): boolean {
  return phase !== "running" && next_wake !== null && Date.parse(next_wake) - Date.parse(now) > SECOND_MS;
}

export async function wake(invocation: Invocation): Promise<void> {
  const body = await textOf(invocation.args);
  print(
    (await invocation.call("wake", { message: body, force: invocation.flag("force"), automated: isRunByCryo() }))
      .message,
  );
}
