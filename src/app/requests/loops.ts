import type { LoopVerb } from "../../core/events.ts";
import type { Host } from "../host.ts";
import { type Handlers, handler, type Rules, text, whenStopped } from "./handler.ts";

const OWNS: Rules = { from: "anyone", needs: "ownership" };

export const HANDLERS: Handlers<`loop.${LoopVerb}`> = {
  "loop.start": handler("loop.start", OWNS, { name: text }, control("start")),
  "loop.stop": handler("loop.stop", OWNS, { name: text }, control("stop")),
  "loop.pause": handler("loop.pause", OWNS, { name: text }, control("pause")),
  "loop.resume": handler("loop.resume", OWNS, { name: text }, control("resume")),
  "loop.run": handler("loop.run", OWNS, { name: text }, control("run")),
};

function control(verb: LoopVerb): (host: Host, params: { name: string }) => { message: string } {
  return (host, { name }) => {
    const answer = host.dispatch({ type: "loop.control", name, verb });
    return { message: verb === "stop" || verb === "pause" ? answer : answer + whenStopped(host) };
  };
}
