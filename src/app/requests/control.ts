import { readListed } from "../../chamber/mail/read.ts";
import { CryoError } from "../../core/errors.ts";
import type { Event, LoopVerb } from "../../core/events.ts";
import { healthHold, healthOf } from "../../core/health.ts";
import { wordHold } from "../../core/presenter.ts";
import { isFromPerson } from "../../core/senders.ts";
import { requireSeen } from "../../core/sessions/running.ts";
import { sessionOf } from "../../core/state/state.ts";
import { MAIN } from "../../core/vocabulary.ts";
import type { Accepted } from "../../protocol/requests.ts";
import type { Host } from "../host.ts";
import type { Handlers } from "./handler.ts";
import { promising } from "./handler.ts";

/** What `cryo send`, the views and `cryo wake` sign mail with. */
const LOCAL_USER = ["human", "operator"];

export const HANDLERS: Handlers<"control"> = {
  stop: dispatching({ type: "stop" }),
  pause: (host, { all }) => ({
    message: host.dispatch({ type: "pause", all: all === true }),
  }),
  resume: (host, { all }) => {
    const answer = promising(
      host,
      host.dispatch({ type: "resume", all: all === true }),
      all ? undefined : { loop: null },
    );
    return host.chamber.state.loops.some(({ tripped }) => tripped) ? { held_by: "tripped", ...answer } : answer;
  },
  abort: (host, { seen }) => {
    requireSeen(host.chamber.state, seen);
    return { message: host.dispatch({ type: "abort", ending: "abort", only: seen }) };
  },
  "session.cancel": (host, { from, seen }) => {
    requireSeen(host.chamber.state, seen);
    const withdraws = givenFrom(host, from ? [from] : LOCAL_USER);
    return { message: host.dispatch({ type: "abort", ending: "dismiss", only: seen, withdraws }) };
  },
  "chat.clear": dispatching({ type: "chat.clear" }),
  "loop.start": control("start"),
  "loop.stop": control("stop"),
  "loop.pause": control("pause"),
  "loop.resume": control("resume"),
  "loop.run": control("run"),
};

function dispatching(event: Event): (host: Host) => { message: string } {
  return (host) => ({ message: host.dispatch(event) });
}

function givenFrom({ chamber: { state, paths, zone } }: Host, senders: string[]): string[] {
  return (sessionOf(state, MAIN)?.given ?? []).flatMap(({ name }) => {
    const message = readListed(paths.inbox, { name, archived: false }, zone);
    return message && isFromPerson(message) && senders.includes(message.from) ? name : [];
  });
}

function control(verb: LoopVerb): (host: Host, params: { name: string }, session: number | null) => Accepted {
  return (host, { name }, session) => {
    const health = healthOf(host.chamber.state, name);
    const hold = verb === "run" && session !== null && health && healthHold(name, health);
    if (hold)
      throw new CryoError("not_allowed", `Only a person may run it now. ${wordHold(host.chamber.view(), hold).text}`);
    const answer = host.dispatch({ type: "loop.control", name, verb, byAgent: session !== null });
    return verb === "stop" || verb === "pause" ? { message: answer } : promising(host, answer, { loop: name });
  };
}
