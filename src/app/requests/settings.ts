import { join } from "node:path";
import { stringify } from "smol-toml";
import { checkLoopName, loopFile } from "../../chamber/settings/loops.ts";
import { copyOf, loadSetAside } from "../../chamber/settings/set-aside.ts";
import { badSetting } from "../../chamber/settings/toml.ts";
import { CryoError } from "../../core/errors.ts";
import { noSuchLoop } from "../../core/loops/control.ts";
import type { LoopSpec } from "../../core/settings.ts";
import { escapeLine } from "../../core/text.ts";
import { statOf } from "../../system/files.ts";
import type { Chamber } from "../chamber.ts";
import { describeCluster } from "../kubernetes/describe.ts";
import { loadSettings, readFolderConfig } from "../settings/load.ts";
import { checkRemotes } from "../settings/preflight.ts";
import type { Handlers } from "./handler.ts";
import { promising } from "./handler.ts";

export const HANDLERS: Handlers<"settings"> = {
  reload: async (host) => {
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
  },
  "loop.add": async (host, params) => {
    const { name, keys, replace } = params;
    checkLoopName(name);
    const file = loopFile(name);
    const edit = { file, text: stringify(keys) };
    const warnings = await checkRemotes(host.chamber.paths, readFolderConfig(host.chamber, null, null, edit));
    const exists = statOf(join(host.chamber.paths.dir, file)) !== undefined;
    if (exists && !replace)
      throw new CryoError("failed", `${file} exists already. Edit it and run \`cryo reload\`, or add --replace.`);
    const data = loadSettings(host, null, edit);
    data.warnings.push(...warnings);
    return { ...promising(host, `Loop ${name} ${exists ? "replaced" : "added"}, in ${file}.`), data };
  },

  "loop.remove": (host, { name }) => {
    const { paths, settings } = host.chamber;
    const file = loopFile(name);
    // A file with a wrong name or content never loads, and can be removed all the same.
    const hasFile = !/[/\0]/.test(name) && statOf(join(paths.dir, file)) !== undefined;
    if (!hasFile && !settings.loops.some((loop) => loop.name === name)) throw noSuchLoop(settings.loops, name);
    refuseIfChained(host.chamber, name);
    const data = loadSettings(host, null, { file, text: null });
    return { message: `Loop ${name} removed, with ${file}. Its history stays.`, data };
  },
  kubernetes: ({ chamber }, params) => ({
    message: "The manifests are ready.",
    data: describeCluster(chamber, params),
  }),
};

/** The load would refuse too, but by saying that there is no such loop. */
function refuseIfChained(chamber: Chamber, name: string): void {
  const chained = loopsInFolder(chamber).find(
    (loop) => loop.name !== name && (loop.onSuccess === name || loop.onFailure === name),
  );
  if (!chained) return;
  throw badSetting(
    loopFile(chained.name),
    chained.onSuccess === name ? "on_success" : "on_failure",
    `it chains to ${name}, so nothing was removed. Take that key out first, or remove ${chained.name}.`,
  );
}

/** None while a file is wrong, since that may be the one to remove. */
function loopsInFolder(chamber: Chamber): LoopSpec[] {
  try {
    return readFolderConfig(chamber, null).settings.loops;
  } catch (error) {
    if (error instanceof CryoError) return [];
    throw error;
  }
}
