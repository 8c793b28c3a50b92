import { plural } from "../../core/text.ts";
import { isServed } from "../host.ts";
import { describeLoops } from "../status/loops.ts";
import { buildStatus } from "../status/status.ts";
import type { Handlers } from "./handler.ts";

export const HANDLERS: Handlers<"status"> = {
  ping: () => ({
    message: "pong",
    data: { pid: process.pid },
  }),

  status: (host) => {
    const status = buildStatus(host);
    return { message: status.reason, data: status };
  },

  "loop.list": (host) => {
    host.chamber.requireSettings();
    const loops = describeLoops(host.chamber, isServed(host));
    return { message: plural(loops.length, "loop"), data: loops };
  },
};
