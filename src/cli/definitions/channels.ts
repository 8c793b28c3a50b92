import type { TwoWayName } from "../../chamber/settings/channels.ts";
import type { Definition } from "../definition.ts";

const ZULIP_ALLOW: [string, string] = [
  "--allow <who...>",
  'who may command the agent: emails, user ids, or "everyone"',
];
const GH_ALLOW: [string, string] = [
  "--allow <who...>",
  'who may command the agent: logins, user ids, or "everyone" (default: the token\'s owner)',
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
        load: async () => (await import("../commands/channels/notify.ts")).notifyTest,
      },
    ],
  },
  {
    name: "zulip",
    summary: "Talk to the agent in a Zulip stream",
    example: "cryo zulip init --config ~/Downloads/zuliprc --stream agents --allow you@example.com\ncryo zulip sync",
    subcommands: [
      {
        name: "init",
        summary: "Connect the chamber to a stream, with a bot's key",
        example: "cryo zulip init --config ~/Downloads/zuliprc --stream agents --topic garden --allow you@example.com",
        options: [
          ["--config <zuliprc>", "the bot's zuliprc file (required)"],
          ["--stream <name>", "the stream, which Zulip also calls a channel (required)"],
          ["--topic <name>", "read and post only here (default: read the whole stream, post to cryochamber)"],
          ZULIP_ALLOW,
        ],
        load: async () => (await import("../commands/channels/zulip.ts")).init,
      },
      ...twoWay("zulip", ZULIP_ALLOW),
    ],
  },
  {
    name: "gh",
    summary: "Talk to the agent in a GitHub Discussion",
    example: "cryo gh init --repo OWNER/REPO\ncryo gh sync",
    subcommands: [
      {
        name: "init",
        summary: "Start a discussion for the chamber, with your gh login or GH_TOKEN",
        example: 'cryo gh init --repo OWNER/REPO --title "Garden agent"',
        options: [
          ["--repo <owner/repo>", "a repository with Discussions turned on (required)"],
          ["--title <text>", "the new discussion's title (default: from the folder's name)"],
          ["--category <name>", "the new discussion's category (default: General)"],
          ["--discussion <number>", "use this discussion, and start none"],
          ["--endpoint <url>", "the GraphQL address of a GitHub Enterprise server"],
          GH_ALLOW,
        ],
        load: async () => (await import("../commands/channels/gh.ts")).init,
      },
      ...twoWay("gh", GH_ALLOW),
    ],
  },
];

function twoWay(channel: TwoWayName, allow: [string, string]): Definition[] {
  const command = (name: "sync" | "unsync" | "pull" | "push" | "status", summary: string): Definition => ({
    name,
    summary,
    example: `cryo ${channel} ${name}`,
    json: name !== "sync" && name !== "unsync",
    load: async () => {
      const action = (await import("../commands/channels/two-way.ts"))[name];
      return (invocation) => action(invocation, channel);
    },
  });
  return [
    {
      ...command("sync", "Have the daemon pull new posts and post the outbox"),
      options: [["--interval <duration>", `how often to pull (default: ${channel}_poll_interval)`], allow],
    },
    command("unsync", "Turn the sync off"),
    command("pull", "Fetch new posts into the inbox, once"),
    command("push", "Post the latest session's summary"),
    command("status", "Show where it posts, who is allowed, and any failure"),
  ];
}
