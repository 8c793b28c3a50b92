import { CryoError } from "../../core/errors.ts";
import type { LoopVerb } from "../../core/events.ts";
import { healthHold, healthOf } from "../../core/health.ts";
import type { Accepted } from "../../protocol/requests.ts";
import type { Host } from "../host.ts";
import { type Handlers, handler, promising, type Rules, text } from "./handler.ts";

const OWNS: Rules = { from: "anyone", needs: "ownership" };

const LIFTS_A_PAUSE: Rules = { ...OWNS, from: "person" };

export const HANDLERS: Handlers<`loop.${LoopVerb}`> = {
  "loop.start": handler("loop.start", LIFTS_A_PAUSE, { name: text }, control("start")),
  "loop.stop": handler("loop.stop", OWNS, { name: text }, control("stop")),
  "loop.pause": handler("loop.pause", OWNS, { name: text }, control("pause")),
  "loop.resume": handler("loop.resume", LIFTS_A_PAUSE, { name: text }, control("resume")),
  "loop.run": handler("loop.run", OWNS, { name: text }, control("run")),
};

function control(verb: LoopVerb): (host: Host, params: { name: string }, session: number | null) => Accepted {
  return (host, { name }, session) => {
    const health = healthOf(host.chamber.state, name);
    const hold = verb === "run" && session !== null && health && healthHold(name, health);
    if (hold) throw new CryoError("not_allowed", `Only a person may run it now. ${hold.reason}`);
    const answer = host.dispatch({ type: "loop.control", name, verb, byAgent: session !== null });
    return verb === "stop" || verb === "pause" ? { message: answer } : promising(host, answer);
  };
}
