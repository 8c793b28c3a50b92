import { remember } from "../../chamber/remember.ts";
import { formatTime } from "../../core/time/format.ts";
import { type Handlers, handler, text } from "./handler.ts";

export const HANDLERS: Handlers<"remember"> = {
  remember: handler(
    "remember",
    { from: "anyone", isAgentsToo: true, needs: "nothing" },
    { text },
    async (host, params) => {
      const { paths, zone } = host.chamber;
      // The default settings might name another file than the chamber's do.
      const config = host.isDaemon ? host.chamber.config : host.chamber.requireSettings();
      const file = config.settings.memoryFile;
      const added = await remember(paths, file, host.mask(params.text), formatTime(Date.now(), zone).slice(0, 10));
      return { message: added ? `Remembered in ${file}.` : `${file} already has that.`, data: { file, added } };
    },
  ),
};
