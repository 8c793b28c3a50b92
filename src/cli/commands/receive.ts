import { join } from "node:path";
import { Chamber } from "../../app/chamber.ts";
import { ensureHidden } from "../../chamber/layout.ts";
import { listBox, readListed } from "../../chamber/mail/read.ts";
import type { Paths } from "../../chamber/paths.ts";
import type { Message } from "../../core/vocabulary.ts";
import { readOwnFile } from "../../system/files.ts";
import { appendLines } from "../../system/lines.ts";
import type { Invocation } from "../invocation.ts";
import { print, printJson, printStyled } from "../output.ts";
import { renderMessage } from "../views/message.ts";

/** Includes what a channel has archived. With `--follow`, JSON comes as one object a line. */
export async function receive(invocation: Invocation): Promise<void> {
  const { paths } = invocation;
  const { zone } = new Chamber(paths);
  const [onlyNew, follows, asJson] = ["new", "follow", "json"].map((name) => invocation.flag(name));
  const seen = new Set(onlyNew ? readOwnFile(receivedPath(paths))?.split("\n") : []);

  const show = (messages: Message[]): void => {
    if (asJson && !follows) printJson(messages);
    else if (messages.length === 0 && !follows) print(onlyNew ? "No new messages." : "No messages in the outbox.");
    else for (const message of messages) asJson ? printJson(message, 0) : printStyled(renderMessage(message));
  };
  const showUnseen = (): void => {
    const unseen = listBox(paths.outbox).filter(({ name }) => !seen.has(JSON.stringify(name)));
    show(unseen.flatMap((listed) => readListed(paths.outbox, listed, zone) ?? []));
    const names = unseen.map(({ name }) => JSON.stringify(name));
    for (const name of names) seen.add(name);
    if (!onlyNew || names.length === 0) return;
    ensureHidden(paths);
    appendLines(receivedPath(paths), names, { mode: 0o600 });
  };

  showUnseen();
  if (!follows) return;
  const { followUntil } = await import("../follow.ts");
  await followUntil(paths, ({ event }) => {
    if (event === "message.sent" || event === "status") showUnseen();
  });
}

/** The names that `--new` has printed. A time would not do: a message can appear later than one that is younger. */
function receivedPath({ hidden }: Paths): string {
  return join(hidden, "received");
}
