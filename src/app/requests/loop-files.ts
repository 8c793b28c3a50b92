import { join } from "node:path";
import { stringify } from "smol-toml";
import { readBy } from "../../chamber/schema.ts";
import { checkLoopName, loopFile } from "../../chamber/settings/loops.ts";
import { CryoError } from "../../core/errors.ts";
import { noSuchLoop } from "../../core/loops/control.ts";
import { statOf } from "../../system/files.ts";
import { loadSettings } from "../load-settings.ts";
import { type Handlers, handler, maybeFlag, type Rules, text, whenStopped } from "./handler.ts";

const LOADS: Rules = { from: "person", needs: "ownership-to-load" };

const table = readBy('the keys of a loop file, such as {"every": "5m", "run": "make"}', (input) =>
  typeof input === "object" && input !== null && !Array.isArray(input) ? input : null,
);

export const HANDLERS: Handlers<"loop.add" | "loop.remove"> = {
  "loop.add": handler("loop.add", LOADS, { name: text, keys: table, replace: maybeFlag }, (host, params) => {
    const { name, keys, replace } = params;
    checkLoopName(name);
    const file = loopFile(name);
    const exists = statOf(join(host.chamber.paths.dir, file)) !== undefined;
    if (exists && !replace)
      throw new CryoError("failed", `${file} exists already. Edit it and run \`cryo reload\`, or add --replace.`);
    const data = loadSettings(host, {}, { file, text: stringify(keys) });
    return { message: `Loop ${name} ${exists ? "replaced" : "added"}, in ${file}.${whenStopped(host)}`, data };
  }),

  "loop.remove": handler("loop.remove", LOADS, { name: text }, (host, { name }) => {
    const { paths, settings } = host.chamber;
    const file = loopFile(name);
    // A file with a wrong name or content never loads, and can be removed all the same.
    const hasFile = !/[/\0]/.test(name) && statOf(join(paths.dir, file)) !== undefined;
    if (!hasFile && !settings.loops.some((loop) => loop.name === name)) throw noSuchLoop(settings.loops, name);
    const data = loadSettings(host, {}, { file, text: null });
    return { message: `Loop ${name} removed, with ${file}. Its history stays.`, data };
  }),
};
