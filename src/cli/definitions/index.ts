import type { Definition, Group } from "../definition.ts";
import { CHANGES, LIVE, LOOK, WEB } from "./look.ts";
import { BEGIN, CHECK, RUN } from "./run.ts";
import { CHANNELS, HOOK, LOOP, MAIL, PERMISSIONS, PROPOSALS } from "./steer.ts";
import { TASK } from "./tasks.ts";

export const GROUPS: Group[] = [
  { title: "Get started", commands: BEGIN },
  { title: "Run a chamber", commands: RUN },
  { title: "Talk to the agent", commands: MAIL },
  { title: "Work through a backlog", commands: [TASK] },
  { title: "Give it standing work", commands: LOOP },
  { title: "Approve plans and tools", commands: [...PROPOSALS, ...PERMISSIONS] },
  { title: "Reach you anywhere", commands: [...CHANNELS, HOOK] },
  { title: "See what it does", commands: [...LOOK, ...CHANGES, ...LIVE, WEB] },
  { title: "Find faults", commands: CHECK },
];

export const COMMANDS: Definition[] = GROUPS.flatMap(({ commands }) => commands);
