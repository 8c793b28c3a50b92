import type { Definition } from "../definition.ts";

export const CHANGES: Definition[] = [
  {
    name: "diff",
    args: "[session]",
    summary: "Print what a session changed in the files, by default the latest",
    example: "cryo diff 12 --stat",
    options: [["--stat", "one line for each file"]],
    json: true,
    load: async () => (await import("../commands/changes.ts")).diff,
  },
  {
    name: "undo",
    args: "[session] [path...]",
    summary: "Reverse what a session changed in the files, and keep later edits",
    example: "cryo undo 12\ncryo undo 12 -- src/app.py\ncryo undo --redo",
    options: [
      ["-y, --yes", "don't ask first"],
      ["--all", "also the files that are listed apart, such as those that may be yours"],
      ["--skip-conflicts", "leave the files whose later edits are in the way, and do the rest"],
      ["--redo", "take back the latest undo, or that of the session named"],
    ],
    json: true,
    load: async () => (await import("../commands/changes.ts")).undo,
  },
];
