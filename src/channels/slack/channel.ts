import type { FieldsOf, TwoWayChannel } from "../channel.ts";
import { APP_TOKEN, BOT_TOKEN, DEFAULT_ENDPOINT, type SlackTarget } from "./target.ts";

export const SLACK: TwoWayChannel<"slack", SlackTarget> = {
  name: "slack",
  title: "Slack",
  help: {
    summary: "Talk to the agent in a Slack channel",
    example: "cryo slack manifest\ncryo slack init --channel garden --allow U012AB3CD",
  },
  init: {
    summary: "Connect the chamber to a channel, with a Slack app of its own, and turn the sync on",
    example: "cryo slack init --channel garden --allow U012AB3CD",
    options: [
      ["--channel <channel>", "its name, id or link (required)"],
      ["--endpoint <url>", `another address of the Web API (default: ${DEFAULT_ENDPOINT})`],
    ],
    turnsSyncOn: true,
  },
  extras: [
    {
      name: "manifest",
      summary: "Print the manifest from which Slack makes the app",
      example: "cryo slack manifest    # paste it at https://api.slack.com/apps",
      text: async (name) => (await import("./manifest.ts")).manifest(name),
    },
  ],
  allow: {
    help: 'who may command the agent: member ids, or "everyone"',
    pattern: /^[UW][A-Z\d_]+$/,
    expected: 'a member id such as U012AB3CD ("Copy member ID" in a profile)',
    placeholder: "YOUR_MEMBER_ID",
    byDefault: null,
  },
  fields: {
    channel: "text",
    self_id: "text",
    team: "optional text",
    endpoint: "optional address",
  } satisfies FieldsOf<SlackTarget>,
  cursorKeys: ["read_to", "seen", "threads_read", "last_post"],
  poll: {
    default: 1,
    about: "The least time between empty polls of Slack, up to a second.",
  },
  keyFiles: [],
  tokenVariables: () => [[APP_TOKEN], [BOT_TOKEN]],
  // An app may have several tokens, each of which holds its id.
  identity: ({ [APP_TOKEN]: token }) => /^xapp-\d+-(A[A-Z\d]+)-/.exec(token ?? "")?.[1] ?? (token || null),
  placeOf: ({ endpoint, channel }) => `${endpoint ?? DEFAULT_ENDPOINT} ${channel}`,
  describe: ({ channel, team, self_id }) => `channel ${channel}${team ? ` of ${team}` : ""}, as ${self_id}`,
  load: () => import("./code.ts"),
};
