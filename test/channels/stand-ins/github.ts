import { readFileSync } from "node:fs";
import { buildClientSchema, execute, parse, validate } from "graphql";
import { ROOT } from "../../support/chamber.ts";
import { serve } from "./server.ts";

const published = JSON.parse(readFileSync(`${ROOT}/node_modules/@octokit/graphql-schema/schema.json`, "utf8"));
const schema = buildClientSchema(published.data ?? published, { assumeValid: true });

export const user = (login, databaseId = 1000) => ({ __typename: "User", login, databaseId });
export const OWNER = user("owner", 1);
export const REPO = "acme/garden";

function refuse(type, message) {
  throw Object.assign(new Error(message), { type });
}

function connection(items) {
  return ({ first, after }) => {
    if (!(first >= 1 && first <= 100)) refuse("EXCESSIVE_PAGINATION", "`first` must be from 1 to 100.");
    const start = after ? Number(atob(after)) : 0;
    const nodes = items.slice(start, start + first);
    const endCursor = nodes.length > 0 ? btoa(String(start + nodes.length)) : null;
    return { nodes, pageInfo: { hasNextPage: start + first < items.length, endCursor } };
  };
}

/** GitHub's GraphQL API for one repository. Every query is validated and executed against GitHub's published schema. */
export async function github() {
  const state = { token: "ghp_tokenOfTheOwner", hasDiscussions: true, discussions: [], writesAtMs: [] };
  const nodes = new Map();
  const add = (prefix, fields) => {
    const databaseId = nodes.size + 1;
    const children = [];
    const node = {
      id: `${prefix}_${databaseId}`,
      databaseId,
      url: `https://github.test/${databaseId}`,
      children,
      ...fields,
    };
    nodes.set(node.id, Object.assign(node, { comments: connection(children), replies: connection(children) }));
    return node;
  };
  const find = (id) =>
    nodes.get(id) ?? refuse("NOT_FOUND", `Could not resolve to a node with the global id of '${id}'`);
  const start = (title) => {
    state.discussions.push(add("D", { __typename: "Discussion", number: state.discussions.length + 1, title }));
    return state.discussions.at(-1);
  };
  const say = (
    author,
    body,
    { replyTo = null, at = Date.now(), editor = null, discussion = state.discussions[0] } = {},
  ) => {
    const createdAt = new Date(at).toISOString().replace(/\.\d+/, "");
    const comment = add("DC", { __typename: "DiscussionComment", author, editor, body, createdAt, replyTo });
    (replyTo ?? discussion).children.push(comment);
    return comment;
  };

  const rootValue = {
    viewer: OWNER,
    node: ({ id }) => find(id),
    nodes: ({ ids }) => (ids.length > 100 ? refuse("ARGUMENT_LIMIT", "At most 100 ids.") : ids.map(find)),
    repository: ({ owner, name }) =>
      `${owner}/${name}` === REPO
        ? {
            id: "R_1",
            isPrivate: true,
            hasDiscussionsEnabled: state.hasDiscussions,
            discussionCategories: connection(
              ["Announcements", "General"].map((label) => ({ id: `DIC_${label}`, name: label })),
            ),
            discussion: ({ number }) =>
              state.discussions[number - 1] ?? refuse("NOT_FOUND", "Could not resolve to a Discussion"),
          }
        : refuse("NOT_FOUND", `Could not resolve to a Repository with the name '${owner}/${name}'.`),
    createDiscussion: ({ input }) => ({
      discussion: Object.assign(start(input.title), { categoryId: input.categoryId }),
    }),
    addDiscussionComment: ({ input: { discussionId, body, replyToId } }) => {
      if (body.length > 65_536) refuse("UNPROCESSABLE", "Body is too long (maximum is 65536 characters)");
      state.writesAtMs.push(Date.now());
      return { comment: say(OWNER, body, { discussion: find(discussionId), replyTo: replyToId && find(replyToId) }) };
    },
  };

  const server = await serve(async ({ headers, body }) => {
    if (!headers["user-agent"]) return { status: 403, body: "Request forbidden by administrative rules." };
    if (headers.authorization !== `Bearer ${state.token}`) return { status: 401, body: { message: "Bad credentials" } };
    const { query, variables } = JSON.parse(body);
    const document = parse(query);
    const invalid = validate(schema, document);
    const { data, errors } =
      invalid.length > 0
        ? { errors: invalid }
        : await execute({ schema, document, rootValue, variableValues: variables });
    return {
      body: { data, errors: errors?.map(({ message, originalError }) => ({ message, type: originalError?.type })) },
    };
  });
  return Object.assign(server, {
    state,
    start,
    say,
    endpoint: `${server.url}/api/graphql`,
    comments: () => state.discussions[0].children.map(({ body }) => body),
  });
}
