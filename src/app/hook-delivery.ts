import { join } from "node:path";
import * as v from "valibot";
import { isPlainText } from "../chamber/decode.ts";
import { describeRefusals, HOOK_BODIES, type Hook, noteRefusal, noteSeen, seenIds } from "../chamber/hooks.ts";
import { storeAttachment } from "../chamber/mail/attach.ts";
import { findKeyed } from "../chamber/mail/keyed.ts";
import { newPostmark, postLetter } from "../chamber/mail/write.ts";
import type { Paths } from "../chamber/paths.ts";
import { CryoError } from "../core/errors.ts";
import { hashOf } from "../system/hash.ts";
import { randomId } from "../system/random-id.ts";
import { removeFile } from "../system/safe-write.ts";
import { caller } from "./call.ts";
import { Chamber } from "./chamber.ts";

export interface HookDelivery {
  body: Buffer;
  contentType: string | undefined;
  /** What the sender says has happened, such as GitHub's "push". */
  event: string | undefined;
  /** The sender's own id for it, the same in each repeat. */
  key: string | undefined;
}

/**
 * Resolves once the delivery is on disk, with whether it was there before. Call it for one delivery at a time.
 * The id is stored with the mail or the queued run, in one write, and only then joins the hook's longer memory.
 */
export async function deliver(paths: Paths, hook: Hook, sent: HookDelivery): Promise<{ repeat: boolean }> {
  const delivery = unwrapped(sent);
  const { key } = delivery;
  const id = key ? hashOf(`${hook.token}\n${key}`).slice(0, 16) : randomId(16);
  if (key && seenIds(paths, hook.name).includes(id)) return { repeat: true };
  // GitHub's first delivery quotes the address that it was given, which may hold the token.
  const body = Buffer.from(delivery.body.toString("latin1").replaceAll(hook.token, "[token]"), "latin1");
  const repeat = await (hook.loop === null ? postMail : queueRun)(paths, hook, { ...delivery, body }, id);
  if (key) noteSeen(paths, hook.name, id);
  return { repeat };
}

/** Many senders never try again, so the user hears of the first refusal, and status counts the rest. */
export function tellRefusal(paths: Paths, { name }: Hook, why: string): void {
  const now = Date.now();
  const refusals = noteRefusal(paths, name, why, now);
  if (refusals.count > 1) return;
  const { zone } = new Chamber(paths);
  const body = `${describeRefusals(name, refusals, zone)} \`cryo status\` counts any further refusals.`;
  const letter = { from: "cryo", subject: `Hook ${name} refused a delivery`, body, fields: {} };
  postLetter(paths, paths.outbox, letter, newPostmark(now), zone);
}

/** Unless it is told otherwise, GitHub sends its JSON as the only field of a form. */
function unwrapped(delivery: HookDelivery): HookDelivery {
  if (!/^application\/x-www-form-urlencoded\b/i.test(delivery.contentType ?? "")) return delivery;
  const form = new URLSearchParams(delivery.body.toString());
  const payload = form.size === 1 ? form.get("payload") : null;
  if (payload === null || !v.is(v.pipe(v.string(), v.parseJson()), payload)) return delivery;
  return { ...delivery, body: Buffer.from(payload), contentType: "application/json" };
}

async function postMail(paths: Paths, hook: Hook, delivery: HookDelivery, id: string): Promise<boolean> {
  const { body, contentType, event, key } = delivery;
  if (key && findKeyed(paths, id)) return true;
  const file = isPlainText(body) ? null : await storeBody(paths, hook, delivery);
  const letter = {
    from: `hook:${hook.name}`,
    subject: `Hook ${hook.name}${event ? `: ${event}` : ""}`,
    body: file ? "(The body is not UTF-8 text, so it is attached.)" : body.toString() || "(The body is empty.)",
    fields: {
      ...(hook.trusted && { trusted: "true" }),
      ...(contentType && { content_type: contentType }),
      ...(file && { attachments: JSON.stringify([file]) }),
    },
  };
  postLetter(paths, paths.inbox, letter, { ...newPostmark(Date.now()), id }, new Chamber(paths).zone);
  return false;
}

async function queueRun(paths: Paths, hook: Hook, delivery: HookDelivery, id: string): Promise<boolean> {
  const file = await storeBody(paths, hook, delivery, HOOK_BODIES);
  try {
    const { repeat } = (await caller(paths)("hook.run", { name: hook.name, delivery: id, file })).data;
    if (repeat) removeFile(join(paths.dir, file));
    return repeat;
  } catch (error) {
    // A daemon that gave no answer may have queued the run all the same.
    const isRefused = error instanceof CryoError && error.code !== "timeout" && error.code !== "disconnected";
    if (isRefused) removeFile(join(paths.dir, file));
    throw error;
  }
}

function storeBody(
  paths: Paths,
  { name }: Hook,
  { body, contentType, event }: HookDelivery,
  below?: string,
): Promise<string> {
  const ending = /[/+](json|xml|png|jpeg|gif|webp|pdf|zip)\b/i.exec(contentType ?? "")?.[1]?.toLowerCase();
  const stem = ["hook", name, event?.replace(/\W+/g, "_")].filter(Boolean).join("-");
  return storeAttachment(paths, `${stem}.${ending ?? (isPlainText(body) ? "txt" : "bin")}`, [body], below);
}
