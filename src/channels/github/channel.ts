import type { FieldsOf, TwoWayChannel } from "../channel.ts";
import { DEFAULT_ENDPOINT, type GithubTarget, tokenVariables } from "./target.ts";

export const GITHUB: TwoWayChannel<"gh", GithubTarget> = {
  name: "gh",
  title: "GitHub",
  help: {
    summary: "Talk to the agent in a GitHub Discussion",
    example: "cryo gh init --repo OWNER/REPO\ncryo gh sync",
  },
  init: {
    summary: "Start a discussion for the chamber, with your gh login or GH_TOKEN",
    example: 'cryo gh init --repo OWNER/REPO --title "Garden agent"',
    options: [
      ["--repo <owner/repo>", "a repository with Discussions turned on (required)"],
      ["--title <text>", "the new discussion's title (default: from the chamber's name)"],
      ["--category <name>", "the new discussion's category (default: General)"],
      ["--discussion <number>", "use this discussion, and start none"],
      ["--endpoint <url>", "the GraphQL address of a GitHub Enterprise server"],
    ],
  },
  allow: {
    help: 'who may command the agent: logins, user ids, or "everyone" (default: the token\'s owner)',
    pattern: /^[\w-]+(\[bot\])?$/,
    expected: "a login or a user id",
    placeholder: "YOUR_LOGIN",
    byDefault: { description: "the token's owner", names: ({ self_login }) => (self_login ? [self_login] : []) },
  },
  fields: {
    repo: "text",
    discussion_number: "number",
    discussion_node_id: "text",
    self_login: "optional text",
    endpoint: "optional address",
  } satisfies FieldsOf<GithubTarget>,
  cursorKeys: ["last_read_cursor", "read_until", "read_ids"],
  poll: { default: 30, about: "How often cryo looks for new posts in GitHub Discussions." },
  keyFiles: [],
  tokenVariables: ({ endpoint }) => [tokenVariables(endpoint ?? DEFAULT_ENDPOINT)],
  placeOf: ({ discussion_node_id }) => String(discussion_node_id),
  describe: ({ discussion_number, repo }) => `discussion ${discussion_number} of ${repo}`,
  load: () => import("./code.ts"),
};
