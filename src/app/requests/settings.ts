import { loadSettings } from "../load-settings.ts";
import { type Handlers, handler } from "./handler.ts";

export const HANDLERS: Handlers<"reload"> = {
  reload: handler("reload", { from: "person", needs: "ownership-to-load" }, {}, (host) => {
    const loaded = loadSettings(host);
    return {
      message: loaded.changes.length > 0 ? "Settings loaded." : "Settings loaded; nothing had changed.",
      data: loaded,
    };
  }),
};
