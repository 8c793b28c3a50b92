import { callAsPerson } from "../app/requests/handle.ts";
import { checkHealth } from "../app/status/health.ts";
import { buildStatus } from "../app/status/status.ts";
import { channelsOn } from "../chamber/channels/ledger.ts";
import { isTwoWay } from "../channels/registry.ts";
import { sessionOf } from "../core/state/state.ts";
import { MAIN } from "../core/vocabulary.ts";
import type { DaemonContext, Relay } from "../relay/relay.ts";
import type { Context } from "./context.ts";
import type { Part, Reconciled } from "./part.ts";

/** The chats are read before anything starts, since a `/pause` may wait there. A slow service delays that this long. */
const FIRST_PULL_MS = 10_000;

/** Runs the channels. Their code is loaded once the settings name one. */
export function runChannels(context: Context): Part {
  const { chamber, engine, mode, log } = context;
  const daemon: DaemonContext = {
    log,
    call: callAsPerson(context),
    isWorking: () => sessionOf(chamber.state, MAIN) !== null,
    changed: () => engine.reconcileSoon(),
    isTick: mode === "tick",
    isHealthy: () => checkHealth(buildStatus(context)).healthy,
  };
  let relay: Relay | null = null;
  let loading: Promise<void> | null = null;
  // A first `cryo tick` or `cryo daemon` has had no load to do this, and it must come before the first message.
  chamber.ledgers.match(chamber.config);
  let awaitsPull = channelsOn(chamber.config).some(isTwoWay);
  const stopWaiting = (): void => {
    awaitsPull = false;
    engine.reconcileSoon();
  };
  if (awaitsPull) setTimeout(stopWaiting, FIRST_PULL_MS).unref();
  return {
    holdsBack(): boolean {
      awaitsPull &&= !relay?.hasPulled();
      return awaitsPull || Boolean(relay?.isGathering());
    },
    sync(reconciled: Reconciled | null): void {
      const isFinished = reconciled?.decision.effects.some(({ type }) => type === "finish");
      // After the agent's last words. Ticks go on reading the chat.
      if (isFinished && mode === "daemon" && relay?.isDrained()) relay.sayFarewell(chamber.state.sessionNumber);
      if (relay) relay.sync(daemon);
      else if (channelsOn(chamber.config).length > 0)
        loading ??= import("../relay/relay.ts").then(({ Relay }) => {
          relay = Relay.of(chamber);
          engine.reconcileSoon();
        });
    },
    isDrained: () => relay?.isDrained() ?? loading === null,
    close: () => relay?.close(),
  };
}
