import { remember } from "../../chamber/remember.ts";
import { oneLine } from "../../core/text.ts";
import { dayOf } from "../../core/time/format.ts";
import { type Handlers, handler, text } from "./handler.ts";

export const HANDLERS: Handlers<"remember"> = {
  remember: handler(
    "remember",
    { from: "anyone", isAgentsToo: true, needs: "nothing" },
    { text },
    async (host, params, session) => {
      const { paths, zone } = host.chamber;
      // The default settings might name another file than the chamber's do.
      const config = host.isDaemon ? host.chamber.config : host.chamber.requireSettings();
      const file = config.settings.memoryFile;
      const masked = host.chamber.secrets.maskKeys(params.text);
      const added = await remember(paths, file, masked, dayOf(Date.now(), zone), session === null);
      const done = added ? `Remembered in ${file}.` : `${file} already had that, and now ends with it.`;
      const warning = ` Part of it is the value of a secret, and was masked: "${oneLine(masked)}". If that is no secret, edit ${file}.`;
      return { message: masked === params.text ? done : done + warning, data: { file, added } };
    },
  ),
};
