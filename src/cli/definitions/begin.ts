import type { Definition } from "../definition.ts";

export const BEGIN: Definition[] = [
  {
    name: "init",
    summary: "Make this folder a chamber; replaces nothing",
    example: "cryo init --agent claude\ncryo -C ~/assistant init --example assistant",
    options: [
      ["--agent <command>", "the agent's command line (default: one that is installed)"],
      ["--example <name>", "start from an example"],
    ],
    load: async () => (await import("../commands/init.ts")).init,
  },
];
