import { ChatRecord } from "../../chamber/channels/chat-record.ts";
import { EVERYONE } from "../../channels/channel.ts";
import type { Channel } from "../../channels/registry.ts";
import type { Call } from "../../protocol/requests.ts";
import type { RelayContext, RelayedChamber } from "../context.ts";

/** What the two directions of one channel's chat share. */
export interface Chat {
  name: Channel["name"];
  chamber: RelayedChamber;
  record: ChatRecord;
  call: Call;
  /** What commands begin with here. */
  mark: string;
  /** Whether its senders are known by name or id. */
  readonly takesCommands: boolean;
  hearsPresses(): boolean;
  mask(text: string): string;
  log(text: string): void;
}

export function openChat(
  { chamber, call, log, hearsPresses }: RelayContext,
  { name, commandMark }: Channel,
  mask: Chat["mask"],
): Chat {
  return {
    name,
    hearsPresses,
    chamber,
    record: new ChatRecord(chamber.paths, name),
    call,
    mark: commandMark ?? "!",
    get takesCommands() {
      return !chamber.config.targets[name]?.allow?.some((who) => who.toLowerCase() === EVERYONE);
    },
    mask,
    log: (text) => log(`${name}: ${text}`),
  };
}
