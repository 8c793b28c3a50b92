import { join } from "node:path";
import { setTimeout as delay } from "node:timers/promises";
import { Chamber } from "../../app/chamber.ts";
import { ensureHidden } from "../../chamber/layout.ts";
import { listBox, readListed } from "../../chamber/mail/read.ts";
import { readOwnFile } from "../../system/files.ts";
import { replaceFile } from "../../system/safe-write.ts";
import type { Invocation } from "../invocation.ts";
import { print, printJson, printStyled } from "../output.ts";
import { renderMessage } from "../views/message.ts";

const POLL_MS = 250;

/** Includes what a channel has archived. With `--follow`, JSON comes as one object a line. */
export async function receive(invocation: Invocation): Promise<void> {
  const { paths } = invocation;
  const { zone } = new Chamber(paths);
  const [onlyNew, follows, asJson] = ["new", "follow", "json"].map((name) => invocation.flag(name));
  const cursorPath = join(paths.hidden, "received");
  const readUpTo = onlyNew ? Number(readOwnFile(cursorPath)) || 0 : 0;
  const shown = new Set<string>();

  for (; ; await delay(POLL_MS)) {
    const fresh = listBox(paths.outbox).filter(({ name, at }) => at > readUpTo && !shown.has(name));
    const messages = fresh.flatMap((listed) => readListed(paths.outbox, listed, zone) ?? []);
    for (const { name } of fresh) shown.add(name);
    if (asJson && !follows) printJson(messages);
    else if (messages.length === 0 && !follows) print(onlyNew ? "No new messages." : "No messages in the outbox.");
    else for (const message of messages) asJson ? printJson(message, 0) : printStyled(renderMessage(message));
    if (onlyNew && fresh.length > 0) {
      ensureHidden(paths);
      replaceFile(cursorPath, `${fresh.at(-1)?.at}\n`, 0o600);
    }
    if (!follows) return;
  }
}
