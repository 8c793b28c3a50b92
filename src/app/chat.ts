import { type Listed, listBox, readListed } from "../chamber/mail/read.ts";
import { clip } from "../core/text.ts";
import type { ChatMessage } from "../protocol/status.ts";
import type { Chamber } from "./chamber.ts";

/** A view shows this much of a message. The file has all of it. */
const BODY_LENGTH = 100_000;

export interface ChatQuery {
  limit: number;
  before: string | null;
  sinceAt: number | null;
}

/** Both boxes with their archives as one conversation, oldest first. Only the page that is asked for is read. */
export function readChat(chamber: Chamber, { limit, before, sinceAt }: ChatQuery): ChatMessage[] {
  const all = (["inbox", "outbox"] as const)
    .flatMap((direction) => listBox(chamber.paths[direction]).map((listed) => ({ ...listed, direction })))
    .filter(({ at, direction, archived }) => at > (sinceAt ?? -1) || (direction === "inbox" && !archived))
    .sort((a, b) => a.at - b.at);
  const end =
    before === null
      ? all.length
      : Math.max(
          0,
          all.findIndex(({ name }) => name === before),
        );
  return all
    .slice(Math.max(0, end - limit), end)
    .flatMap((listed) => chatMessage(chamber, listed.direction, listed) ?? []);
}

export function chatMessage(
  { paths, zone }: Chamber,
  direction: ChatMessage["direction"],
  listed: Pick<Listed, "name" | "archived">,
): ChatMessage | null {
  const message = readListed(paths[direction], listed, zone);
  return (
    message && {
      direction,
      ...message,
      body: message.body && clip(message.body, BODY_LENGTH),
      archived: listed.archived,
    }
  );
}
