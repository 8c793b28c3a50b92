// On Linux a path is hidden by a mount on it, and that mount is gone once a process outside puts another file there.

import { watch } from "node:fs";
import { dirname, join } from "node:path";
import { escapeLine } from "../../core/text.ts";
import { statOf, unless } from "../../system/files.ts";
import { identityOf } from "../../system/folders.ts";
import type { PathRule } from "../paths.ts";

export class Uncovered extends Error {
  constructor(path: string) {
    const advice = path.endsWith(".toml") ? " To save it at any time, move its keys and webhooks to .cryo/env." : "";
    super(`cryo ended the sandbox, since ${escapeLine(path)} was replaced, and so was no longer hidden.${advice}`);
  }
}

/** Tells of a hidden path that has come into view, for as long as this process has other work. */
export function watchHidden(rules: PathRule[], onUncovered: (path: string) => void): void {
  const hidden = new Map(rules.filter(({ access }) => access === "hidden").map(({ path }) => [path, identityOf(path)]));
  for (const folder of new Set([...hidden.keys()].map(dirname))) {
    const look = (_: string, name: string | null): void => {
      const path = join(folder, name ?? "");
      if (hidden.has(path) && statOf(path) && identityOf(path) !== hidden.get(path)) onUncovered(path);
    };
    // A folder that the user can't list is not one that they save files in.
    unless(["EACCES"], () => watch(folder, { persistent: false }, look));
  }
}
