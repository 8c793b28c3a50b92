import * as v from "valibot";
import { malformed } from "../http.ts";
import type { Github } from "./api.ts";

const PAGE_SIZE = 100;

const PAGE = "pageInfo { hasNextPage endCursor }";
const COMMENTS = `query ($id: ID!, $after: String) { node(id: $id) { ... on Discussion {
  page: comments(first: ${PAGE_SIZE}, after: $after) { ${PAGE} nodes { id createdAt
    replies(first: ${PAGE_SIZE}) { ${PAGE} nodes { id createdAt } } } } } } }`;
const REPLIES = `query ($id: ID!, $after: String) { node(id: $id) { ... on DiscussionComment {
  page: replies(first: ${PAGE_SIZE}, after: $after) { ${PAGE} nodes { id createdAt } } } } }`;
const TEXTS = `query ($ids: [ID!]!) { nodes(ids: $ids) { ... on DiscussionComment {
  id databaseId createdAt body url author { ...who } editor { ...who } replyTo { id url body } } } }
  fragment who on Actor { __typename login ... on User { databaseId } }`;

const time = v.pipe(v.string(), v.transform(Date.parse), v.finite());
const stub = { id: v.string(), createdAt: time };
const pageInfo = v.object({ hasNextPage: v.boolean(), endCursor: v.nullable(v.string()) });
const replies = v.object({ pageInfo, nodes: v.array(v.nullable(v.object(stub))) });
const PageSchema = v.object({
  node: v.object({
    page: v.object({ pageInfo, nodes: v.array(v.nullable(v.object({ ...stub, replies: v.optional(replies) }))) }),
  }),
});

const actor = v.nullable(v.object({ __typename: v.string(), login: v.string(), databaseId: v.nullish(v.number()) }));
const CommentSchema = v.object({
  ...stub,
  databaseId: v.nullable(v.number()),
  body: v.string(),
  url: v.string(),
  author: actor,
  editor: actor,
  replyTo: v.nullable(v.object({ id: v.string(), url: v.string(), body: v.string() })),
});

export type Actor = v.InferOutput<typeof actor>;
export type Comment = v.InferOutput<typeof CommentSchema>;

export interface CommentPage {
  comments: { id: string; createdAt: number }[];
  /** After the last top-level comment. */
  endCursor: string | null;
  requests: number;
}

/**
 * Every comment and reply of a discussion, from `after` on. A reply can turn up under any old comment and nothing lists
 * what is new, so each pull goes through all of them, and leaves their texts out.
 */
export async function listComments(
  github: Github,
  discussionId: string,
  after: string | null,
  signal?: AbortSignal,
): Promise<CommentPage> {
  const listing: CommentPage = { comments: [], endCursor: null, requests: 0 };
  const walk = async (query: string, id: string, from: string | null): Promise<string | null> => {
    const { pageInfo, nodes } = (await github.ask(query, { id, after: from }, PageSchema, signal)).node.page;
    listing.requests += 1;
    for (const { replies, ...comment } of nodes.filter((node) => node !== null)) {
      listing.comments.push(comment, ...(replies?.nodes.filter((node) => node !== null) ?? []));
      if (replies?.pageInfo.hasNextPage) await walk(REPLIES, comment.id, replies.pageInfo.endCursor);
    }
    if (!pageInfo.hasNextPage) return pageInfo.endCursor;
    return pageInfo.endCursor && pageInfo.endCursor !== from
      ? walk(query, id, pageInfo.endCursor)
      : malformed("GitHub");
  };
  listing.endCursor = await walk(COMMENTS, discussionId, after);
  return listing;
}

/** Oldest first. */
export async function readComments(github: Github, ids: string[], signal: AbortSignal): Promise<Comment[]> {
  const schema = v.object({ nodes: v.array(v.nullable(CommentSchema)) });
  const comments: Comment[] = [];
  for (let start = 0; start < ids.length; start += PAGE_SIZE) {
    const { nodes } = await github.ask(TEXTS, { ids: ids.slice(start, start + PAGE_SIZE) }, schema, signal);
    comments.push(...nodes.filter((node) => node !== null));
  }
  return comments.sort((a, b) => a.createdAt - b.createdAt);
}
