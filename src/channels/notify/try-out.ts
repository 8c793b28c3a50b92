import { channelsOn } from "../../chamber/channels/ledgers.ts";
import { CryoError } from "../../core/errors.ts";
import { formatTime } from "../../core/time/format.ts";
import type { Data } from "../../protocol/requests.ts";
import { describeFailure, secretsIn } from "../failure.ts";
import { TIMEOUT_MS } from "../http.ts";
import { Hub } from "../hub.ts";
import type { Post } from "../link.ts";
import type { Chamber } from "../site.ts";
import { beat } from "./heartbeat.ts";

/** Sends a test message by each way that `[notify]` names. It passes the outbox by, and is not retried. */
export async function tryOut(chamber: Chamber): Promise<Data<"notify.test">> {
  const names = channelsOn(chamber.requireSettings()).filter((name) => name !== "zulip" && name !== "gh");
  if (names.length === 0) {
    throw new CryoError(
      "not_found",
      "The settings in use have no webhook, command or heartbeat_url under [notify]. Add one to cryo.toml, then run `cryo reload`.",
    );
  }
  const hub = Hub.of(chamber);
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
      const secrets = name === "heartbeat" ? secretsIn(hub.link(name)) : hub.link(name).secrets();
      const sent = name === "heartbeat" ? beat(hub.link(name), signal) : hub.sender(name).sendNow(post, signal);
      return sent.then(
        () => ({ name, error: null }),
        (error: unknown) => ({ name, error: describeFailure(error, secrets) }),
      );
    }),
  );
}
