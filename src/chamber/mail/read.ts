import { fstatSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { clip, oneLine } from "../../core/text.ts";
import { formatTime } from "../../core/time/format.ts";
import { readIsoTime } from "../../core/time/parse.ts";
import type { Zone } from "../../core/time/zone.ts";
import type { Message } from "../../core/vocabulary.ts";
import { openRegular, withFile } from "../../system/files.ts";
import { decodeText } from "../decode.ts";
import { archiveOf } from "../paths.ts";
import { attachmentsOf } from "./attachments.ts";
import type { Listed } from "./boxes.ts";
import { listIn, parseMessage, subjectOf } from "./format.ts";
import { isText, stampOf } from "./names.ts";

const OUTBOX = /\/outbox(\/archive)?$/;
const MAX_READ_BYTES = 10 * 1024 * 1024;

export interface ReadMessage extends Message {
  /** Of the file as it was read. */
  stamp: string;
}

export function readMessage(folder: string, name: string, zone: Zone): ReadMessage {
  return withFile(openRegular(join(folder, name)), (fd) => {
    const stats = fstatSync(fd);
    const text = textOf(fd, name, stats.size);
    // A NUL means that it isn't text after all, and no command line could carry it.
    const parsed = text === null || text.includes("\0") ? null : parseMessage(text);
    const { from, subject, timestamp, ...fields } = parsed?.fields ?? {};
    const [attachments, choices] = [attachmentsOf({ fields }), listIn(fields.choices ?? "")];
    return {
      name,
      from: clip(oneLine(from || (OUTBOX.test(folder) ? "agent" : "human")), 200),
      subject: clip(oneLine(subject || subjectOf(parsed?.body ?? "") || name), 500),
      timestamp: formatTime(readIsoTime(timestamp ?? "", zone) ?? Math.floor(stats.mtimeMs), zone),
      body: parsed?.body ?? null,
      fields,
      ...(attachments.length > 0 && { attachments }),
      ...(choices.length > 0 && { choices }),
      stamp: stampOf(fstatSync(fd)),
    };
  });
}

/** Null for what is not a readable file, or is gone. Follows a file into the archive. */
export function readListed(
  box: string,
  { name, archived }: Pick<Listed, "name" | "archived">,
  zone: Zone,
): Message | null {
  try {
    const { stamp: _stamp, ...message } = readMessage(archived ? archiveOf(box) : box, name, zone);
    return message;
  } catch {
    return archived ? null : readListed(box, { name, archived: true }, zone);
  }
}

/** A message's file as text, front matter and all. Null if it isn't text or can't be read. */
export function readText(folder: string, name: string): string | null {
  try {
    return withFile(openRegular(join(folder, name)), (fd) => textOf(fd, name, fstatSync(fd).size));
  } catch {
    return null;
  }
}

function textOf(fd: number, name: string, size: number): string | null {
  return isText(name) && size <= MAX_READ_BYTES ? decodeText(readFileSync(fd)) : null;
}
