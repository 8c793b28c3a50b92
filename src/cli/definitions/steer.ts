import { type Channel, CHANNELS as TWO_WAY } from "../../channels/registry.ts";
import type { LoopVerb } from "../../core/events.ts";
import type { Definition } from "../definition.ts";
import { LOOP_FLAGS } from "./loop-flags.ts";

export const MAIL: Definition[] = [
  {
    name: "send",
    args: "[text...]",
    summary: "Put a message in the inbox; - reads it from stdin",
    example: 'cryo send "Is the build green yet?" --wait',
    options: [
      ["--from <name>", "the sender (default: human)"],
      ["--subject <text>", "the subject (default: the first line)"],
      ["--wake", "start a session even if the inbox isn't watched or a retry is waiting"],
      ["--wait", "wait for the agent's reply and print it"],
      ["--attach <file>", "send a file of up to 50 MB with it; repeat for more"],
      ["--interrupt", "end main's running session, and start the next with this message"],
      ["--automated", "mark it as a script's, so that it closes no open question"],
    ],
    repeated: ["--attach"],
    json: true,
    load: async () => (await import("../commands/send.ts")).send,
  },
  {
    name: "answer",
    args: "<id> <text...>",
    summary: "Answer one of the agent's open questions; - reads stdin",
    example: 'cryo answer q1 "Yes, drop it"',
    options: [["--from <name>", "the sender (default: human)"]],
    json: true,
    load: async () => (await import("../commands/send.ts")).answer,
  },
  {
    name: "wake",
    args: "[text...]",
    summary: "Start a session now, with a message if you give one",
    example: 'cryo wake "The deadline moved to Friday."',
    options: [["--force", "run one session whatever limit, rest or pause holds it"]],
    load: async () => (await import("../commands/send.ts")).wake,
  },
  {
    name: "remember",
    args: "<text...>",
    summary: "Add a line to the memory, which every prompt has; - reads stdin",
    example: 'cryo remember "Never deploy on a Friday."',
    json: true,
    load: async () => (await import("../commands/remember.ts")).remember,
  },
  {
    name: "receive",
    summary: "Print the outbox",
    example: "cryo receive --new --follow",
    options: [
      ["--new", "only what came since the last --new"],
      ["-f, --follow", "go on printing messages as they come"],
    ],
    json: true,
    load: async () => (await import("../commands/receive.ts")).receive,
  },
];

const CONTROLS: [LoopVerb, string][] = [
  ["start", "Let a loop run again, also one that tripped or is complete"],
  ["stop", "End a loop's running session, and start no more"],
  ["pause", "Let a loop's running session finish, and start no more"],
  ["resume", "Go on after a pause or a stop, and clear a trip"],
  ["run", "Run a loop once, now"],
];

export const LOOP: Definition[] = [
  {
    name: "loop",
    summary: "Standing work: by the clock, on a change of files or of a branch, or in a chain",
    example: 'cryo loop add digest --cron "0 9 * * *" --prompt "Sum up yesterday\'s commits"',
    subcommands: [
      {
        name: "list",
        summary: "List the loops, with their state and next run",
        example: "cryo loop list --json | jq -r '.[].name'",
        json: true,
        load: async () => (await import("../commands/loop.ts")).list,
      },
      {
        name: "show",
        args: "<name>",
        summary: "Show a loop's settings, state, last check and latest sessions",
        example: "cryo loop show digest",
        json: true,
        load: async () => (await import("../commands/loop.ts")).show,
      },
      {
        name: "add",
        args: "<name>",
        summary: "Write loops/NAME.toml and load the settings",
        example: 'cryo loop add fix --every 1h --when "! npm test" --prompt "Fix the tests" --validate "npm test"',
        options: [
          ...LOOP_FLAGS.map(({ flag, value, description }): [string, string] => [
            `--${flag} ${value}`.trim(),
            description,
          ]),
          ["--replace", "overwrite a loop of that name"],
        ],
        unlisted: LOOP_FLAGS.flatMap(({ aliases, value }) => aliases.map((alias) => `--${alias} ${value}`)),
        json: true,
        load: async () => (await import("../commands/loop.ts")).add,
      },
      {
        name: "remove",
        args: "<name>",
        summary: "Stop a loop, delete its file and load the settings",
        example: "cryo loop remove digest",
        json: true,
        load: async () => (await import("../commands/loop.ts")).remove,
      },
      {
        name: "prune",
        summary: "List the worktrees that runs have left work in, and remove them",
        example: "cryo loop prune\ncryo loop prune --json    # only lists, unless you add --yes",
        options: [["-y, --yes", "remove them without asking"]],
        json: true,
        load: async () => (await import("../commands/loop.ts")).prune,
      },
      ...CONTROLS.map(
        ([verb, summary]): Definition => ({
          name: verb,
          args: "<name>",
          summary,
          example: `cryo loop ${verb} digest`,
          load: async () => (await import("../commands/loop.ts")).control(verb),
        }),
      ),
    ],
  },
];

export const PROPOSALS: Definition[] = [
  {
    name: "plan",
    args: "<goal...>",
    summary: "Ask the agent for a proposal; - reads the goal from stdin",
    example: 'cryo plan "Move the test suite to Node 24"',
    load: async () => (await import("../commands/decide.ts")).plan,
  },
  {
    name: "proposals",
    summary: "List proposals with their steps",
    example: "cryo proposals",
    json: true,
    load: async () => (await import("../commands/decide.ts")).proposals,
  },
  {
    name: "preview",
    args: "<id>",
    summary: "Print a proposal, and every command that approving it would run",
    example: "cryo preview p1",
    json: true,
    load: async () => (await import("../commands/decide.ts")).preview,
  },
  {
    name: "approve",
    args: "<id>",
    summary: "Run a proposal's steps, if its text is still the one that you were shown",
    example: "cryo preview p1\ncryo approve p1",
    options: [["-y, --yes", "with no earlier preview, show the text and don't ask"]],
    load: async () => (await import("../commands/decide.ts")).approve,
  },
  {
    name: "reject",
    args: "<id> [reason...]",
    summary: "Turn a proposal down, or stop an approved one, and tell the agent",
    example: 'cryo reject p1 "Not before the release."',
    load: async () => (await import("../commands/decide.ts")).reject,
  },
  {
    name: "revise",
    args: "<id> <feedback...>",
    summary: "Send a proposal back with feedback; - reads it from stdin",
    example: 'cryo revise p1 "Back up the database first."',
    load: async () => (await import("../commands/decide.ts")).revise,
  },
  {
    name: "retry",
    args: "<id>",
    summary: "Run a failed proposal again, from the step that failed",
    example: "cryo retry p1",
    load: async () => (await import("../commands/decide.ts")).retry,
  },
  {
    name: "dismiss",
    args: "<id>",
    summary: "Leave a failed proposal as it is, so that it waits on you no longer",
    example: "cryo dismiss p1",
    load: async () => (await import("../commands/decide.ts")).dismiss,
  },
];

export const PERMISSIONS: Definition[] = [
  {
    name: "allow",
    args: "[request...]",
    summary: "Allow hosts or calls that the agent was denied; with no request, list the open ones",
    example: "cryo allow\ncryo allow a1 a2 --once\ncryo allow --all\ncryo allow --revoke a1",
    options: [
      ["--once", "allow it only for the next session of the loop that asked"],
      ["--all", "list the open requests, and ask once whether to allow them all"],
      ["-y, --yes", "with --all, don't ask"],
      ["--revoke <grant>", "take a grant back"],
      ["--granted", "list the grants in force"],
    ],
    json: true,
    load: async () => (await import("../commands/decide.ts")).allow,
  },
  {
    name: "deny",
    args: "<request> [reason...]",
    summary: "Turn down one request or several, and tell the agent why",
    example: 'cryo deny a1 "Open a pull request instead."\ncryo deny a2 a3',
    json: true,
    load: async () => (await import("../commands/decide.ts")).deny,
  },
];

export const CHANNELS: Definition[] = [
  {
    name: "notify",
    summary: "Check the webhook, command and heartbeat of [notify]",
    example: "cryo notify test",
    subcommands: [
      {
        name: "test",
        summary: "Send a test message by each way that [notify] names",
        example: "cryo reload && cryo notify test",
        json: true,
        load: async () => (await import("../commands/channels.ts")).notifyTest,
      },
    ],
  },
  ...TWO_WAY.map(commandsOf),
];

function commandsOf(channel: Channel): Definition {
  const allow: [string, string] = ["--allow <who...>", channel.allow.help];
  const init: Definition = {
    name: "init",
    ...channel.init,
    options: [...channel.init.options, allow],
    load: async () => {
      const action = (await import("../commands/channels.ts")).init;
      return (invocation) => action(invocation, channel);
    },
  };
  const command = (name: "sync" | "unsync" | "pull" | "push" | "status", summary: string): Definition => ({
    name,
    summary,
    example: `cryo ${channel.name} ${name}`,
    json: name !== "sync" && name !== "unsync",
    load: async () => {
      const action = (await import("../commands/channels.ts"))[name];
      return (invocation) => action(invocation, channel);
    },
  });
  return {
    name: channel.name,
    ...channel.help,
    subcommands: [
      init,
      {
        ...command("sync", "Have the daemon pull new posts and post the outbox"),
        options: [["--interval <duration>", `how often to pull (default: ${channel.name}_poll_interval)`], allow],
      },
      command("unsync", "Turn the sync off; posts made meanwhile come in with the next sync or pull"),
      command("pull", "Fetch new posts into the inbox, once, with or without a daemon"),
      command("push", "Post the latest session's summary and notes, unless they have been posted"),
      command("status", "Show where it posts, who is allowed, what waits, and any failure"),
      ...(channel.extras ?? []).map(
        ({ text, ...help }): Definition => ({
          ...help,
          load: async () => {
            const { printExtra } = await import("../commands/channels.ts");
            return (invocation) => printExtra(invocation, text);
          },
        }),
      ),
    ],
  };
}

export const HOOK: Definition = {
  name: "hook",
  summary: "Let another service send mail or run a loop, by a POST to the web server",
  example: "cryo hook add github --loop review",
  subcommands: [
    {
      name: "add",
      args: "<name>",
      summary: "Make a hook, and print its address and its token",
      example: "cryo hook add alerts\ncryo hook add github --loop review",
      options: [
        ["--loop <name>", "run this loop for each delivery, in place of sending mail"],
        ["--trusted", "only you can write its deliveries, so their sessions get grants, secrets and the memory"],
      ],
      json: true,
      load: async () => (await import("../commands/hook.ts")).add,
    },
    {
      name: "list",
      summary: "List the hooks, without their tokens",
      example: "cryo hook list",
      json: true,
      load: async () => (await import("../commands/hook.ts")).list,
    },
    {
      name: "remove",
      args: "<hook>",
      summary: "Remove a hook, so that its token stops working",
      example: "cryo hook remove github",
      load: async () => (await import("../commands/hook.ts")).remove,
    },
  ],
};
