import { channelsOn } from "../../chamber/channels/ledger.ts";
import type { Post } from "../../channels/connection.ts";
import { describeFailure, secretsIn } from "../../channels/failure.ts";
import { TIMEOUT_MS } from "../../channels/http.ts";
import { isTwoWay } from "../../channels/registry.ts";
import { CryoError } from "../../core/errors.ts";
import { formatTime } from "../../core/time/format.ts";
import type { Data } from "../../protocol/requests.ts";
import type { RelayedChamber } from "../context.ts";
import { Relay } from "../relay.ts";
import { beat } from "./heartbeat.ts";

/** Sends a test message by each way that `[notify]` names. It passes the outbox by, and is not retried. */
export async function sendTest(chamber: RelayedChamber): Promise<Data<"notify.test">> {
  const names = channelsOn(chamber.requireSettings()).filter((name) => !isTwoWay(name));
  if (names.length === 0) {
    throw new CryoError(
      "not_found",
      "The settings in use have no webhook, command or heartbeat_url under [notify]. Add one to cryo.toml, then run `cryo reload`.",
    );
  }
  const relay = Relay.of(chamber);
  const post: Post = {
    name: `test-${Date.now()}`,
    from: "cryo",
    subject: "Test",
    timestamp: formatTime(Date.now(), chamber.zone),
    body: "This is a test from `cryo notify test`. The chamber's messages will reach you here.",
    fields: {},
  };
  // A moment after a request's own timeout, whose error says more.
  const signal = AbortSignal.timeout(TIMEOUT_MS + 500);
  return Promise.all(
    names.map((name) => {
      const secrets =
        name === "heartbeat" ? secretsIn(relay.connections.monitor().url) : relay.connections.carrier(name).secrets();
      const sent =
        name === "heartbeat" ? beat(relay.connections.monitor(), signal) : relay.sender(name).sendNow(post, signal);
      return sent.then(
        () => ({ name, error: null }),
        (error: unknown) => ({ name, error: describeFailure(error, secrets) }),
      );
    }),
  );
}
