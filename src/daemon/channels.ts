import { healthOf } from "../app/status/health.ts";
import { buildStatus } from "../app/status/status.ts";
import { channelsOn } from "../chamber/channels/ledgers.ts";
import type { Hub, Resident } from "../channels/hub.ts";
import type { Context, Part } from "./part.ts";

/** Runs the webhook, Zulip and the rest. Their code is loaded once the settings name one. */
export function runChannels({ chamber, engine, host, mode, log }: Context): Part {
  const resident: Resident = {
    log,
    changed: () => engine.lookSoon(),
    isTick: mode === "tick",
    isHealthy: () => healthOf(buildStatus(chamber, host.daemon)).healthy,
  };
  let hub: Hub | null = null;
  let loading: Promise<void> | null = null;
  // A first `cryo tick` or `cryo daemon` has had no load to do this, and it must come before the first message.
  chamber.ledgers.match(chamber.config);
  return {
    sync(): void {
      if (hub) hub.sync(resident);
      else if (channelsOn(chamber.config).length > 0)
        loading ??= import("../channels/hub.ts").then(({ Hub }) => {
          hub = Hub.of(chamber);
          engine.lookSoon();
        });
    },
    isDrained: () => hub?.isDrained() ?? loading === null,
    close: () => hub?.close(),
  };
}
