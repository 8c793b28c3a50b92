import { mkdirSync, realpathSync } from "node:fs";
import { dirname, join } from "node:path";
import { sessionAround } from "../../app/call.ts";
import { homeOf } from "../../chamber/home.ts";
import { ensureLayout } from "../../chamber/layout.ts";
import { chamberPaths, type Paths } from "../../chamber/paths.ts";
import { KEPT_FILE } from "../../chamber/settings/kept.ts";
import { SETTINGS_FILE } from "../../chamber/settings/sources.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import { readSleep } from "../../protocol/sleep.ts";
import { listDirectory, statOf } from "../../system/files.ts";
import { currentOwner } from "../../system/ownership.ts";
import { createFile, removeFile } from "../../system/safe-write.ts";
import { agentFlag } from "../agent-flag.ts";
import { excludeFromGit } from "../init/git-exclude.ts";
import { printGuidance } from "../init/guidance.ts";
import { readTemplate, type TemplateFile } from "../init/template.ts";
import type { Invocation } from "../invocation.ts";
import { print, warn } from "../output.ts";

export async function init(invocation: Invocation): Promise<void> {
  const [agent, example] = [agentFlag(invocation), invocation.text("example")];
  const template = readTemplate(example, agent, invocation.folder);
  const paths = makeFolder(invocation.folder);
  const isNew = !statOf(paths.settings);
  if (!isNew && example !== undefined) {
    throw new CryoError(
      "failed",
      `${paths.dir} already has a cryo.toml, and an example needs its own. Use another folder, or move that file away.`,
    );
  }
  // A chamber of loops alone would start an agent if it were given a plan.
  const files = !isNew && listDirectory(paths.loops).length > 0 ? [] : template.files;
  const hadMessages = statOf(paths.inbox) !== undefined;
  ensureLayout(paths);
  if (isNew) await dropStaleSettings(paths);
  const written = files.filter((file) => place(paths, file)).map(({ name }) => name);
  const kept = files.map(({ name }) => name).filter((name) => !written.includes(name));

  print(`${isNew ? "Made a chamber in" : "There is already a chamber in"} ${paths.dir}`);
  const made = [...written, ...(hadMessages ? [] : ["messages/"])];
  if (made.length > 0) print(`  wrote    ${made.join(", ")}`);
  if (kept.length > 0) print(`  kept     ${kept.join(", ")}`);
  if (await excludeFromGit(paths)) print("  ignored  state, logs and messages, in .git/info/exclude");
  if (!isNew && agent !== undefined) warn(`--agent changed nothing, as ${SETTINGS_FILE} is kept. Set \`agent\` there.`);
  if (example !== undefined && kept.length > 0)
    warn(`The example expects its own ${kept.join(", ")}. Compare yours with those in ${template.folder}.`);
  printGuidance(paths, { isNew, wrotePlan: written.includes("plan.md"), intro: template.intro });
}

function makeFolder(folder: string): Paths {
  try {
    mkdirSync(folder, { recursive: true });
    return chamberPaths(realpathSync.native(folder));
  } catch (error) {
    throw new CryoError("failed", `${folder} can't be used as a folder: ${messageOf(error)}`);
  }
}

/** An earlier chamber at this path may have left a copy, which `tick` would obey. A live or sleeping daemon's copy is not stale. */
async function dropStaleSettings(paths: Paths): Promise<void> {
  const isServed = readSleep(paths.dir) !== null || (await currentOwner(paths.hidden)) !== null;
  if (sessionAround(paths) === null && !isServed) removeFile(join(homeOf(paths), KEPT_FILE));
}

/** The mode comes from the text, since a package manager or an archive may have lost the file's own. */
function place({ dir }: Paths, { name, text }: TemplateFile): boolean {
  const path = join(dir, name);
  mkdirSync(dirname(path), { recursive: true });
  return createFile(path, text, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
}
