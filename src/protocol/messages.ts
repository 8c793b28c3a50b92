import type { Message } from "../core/vocabulary.ts";

export interface ChatMessage extends Message {
  direction: "inbox" | "outbox";
  archived: boolean;
  /** Present when `body` is only its start. The request `message` gives all of it. */
  is_cut?: true;
}
