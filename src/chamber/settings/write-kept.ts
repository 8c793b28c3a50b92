import { join } from "node:path";
import type { Approval } from "../../core/settings.ts";
import { formatExactTime } from "../../core/time/format.ts";
import { readOwnFile, statOf } from "../../system/files.ts";
import { replaceFile } from "../../system/safe-write.ts";
import { noteCopiedSpend } from "../copied-spend.ts";
import { ensureHome } from "../home.ts";
import type { Paths } from "../paths.ts";
import { APPROVALS, FOLDER_FILE, KEPT_FILE, KEPT_VERSION, type KeptFile } from "./read-kept.ts";
import type { Sources } from "./sources.ts";

export function keepSources(paths: Paths, { files, hasPlan, overrides, loadedAt, replaced }: Sources): void {
  const kept: KeptFile = {
    version: KEPT_VERSION,
    dir: paths.dir,
    inode: statOf(`${paths.dir}/.`)?.ino,
    loaded_at: formatExactTime(loadedAt, null),
    has_plan: hasPlan,
    overrides: {
      agent: overrides.agent,
      max_retries: overrides.maxRetries,
      max_session_duration: overrides.maxSessionDuration,
    },
    files,
    replaced,
  };
  const home = ensureHome(paths);
  noteCopiedSpend(paths);
  if (readOwnFile(join(home, FOLDER_FILE)) !== paths.dir) replaceFile(join(home, FOLDER_FILE), paths.dir, 0o600);
  replaceFile(join(home, KEPT_FILE), `${JSON.stringify(kept, null, 2)}\n`, 0o600);
}

export function keepApproval(paths: Paths, approval: Approval): void {
  replaceFile(
    join(ensureHome(paths, APPROVALS), `${approval.id}${approval.hash ? `-${approval.hash.slice(0, 16)}` : ""}.json`),
    `${JSON.stringify(approval, null, 2)}\n`,
    0o600,
  );
}
