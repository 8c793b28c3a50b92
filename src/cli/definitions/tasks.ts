import type { Definition } from "../definition.ts";

const commands = (): Promise<typeof import("../commands/task.ts")> => import("../commands/task.ts");

export const TASK: Definition = {
  name: "task",
  summary: "A backlog for a repository: each task becomes one checked and reviewed commit",
  example: 'cryo task add "Add --json to the list command"\ncryo task list',
  subcommands: [
    {
      name: "add",
      args: "[text...]",
      summary: "Write a task's file; - reads its text from stdin",
      example: 'cryo task add "Document the new flag" --after t1\ncryo task add --from TODO.md',
      options: [
        ["--after <task>", "start it once this task is done; repeat for more"],
        ["--priority <high|medium|low>", "its place in the queue (default: medium)"],
        ["--id <name>", "its id; if that exists, nothing changes (default: t1, t2 and so on)"],
        ["--from <file>", "add a task for each open item of a Markdown list, but none twice; - is stdin"],
      ],
      repeated: ["--after"],
      json: true,
      load: async () => (await commands()).add,
    },
    {
      name: "list",
      summary: "List the tasks, with what each waits for",
      example: "cryo task list",
      json: true,
      load: async () => (await commands()).list,
    },
    {
      name: "show",
      args: "<task>",
      summary: "Show a task's text, rounds, review and cost",
      example: "cryo task show t1",
      json: true,
      load: async () => (await commands()).show,
    },
    {
      name: "diff",
      args: "<task>",
      summary: "Print what a task has changed, as of its latest round or as it landed",
      example: "cryo task diff t1",
      json: true,
      load: async () => (await commands()).diff,
    },
    {
      name: "send",
      args: "<task> <text...>",
      summary: "Give a task's agent feedback, and reopen it if it needs you; - reads stdin",
      example: 'cryo task send t1 "Keep the old flag working."',
      json: true,
      load: async () => (await commands()).send,
    },
    {
      name: "approve",
      args: "<task>",
      summary: "Let a task land, if its diff is still the one that you were shown",
      example: "cryo task diff t1\ncryo task approve t1",
      options: [["-y, --yes", "with no earlier `task diff`, show the diff and don't ask"]],
      json: true,
      load: async () => (await commands()).approve,
    },
    {
      name: "retry",
      args: "<task>",
      summary: "Take up a task that needs you or was dropped, with fresh rounds",
      example: "cryo task retry t1",
      json: true,
      load: async () => (await commands()).control("retry"),
    },
    {
      name: "drop",
      args: "<task>",
      summary: "Give a task up; its work stays on its branch",
      example: "cryo task drop t1",
      json: true,
      load: async () => (await commands()).control("drop"),
    },
  ],
};
