import { statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { type Attached, discardAttached, storeAttachment } from "../chamber/mail/attach.ts";
import { attachmentFile, attachmentsOf } from "../chamber/mail/attachments.ts";
import type { Paths } from "../chamber/paths.ts";
import type { Connection, IncomingFile, OutgoingFile, Post } from "../channels/connection.ts";
import { ChannelFailure, describeFailure, detailsOf } from "../channels/failure.ts";
import { attachmentName, MAX_ATTACHMENTS, TOO_MANY } from "../core/attachments.ts";
import { CryoError } from "../core/errors.ts";
import { clip, oneLine } from "../core/text.ts";

/** Gives a post the files that the connection can carry, and names the others in its text. */
export function withFiles(paths: Paths, post: Post, { takesFiles }: Connection): Post {
  const files: OutgoingFile[] = [];
  const named: string[] = [];
  for (const path of attachmentsOf(post)) {
    const file = attachmentFile(paths, path);
    const size = file ? statSync(file).size : 0;
    // Services refuse an empty file.
    if (size > 0 && size <= (takesFiles?.maxBytes ?? 0))
      files.push({ name: attachmentName(path), path, size, read: () => readAttachment(paths, path) });
    else named.push(`Attached, in the chamber: \`${path}\``);
  }
  return { ...post, ...(files.length > 0 && { files }), body: [post.body, ...named].join("\n\n") };
}

/** Looked up again, since a link may have taken its place while the parts before it went out. */
async function readAttachment(paths: Paths, path: string): Promise<Buffer> {
  const file = attachmentFile(paths, path);
  if (!file) throw new ChannelFailure(`${path} has gone.`, { mayBeTheMessage: true });
  return readFile(file);
}

/** Stores a post's files. A failure that may pass is thrown, unless this `isLastTry`. */
export async function fetchFiles(
  paths: Paths,
  files: IncomingFile[],
  { isLastTry, secrets, signal }: { isLastTry: boolean; secrets: string[]; signal: AbortSignal },
): Promise<Attached> {
  const fetched: Attached = { attachments: [], refused: [] };
  for (const file of files) {
    try {
      if (fetched.attachments.length === MAX_ATTACHMENTS) throw new CryoError("bad_request", TOO_MANY);
      const bytes = await file.fetch(signal);
      fetched.attachments.push(await storeAttachment(paths, file.name, bytes));
    } catch (error) {
      const isFinal = detailsOf(error).mayBeTheMessage || (error instanceof CryoError && error.code === "bad_request");
      if (signal.aborted || !(isFinal || isLastTry)) {
        await discardAttached(paths, fetched.attachments);
        throw error;
      }
      fetched.refused.push(
        `The file ${clip(oneLine(file.name), 200)} was not received: ${describeFailure(error, secrets)}`,
      );
    }
  }
  return fetched;
}
