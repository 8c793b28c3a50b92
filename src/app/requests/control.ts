import { readListed } from "../../chamber/mail/read.ts";
import type { Event } from "../../core/events.ts";
import { isFromPerson } from "../../core/senders.ts";
import { requireSeen } from "../../core/sessions/running.ts";
import type { Host } from "../host.ts";
import { type Handlers, handler, maybeCount, maybeFlag, maybeText, promising, type Rules } from "./handler.ts";

const OWNS: Rules = { from: "anyone", needs: "ownership" };
const LIVE: Rules = { from: "anyone", needs: "daemon" };
/** What `cryo send`, the views and `cryo wake` sign mail with. */
const LOCAL_USER = ["human", "operator"];

export const HANDLERS: Handlers<"stop" | "pause" | "resume" | "abort" | "session.cancel" | "chat.clear"> = {
  stop: handler("stop", LIVE, {}, dispatching({ type: "stop" })),
  pause: handler("pause", OWNS, { all: maybeFlag }, (host, { all }) => ({
    message: host.dispatch({ type: "pause", all: all === true }),
  })),
  resume: handler("resume", { ...OWNS, from: "person" }, { all: maybeFlag }, (host, { all }) => {
    const answer = promising(host, host.dispatch({ type: "resume", all: all === true }));
    return host.chamber.state.loops.some(({ tripped }) => tripped) ? { held_by: "tripped", ...answer } : answer;
  }),
  abort: handler("abort", LIVE, { seen: maybeCount }, (host, { seen }) => {
    requireSeen(host.chamber.state, seen);
    return { message: host.dispatch({ type: "abort", ending: "abort" }) };
  }),
  "session.cancel": handler("session.cancel", LIVE, { from: maybeText, seen: maybeCount }, (host, { from, seen }) => {
    requireSeen(host.chamber.state, seen);
    const withdraws = givenFrom(host, from ? [from] : LOCAL_USER);
    return { message: host.dispatch({ type: "abort", ending: "dismiss", withdraws }) };
  }),
  "chat.clear": handler("chat.clear", OWNS, {}, dispatching({ type: "chat.clear" })),
};

function dispatching(event: Event): (host: Host) => { message: string } {
  return (host) => ({ message: host.dispatch(event) });
}

function givenFrom({ chamber: { state, paths, zone } }: Host, senders: string[]): string[] {
  return (state.session?.given ?? []).flatMap(({ name }) => {
    const message = readListed(paths.inbox, { name, archived: false }, zone);
    return message && isFromPerson(message) && senders.includes(message.from) ? name : [];
  });
}
