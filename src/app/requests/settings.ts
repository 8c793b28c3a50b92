import { copyOf, loadSetAside } from "../../chamber/settings/set-aside.ts";
import { escapeLine } from "../../core/text.ts";
import { checkRemotes } from "../settings/check-remotes.ts";
import { loadSettings, readFolderConfig } from "../settings/load.ts";
import { type Handlers, handler } from "./handler.ts";

export const HANDLERS: Handlers<"reload"> = {
  reload: handler("reload", { from: "person", needs: "ownership-to-load" }, {}, async (host) => {
    const { paths } = host.chamber;
    const warnings = await checkRemotes(paths, readFolderConfig(host.chamber, null));
    const loaded = loadSettings(host);
    const aside = loadSetAside(paths);
    loaded.changes.push(...aside.loaded.map(({ name }) => `${escapeLine(name)}: loaded as a session had left it`));
    for (const { name, after } of aside.left) {
      const copy = after ? ` The session's version is ${copyOf(paths, after)}.` : "";
      warnings.push(`The change to ${escapeLine(name)} was not loaded, as that file has changed or gone since.${copy}`);
    }
    loaded.warnings.push(...warnings);
    return {
      message: loaded.changes.length > 0 ? "Settings loaded." : "Settings loaded; nothing had changed.",
      data: loaded,
    };
  }),
};
