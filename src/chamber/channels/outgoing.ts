import { join } from "node:path";
import { statOf } from "../../system/files.ts";
import { timeInName } from "../mail/names.ts";
import { boxNames } from "../mail/read.ts";
import type { Paths } from "../paths.ts";

/** A file in the outbox, as the channels see it. */
export interface Outgoing {
  name: string;
  /** What a ledger knows it by. A person may use a name again, so there it includes the file's time. */
  key: string;
  at: number;
  /** False for a file that someone other than cryo put there, and may still be writing. */
  isOurs: boolean;
}

/** Oldest first. Links, folders and empty files are no messages. */
export function listOutgoing({ outbox }: Paths): Outgoing[] {
  return boxNames(outbox)
    .flatMap((name): Outgoing | [] => {
      const at = timeInName(name);
      // The daemon asks after every look, so a long backlog of our own files costs no more than listing it.
      if (at !== null) return { name, key: name, at, isOurs: true };
      const stats = statOf(join(outbox, name));
      if (!stats?.isFile() || stats.size === 0) return [];
      return { name, key: `${name}/${stats.mtimeMs}`, at: stats.mtimeMs, isOurs: false };
    })
    .sort((a, b) => a.at - b.at || (a.name < b.name ? -1 : 1));
}
