import { mkdirSync } from "node:fs";
import { dirname, resolve } from "node:path";
import type { Paths } from "../chamber/paths.ts";
import { SYNC_FILES } from "../channels/registry.ts";
import { messageOf } from "../core/errors.ts";
import { openForAppend, readOwnFile, throughLink, withFile, writeAll } from "../system/files.ts";
import { repositoryRoot } from "../system/folders.ts";
import { tryGit } from "../system/git.ts";
import { STAGING_PREFIX } from "../system/safe-write.ts";
import { warn } from "./output.ts";

const HEADING = "# cryo's state, logs and messages";
/** Only cryo's own folders in messages/, where a project may keep other things. `.cryo/` ignores itself. */
const PATTERNS = [
  "/timer.json",
  "/todo.json",
  ...SYNC_FILES.map((name) => `/${name}`),
  "/cryo.log*",
  "/cryo-agent.log*",
  "/messages/inbox/",
  "/messages/outbox/",
  "/messages/proposals/",
  "/messages/attachments/",
  `/**/${STAGING_PREFIX}*`,
];

/** In a git repository, appends what `.git/info/exclude` lacks, which changes no tracked file. Returns whether it added anything. */
export async function excludeFromGit({ dir }: Paths): Promise<boolean> {
  if (repositoryRoot(dir) === null) return false;
  try {
    // In a linked worktree or a submodule, only git knows where the file is.
    const found = await tryGit(["rev-parse", "--show-prefix", "--git-path", "info/exclude"], { cwd: dir });
    if (found.exitCode !== 0) throw new Error(found.stderr);
    const lines = found.stdout.split("\n");
    const path = throughLink(resolve(dir, lines.pop() ?? ""));
    const folder = `/${lines.join("\n")}`
      .slice(0, -1)
      .replace(/[\\*?[]/g, "\\$&")
      .replaceAll("\n", "?");
    const text = readOwnFile(path) ?? "";
    const present = text.split("\n").map((line) => line.trim());
    const missing = PATTERNS.map((pattern) => folder + pattern).filter((pattern) => !present.includes(pattern));
    if (missing.length === 0) return false;
    const gap = text === "" ? "" : text.endsWith("\n") ? "\n" : "\n\n";
    mkdirSync(dirname(path), { recursive: true });
    withFile(openForAppend(path), (fd) => writeAll(fd, `${gap}${[HEADING, ...missing].join("\n")}\n`));
    return true;
  } catch (error) {
    warn(`git will see the chamber's state and messages, as .git/info/exclude can't be written: ${messageOf(error)}`);
    return false;
  }
}
