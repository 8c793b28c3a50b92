import { rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { homeOf } from "../../chamber/home.ts";
import { logGenerations } from "../../chamber/logs.ts";
import type { Paths } from "../../chamber/paths.ts";
import { envFilesIn, readSettingsText, SETTINGS_FILE } from "../../chamber/settings/sources.ts";
import { KEY_FILES } from "../../channels/registry.ts";
import { listDirectory } from "../../system/files.ts";
import { expandHome } from "../../system/folders.ts";
import { confirm } from "../input.ts";
import type { Invocation } from "../invocation.ts";
import { print } from "../output.ts";
import { removeWebService } from "../web/service.ts";
import { cancelChamber } from "./cancel.ts";

/** Keys, and worktrees, which are only still there if they hold uncommitted work. */
const KEPT_IN_HIDDEN = /^(env|.*\.env|worktrees|\.gitignore|owner\.\d+)$/;

export async function clean(invocation: Invocation): Promise<void> {
  const { paths } = invocation;
  const question = `Stop the chamber in ${paths.dir}, and delete its messages, todos, logs, history, checkpoints, grants and hooks?`;
  if (!invocation.flag("force") && !invocation.flag("yes") && !(await confirm(question, "--force"))) {
    print("Nothing was removed.");
    return;
  }
  await cancelChamber(paths, () => removeRecords(paths));
  await removeWebService(paths);
  print("Removed the schedule, messages, todos, logs, history, checkpoints, grants and hooks.");
  print("The settings, keys, plan and memory are kept.");
}

function removeRecords(paths: Paths): void {
  const keyFiles = keyFilesOf(paths);
  const hidden = listDirectory(paths.hidden)
    .filter((name) => !KEPT_IN_HIDDEN.test(name))
    .map((name) => join(paths.hidden, name))
    .filter((path) => !keyFiles.some((file) => `${file}/`.startsWith(`${path}/`)));
  // Only cryo's own folders: a project may keep other things in messages/.
  const boxes = [paths.inbox, paths.outbox, paths.proposals, paths.attachments];
  for (const path of [
    ...boxes,
    paths.todos,
    ...logGenerations(paths.log),
    ...logGenerations(paths.agentLog),
    ...hidden,
    homeOf(paths),
  ]) {
    rmSync(path, { recursive: true, force: true });
  }
  if (listDirectory(paths.messages).length === 0) rmSync(paths.messages, { recursive: true, force: true });
}

function keyFilesOf({ dir }: Paths): string[] {
  let named: string[] = [];
  try {
    named = envFilesIn(readSettingsText(join(dir, SETTINGS_FILE)));
  } catch {
    // Settings that can't be read must not stop a clean.
  }
  return [...KEY_FILES, ...named].map((file) => resolve(dir, expandHome(file)));
}
