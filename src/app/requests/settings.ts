import { join } from "node:path";
import { stringify } from "smol-toml";
import { readExposure, updateExposure } from "../../chamber/exposure.ts";
import type { Paths } from "../../chamber/paths.ts";
import { resolveEnvironment } from "../../chamber/settings/environment.ts";
import { checkLoopName, loopFile } from "../../chamber/settings/loops.ts";
import { asideFile, digestOf, loadSetAside, setAside, waitingChanges } from "../../chamber/settings/set-aside.ts";
import { badSetting } from "../../chamber/settings/toml.ts";
import { type AsideChange, copyOf } from "../../chamber/settings/versions.ts";
import { encodeState } from "../../chamber/state/codec.ts";
import { keepStateCopy, readStateFile } from "../../chamber/state/file.ts";
import { CryoError } from "../../core/errors.ts";
import { noSuchLoop } from "../../core/loops/control.ts";
import { describeSetAside } from "../../core/set-aside.ts";
import { accessFor, type LoopSpec } from "../../core/settings.ts";
import { escapeLine } from "../../core/text.ts";
import { statOf } from "../../system/files.ts";
import { hashOf } from "../../system/hash.ts";
import { identify } from "../../system/processes.ts";
import { randomId } from "../../system/random-id.ts";
import { removeFile } from "../../system/safe-write.ts";
import type { Chamber } from "../chamber.ts";
import { describeCluster } from "../kubernetes/describe.ts";
import { settingsForm } from "../settings/form.ts";
import { type Loaded, loadSettings, readFolderConfig } from "../settings/load.ts";
import { checkRemotes } from "../settings/preflight.ts";
import type { Handlers } from "./handler.ts";
import { promising } from "./handler.ts";

export const HANDLERS: Handlers<"settings"> = {
  reload: async (host, { set_aside: seen }) => {
    const { paths } = host.chamber;
    const warnings = await checkRemotes(paths, readFolderConfig(host.chamber, null));
    if (seen !== null && seen !== digestOf(waitingChanges(paths)))
      throw new CryoError("failed", "Nothing was loaded, since other changes are set aside by now. Do the same again.");
    const loaded = loadSettings(host);
    const aside = seen === null ? { loaded: [], left: [] } : loadSetAside(paths);
    warnings.push(...setAsideWarnings(paths, waitingChanges(paths)));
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
  "sandbox.open": async ({ chamber }, { pid, loop, provider }) => {
    const [{ sandboxFor }, later] = await Promise.all([
      import("../../sandbox/sandbox.ts"),
      import("../../sandbox/later.ts"),
    ]);
    const by = await identify(pid);
    const { paths, config, settings } = chamber;
    const found = settings.providers.find(({ name }) => name === provider);
    if (!by || !found)
      throw new CryoError("not_found", `There is no ${by ? `provider "${provider}"` : `process ${pid}`}.`);
    const access = accessFor(settings, found, settings.loops.find(({ name }) => name === loop) ?? null);
    const [work, mark] = [{ loop, provider, access, workDir: paths.dir }, randomId()];
    later.prepareChamber(paths, config, work);
    const sandbox = sandboxFor(paths, config, resolveEnvironment(config, process.env), work);
    const state = encodeState(chamber.state, chamber.zone);
    if (readStateFile(paths).text === null) updateExposure(paths, { madeState: hashOf(state) });
    keepStateCopy(paths, state);
    later.noteOpening(paths, config, sandbox, { mark, loop, by });
    return { message: "The sandbox is watched.", data: { mark } };
  },
  "sandbox.close": async ({ chamber, isDaemon }, { mark }) => {
    const { noteClosed, removeEmptyLoops } = await import("../../sandbox/later.ts");
    const { paths, config } = chamber;
    if (!readExposure(paths)?.open.some((one) => one.by && one.mark === mark))
      throw new CryoError("not_found", "No such sandbox is open.");
    const changes = setAside(paths, mark);
    noteClosed(paths, config, [mark]);
    // A daemon clears up by itself, once no session is about to begin.
    const exposure = readExposure(paths);
    if (!isDaemon && exposure?.open.length === 0) {
      if (exposure.madeLoops) removeEmptyLoops(paths);
      if (exposure.madeState === hashOf(readStateFile(paths).text ?? "")) removeFile(paths.timer);
    }
    return { message: "The sandbox has ended.", data: { warnings: setAsideWarnings(paths, changes) } };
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
    refuseIfChained(loopsInFolder(host.chamber), name);
    const data = loadSettings(host, null, { file, text: null });
    return { message: `Loop ${name} removed, with ${file}. Its history stays.`, data };
  },

  "settings.show": (host) => ({ message: "The settings in force.", data: settingsForm(host) }),
  "settings.set": async (host, { values }) => {
    const data = (await editor()).changeSettings(host, values);
    return saved(data.changes.length > 0 ? "Saved. The next session goes by it." : "Nothing had changed.", data);
  },
  "loop.save": async (host, { name, values, is_new }) => {
    const data = (await editor()).saveLoop(host, name, values, is_new === true);
    const answer = promising(host, `Loop ${name} ${is_new ? "added" : "changed"}.`);
    return { ...answer, ...saved(answer.message, data) };
  },
  "loop.delete": async (host, { name }) => {
    const { deleteLoop } = await editor();
    refuseIfChained(host.chamber.settings.loops, name);
    return saved(`Loop ${name} removed. Its history stays.`, deleteLoop(host, name));
  },

  kubernetes: ({ chamber }, params) => ({
    message: "The manifests are ready.",
    data: describeCluster(chamber, params),
  }),
};

function setAsideWarnings(paths: Paths, changes: AsideChange[]): string[] {
  const names = changes.map(({ name }) => name);
  return names.length > 0 ? [describeSetAside(names, asideFile(paths))] : [];
}

/** It brings a second TOML library, which a reload can do without. */
function editor(): Promise<typeof import("../settings/edit.ts")> {
  return import("../settings/edit.ts");
}

function saved(message: string, data: Loaded): { message: string; data: Loaded } {
  return { message: [message, ...data.warnings].join(" "), data };
}

/** The load would refuse too, but by saying that there is no such loop. */
function refuseIfChained(loops: LoopSpec[], name: string): void {
  const chained = loops.find((loop) => loop.name !== name && (loop.onSuccess === name || loop.onFailure === name));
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
