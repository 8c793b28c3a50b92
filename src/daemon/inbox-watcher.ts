import { join } from "node:path";
import { ensureBox } from "../chamber/layout.ts";
import { blockedFolders } from "../chamber/mail/boxes.ts";
import { checkIndex } from "../chamber/mail/folder-index.ts";
import { isIgnored, stampOf } from "../chamber/mail/names.ts";
import { archiveOf } from "../chamber/paths.ts";
import { statOf, unless } from "../system/files.ts";
import type { Context } from "./context.ts";
import { FolderWatcher } from "./folder-watcher.ts";
import type { Part } from "./part.ts";

/** A file written in place looks like one renamed in, until its first `change` follows within about this long. */
const CHANGE_FOLLOWS_MS = 4;
/** Whoever deleted the inbox may be about to make it again, so we don't rush to. */
const REMAKE_AFTER_MS = 1000;

export function watchInbox({ chamber, engine, mode }: Context): Part {
  const { paths, inbox } = chamber;
  inbox.leavesChangingFiles = mode === "tick";
  /** Files that have just appeared, with their stamps at that moment. */
  const appeared = new Map<string, string>();
  let remake: NodeJS.Timeout | undefined;

  const stamp = (name: string): string | null => {
    const stats = unless(["EACCES", "ELOOP"], () => statOf(join(paths.inbox, name)));
    return stats ? stampOf(stats) : null;
  };
  const confirm = (name: string, firstStamp: string): void => {
    if (appeared.get(name) !== firstStamp) return;
    appeared.delete(name);
    if (stamp(name) === firstStamp) inbox.refresh(name, Date.now(), true);
    engine.reconcileSoon();
  };
  const watcher = new FolderWatcher(paths.inbox, (name, kind) => {
    if (name !== null && isIgnored(name)) return;
    engine.reconcileSoon();
    if (name === null) return;
    appeared.delete(name);
    inbox.refresh(name, Date.now());
    // Only inotify tells a rename from a write.
    const firstStamp = kind === "rename" && process.platform === "linux" ? stamp(name) : null;
    if (firstStamp === null) return;
    appeared.set(name, firstStamp);
    // The immediate comes after the next poll, so a `change` that is already queued is heard first.
    setTimeout(() => setImmediate(confirm, name, firstStamp), CHANGE_FOLLOWS_MS);
  });

  return {
    sync(): void {
      watcher.sync();
      if (remake || statOf(paths.inbox)) return;
      remake = setTimeout(() => {
        remake = undefined;
        if (statOf(paths.dir) && blockedFolders(paths).length === 0) ensureBox(paths, paths.inbox);
        engine.reconcileSoon();
      }, REMAKE_AFTER_MS);
    },
    close(): Promise<void> {
      clearTimeout(remake);
      return watcher.close();
    },
  };
}

/** A folder's stamp misses a file that is edited in place, and one that comes at the moment when cryo adds its own. */
export function watchIndexedFolders({ chamber: { paths } }: Context): Part {
  const watchers = [paths.outbox, archiveOf(paths.outbox), archiveOf(paths.inbox)].map(
    (folder) => new FolderWatcher(folder, (name) => name === null || checkIndex(paths, folder, name)),
  );
  return {
    sync(): void {
      for (const watcher of watchers) watcher.sync();
    },
    close: async () => void (await Promise.all(watchers.map((watcher) => watcher.close()))),
  };
}
