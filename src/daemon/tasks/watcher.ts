import { mkdirSync } from "node:fs";
import { tasksFolder } from "../../chamber/tasks/folder.ts";
import type { Context } from "../context.ts";
import { FolderWatcher } from "../folder-watcher.ts";
import type { Part } from "../part.ts";

/** Also makes the folder, since the sandbox can keep a stranger's session only out of one that exists. */
export function watchTasks({ chamber, engine }: Context): Part {
  let watched: { folder: string; watcher: FolderWatcher } | null = null;
  const hint = (): void => {
    chamber.tasks.hint();
    engine.reconcileSoon();
  };
  return {
    sync(): void {
      const folder = chamber.settings.tasks && tasksFolder(chamber.paths, chamber.settings);
      if (folder !== (watched?.folder ?? null)) {
        void watched?.watcher.close();
        if (folder) mkdirSync(folder, { recursive: true });
        watched = folder === null ? null : { folder, watcher: new FolderWatcher(folder, hint) };
      }
      watched?.watcher.sync();
    },
    close: () => watched?.watcher.close(),
  };
}
