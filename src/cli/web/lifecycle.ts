import { presentPaths } from "../../app/chambers.ts";
import { printable } from "../../core/text.ts";
import type { Lifecycle } from "../../web/server/routes.ts";
import { startAsKept } from "../all/start.ts";
import { stopOne } from "../all/stop.ts";

/** What the page's Start and Stop do. Starting loads no settings: the page shows no changes, and the agent may have made some. */
export const LIFECYCLE: Lifecycle = {
  async start(chamber) {
    const outcome = await startAsKept(presentPaths(chamber));
    return `${printable(chamber.name)}: ${outcome}.`;
  },

  async stop(chamber) {
    const wasRunning = await stopOne(chamber);
    return `${printable(chamber.name)} ${wasRunning ? "is stopped, and its schedule is kept" : "was not running"}.`;
  },
};
