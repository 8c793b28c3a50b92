// A change from the page is made twice: to the settings in force, and to the file as it now is. So whatever else has
// been written to the file is neither loaded nor lost.

import { existsSync, mkdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { doubtedFiles, readExposure, refuseMisleading } from "../../chamber/exposure.ts";
import type { Paths } from "../../chamber/paths.ts";
import { type Config, parseConfig } from "../../chamber/settings/config.ts";
import { withGrants } from "../../chamber/settings/grants.ts";
import { besideGuard } from "../../chamber/settings/guard.ts";
import { keepSources, readApprovals } from "../../chamber/settings/kept.ts";
import { checkLoopName, loopFile } from "../../chamber/settings/loops.ts";
import {
  describeChanges,
  keepStopTime,
  readSettingsText,
  readSources,
  SETTINGS_FILE,
} from "../../chamber/settings/sources.ts";
import { parseTable } from "../../chamber/settings/toml.ts";
import { takesModel } from "../../core/agent-program.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import { noSuchLoop } from "../../core/loops/control.ts";
import { accessFor } from "../../core/settings.ts";
import { clip, oneLine } from "../../core/text.ts";
import { statOf, throughLink } from "../../system/files.ts";
import { removeFile, replaceFile, rewriteFile } from "../../system/safe-write.ts";
import type { Host } from "../host.ts";
import { type Changes, isPlainLoop, labelOf, readChanges, type Table, textOf, valueAt } from "./form.ts";
import { type Loaded, readableKept } from "./load.ts";
import { patchToml } from "./patch.ts";
import { preflight } from "./preflight.ts";

const MEND = "Check the file, and run `cryo reload`.";

export function changeSettings(host: Host, typed: Table): Loaded {
  const changes = readChanges(SETTINGS_FILE, tableInForce(host, SETTINGS_FILE) ?? {}, typed);
  const loaded = edit(host, SETTINGS_FILE, changes);
  if (changes.get("model")) loaded.warnings.push(...modelWarning(host.chamber.config));
  return loaded;
}

export function saveLoop(host: Host, name: string, typed: Table, isNew: boolean): Loaded {
  const file = loopFile(name);
  if (isNew) {
    inFormsWords(file, () => checkLoopName(name));
    if (tableInForce(host, file) || statOf(join(host.chamber.paths.dir, file)))
      throw new CryoError("not_allowed", `Name: there is a ${file} already. Choose another name.`);
  }
  const table = isNew ? {} : plainLoop(host, name);
  const changes = readChanges(file, table, typed);
  const after = { ...table, ...Object.fromEntries(changes) };
  if (!after.prompt) throw new CryoError("bad_request", "Prompt: say what the agent is to do.");
  if (after.every && after.cron) throw new CryoError("bad_request", "Every, Cron: fill in only one of the two.");
  // As with `cryo loop add --prompt`.
  if (isNew) changes.set("deliver", true);
  return edit(host, file, changes);
}

export function deleteLoop(host: Host, name: string): Loaded {
  plainLoop(host, name);
  return edit(host, loopFile(name), null);
}

function tableInForce({ chamber }: Host, file: string): Table | null {
  const text = chamber.requireSettings().sources.files[file];
  return text === undefined ? null : parseTable(file, text);
}

function plainLoop(host: Host, name: string): Table {
  const table = tableInForce(host, loopFile(name));
  if (!table) throw noSuchLoop(host.chamber.settings.loops, name);
  if (isPlainLoop(table)) return table;
  throw new CryoError(
    "not_allowed",
    `Loop ${name} has more than a prompt and a schedule, so it can be changed only in ${loopFile(name)} itself.`,
  );
}

/** Null removes the file. Nothing is written until all is checked. */
function edit(host: Host, file: string, changes: Changes | null): Loaded {
  const { chamber } = host;
  const { paths } = chamber;
  const before = chamber.requireSettings();
  const { [file]: inForce, ...others } = before.sources.files;
  const text = changes && patchToml(file, inForce ?? "", changes);
  const files = text === null ? others : { ...before.sources.files, [file]: text };
  const sources = keepStopTime(before.sources, { ...before.sources, files, loadedAt: Date.now() });
  const config = inFormsWords(file, () => withGrants(parseConfig(sources, readApprovals(paths)), paths));
  // For its limits on the number and size of loops.
  if (text !== null && file !== SETTINGS_FILE)
    readSources(paths, sources.overrides, 0, before.sources.files, { file, text });
  const warnings = newWarnings(paths, before, config);
  // Read now, so that a damaged state refuses the edit before it is made.
  void chamber.state;

  besideGuard(paths, () => writeChange(host, file, inForce, changes));
  // Until a person's first load the files themselves are in force, and this must not count as that load.
  if (host.isDaemon || readableKept(chamber)) keepSources(paths, sources);
  chamber.config = config;
  if (statOf(paths.timer)) host.dispatch({ type: "settings.loaded", overrides: sources.overrides });
  return { changes: describeChanges(before.sources, sources).map(host.mask), warnings };
}

/** The schema's complaint, with each field called as the form calls it. */
function inFormsWords<Result>(file: string, check: () => Result): Result {
  try {
    return check();
  } catch (error) {
    if (!(error instanceof CryoError) || error.code !== "bad_settings") throw error;
    const lines = error.message
      .split("\n")
      .map((line) => (line.startsWith(`${file}: `) ? line.slice(file.length + 2).replace(/^[\w.]+/, labelOf) : line));
    throw new CryoError("bad_request", `${lines.join("\n")} Nothing was saved.`);
  }
}

/** What was amiss already, such as an agent that is not on this process's PATH, must not keep a budget from being cut. */
function newWarnings(paths: Paths, before: Config, after: Config): string[] {
  const findings = (config: Config): string[] => {
    try {
      return preflight(paths, config, process.env, true);
    } catch (error) {
      return [messageOf(error)];
    }
  };
  const known = findings(before);
  return findings(after).filter((finding) => !known.includes(finding));
}

function modelWarning({ settings, file }: Config): string[] {
  const { agent, model, protocol } = accessFor(settings, settings.providers[0], null);
  const own = settings.providers[0].access.agent ?? settings.access.agent;
  if (model === file.model && takesModel({ agent: own, protocol })) return [];
  return [
    `The model has no effect, as the agent runs as \`${agent}\`. It holds for a known agent whose command line and provider name no model.`,
  ];
}

function writeChange(
  { chamber, mask }: Host,
  file: string,
  inForce: string | undefined,
  changes: Changes | null,
): void {
  const { paths } = chamber;
  const path = join(paths.dir, file);
  const onDisk = existsSync(path) ? readSettingsText(path) : undefined;
  const refuse = (why: string): CryoError => new CryoError("not_allowed", `Nothing was saved: ${mask(why)}`);
  if (changes === null) {
    if (onDisk !== undefined && onDisk !== inForce) throw refuse(`${file} has an edit that is not loaded. ${MEND}`);
    removeFile(path);
    return;
  }
  const target = throughLink(path);
  const exposure = readExposure(paths);
  const isDoubted = exposure !== null && doubtedFiles(paths, exposure).includes(file);
  if (onDisk !== inForce) {
    if (onDisk === undefined) throw refuse(`${file} has been deleted, and that is not loaded. ${MEND}`);
    if (isDoubted) refuseMisleading(paths, path, target);
    const clash = clashIn(file, inForce ?? "", onDisk, changes);
    if (clash) throw refuse(clash);
  }
  const text = patchToml(file, onDisk ?? "", changes);
  const lineEnd = onDisk !== undefined && readFileSync(target).includes("\r\n") ? "\r\n" : "\n";
  mkdirSync(dirname(target), { recursive: true });
  const content = text.replaceAll("\n", lineEnd);
  // An open sandbox hides or locks the file that it found. Another in its place would be the agent's to read and write.
  if (onDisk !== undefined && exposure?.open.length) rewriteFile(target, content);
  else replaceFile(target, content, (statOf(target)?.mode ?? 0o644) & 0o777);
}

/** Why the changes can't be made to the file without losing an edit that waits in it. */
function clashIn(file: string, inForce: string, onDisk: string, changes: Changes): string | null {
  let waiting: Table;
  try {
    waiting = parseTable(file, onDisk);
  } catch (error) {
    return `an edit that is not loaded has broken the file. ${messageOf(error)}`;
  }
  const loaded = parseTable(file, inForce);
  for (const [key, value] of changes) {
    const theirs = textOf(valueAt(waiting, key));
    if (theirs === textOf(valueAt(loaded, key)) || theirs === textOf(value)) continue;
    const [what, how] = theirs ? [`"${clip(oneLine(theirs), 200)}"`, "with that value"] : ["nothing", "empty"];
    return `an edit of ${file} that is not loaded sets ${labelOf(key)} to ${what}. Save it ${how} first, and then as you want it.`;
  }
  return null;
}
