import { Chamber } from "../../app/chamber.ts";
import { followBox } from "../../chamber/mail/boxes.ts";
import { readListed } from "../../chamber/mail/read.ts";
import { listUnread, markRead } from "../../chamber/mail/unmarked.ts";
import type { Message } from "../../core/vocabulary.ts";
import { followUntil } from "../follow.ts";
import type { Invocation } from "../invocation.ts";
import { print, printJson, printStyled } from "../output.ts";
import { renderMessage } from "../views/session.ts";

/** Includes what a channel has archived. With `--follow`, JSON comes as one object a line. */
export async function receive(invocation: Invocation): Promise<void> {
  const { paths } = invocation;
  const { zone } = new Chamber(paths);
  const [onlyNew, follows, asJson] = ["new", "follow", "json"].map((name) => invocation.flag(name));
  const seen = new Set<string>();
  const list = onlyNew ? () => listUnread(paths) : followBox(paths, paths.outbox);

  const show = (messages: Message[]): void => {
    if (asJson && !follows) printJson(messages);
    else if (messages.length === 0 && !follows) print(onlyNew ? "No new messages." : "No messages in the outbox.");
    else for (const message of messages) asJson ? printJson(message, 0) : printStyled(renderMessage(message));
  };
  const showUnseen = (): void => {
    const unseen = list().filter(({ name }) => !seen.has(name));
    show(unseen.flatMap((listed) => readListed(paths.outbox, listed, zone) ?? []));
    const names = unseen.map(({ name }) => name);
    for (const name of names) seen.add(name);
    if (onlyNew) markRead(paths, names);
  };

  showUnseen();
  if (!follows) return;
  await followUntil(paths, ({ event }) => {
    if (event === "message.sent" || event === "status") showUnseen();
  });
}
