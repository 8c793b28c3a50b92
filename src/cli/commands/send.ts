import { Chamber } from "../../app/chamber.ts";
import { sendMail } from "../../app/requests/mail.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import { SECOND_MS } from "../../core/time/duration.ts";
import type { Status } from "../../protocol/status.ts";
import { textOf } from "../input.ts";
import type { Invocation } from "../invocation.ts";
import { print, printJson } from "../output.ts";

/** Writes the file itself, so that a message of any size is safe whatever state the daemon is in. */
export async function send(invocation: Invocation): Promise<void> {
  const { paths, call } = invocation;
  const body = await textOf(invocation.args);
  if (!body.trim())
    throw new CryoError("bad_request", 'The message is empty. Give it some text, as in: cryo send "How is it going?"');
  const chamber = new Chamber(paths);
  const name = sendMail(chamber, {
    body,
    from: invocation.text("from") ?? null,
    subject: invocation.text("subject") ?? null,
  });
  const saved = `Message saved as messages/inbox/${name}.`;
  const obstacle = await call("ping").then(
    () => null,
    (error: CryoError) =>
      error.code === "no_daemon" ? "The daemon is not running, so it waits for `cryo start`." : error.message,
  );
  // The message is safe by now, so a wake that fails is no reason to send it again.
  const woken = await wakeForMail(invocation, chamber).catch((error) => `No wake was requested: ${messageOf(error)}`);

  if (!invocation.flag("wait")) {
    invocation.show({ name, running: obstacle === null }, () => [saved, woken ?? obstacle].filter(Boolean).join(" "));
    return;
  }
  if (obstacle) throw new CryoError("no_daemon", `${saved} ${obstacle}`);
  const { awaitReplies } = await import("../await-replies.ts");
  const replies = await awaitReplies(chamber, name);
  if (invocation.flag("json")) printJson(replies);
  else print(replies.map((reply) => reply.body).join("\n\n"));
}

/** Mail that is about to start a session gets no wake, which would start a second one. */
async function wakeForMail(invocation: Invocation, chamber: Chamber): Promise<string | null> {
  const { call } = invocation;
  if (!invocation.flag("wake") && !invocation.flag("wait")) return null;
  const isNeeded = !chamber.settings.watchInbox || (invocation.flag("wake") && isHeldUp((await call("status")).data));
  return isNeeded ? (await call("wake")).message : null;
}

function isHeldUp({ phase, next_wake, now }: Status): boolean {
  return phase !== "running" && next_wake !== null && Date.parse(next_wake) - Date.parse(now) > SECOND_MS;
}

export async function wake(invocation: Invocation): Promise<void> {
  const body = await textOf(invocation.args);
  print((await invocation.call("wake", { message: body, force: invocation.flag("force") })).message);
}
