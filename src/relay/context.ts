import type { Ledgers } from "../chamber/channels/ledger.ts";
import type { Inbox } from "../chamber/mail/inbox.ts";
import type { Paths } from "../chamber/paths.ts";
import type { Config } from "../chamber/settings/config.ts";
import type { Settings } from "../core/settings.ts";
import type { State } from "../core/state/state.ts";
import type { Zone } from "../core/time/zone.ts";
import type { Call } from "../protocol/requests.ts";

/** As much of a chamber as the channels may touch: its mail and its settings. Its state changes only by a request. */
export interface RelayedChamber {
  readonly paths: Paths;
  readonly inbox: Inbox;
  readonly ledgers: Ledgers;
  readonly config: Config;
  readonly settings: Settings;
  readonly state: Readonly<Pick<State, "memory" | "backlog">>;
  readonly zone: Zone;
  requireSettings(): Config;
}

/** What the channels of one process share. */
export interface RelayContext {
  chamber: RelayedChamber;
  /** The request table, as a person. */
  call: Call;
  log(text: string): void;
  /** Whether a daemon stays to hear a button. The services keep a press for minutes at most. */
  hearsPresses(): boolean;
  /** A worker has come to rest, and may have changed the mail or the status. */
  changed(): void;
}
