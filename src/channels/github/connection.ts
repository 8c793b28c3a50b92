import * as v from "valibot";
import { SECOND_MS } from "../../core/time/duration.ts";
import { type ChannelAccess, EVERYONE } from "../channel.ts";
import type { Incoming, TwoWayConnection } from "../connection.ts";
import { splitText } from "../split.ts";
import { defuse, titled } from "../text.ts";
import { Github } from "./api.ts";
import { type Actor, type Comment, listComments, readComments } from "./comments.ts";
import { cursorAfter, readMarkOf } from "./cursor.ts";
import { whoAmI } from "./discussion.ts";
import { DEFAULT_ENDPOINT, type GithubTarget } from "./target.ts";

/** GitHub takes 65,536 characters, and the mark needs room too. */
const COMMENT_LENGTH = 65_000;
/**
 * Opens each of our comments, unseen. The author can't tell them from the user's, who has the same account, and an id
 * would be unknown after a crash or a lost reply.
 */
const OWN_MARK = "<!-- posted by cryo -->";
/** A request costs one of the hour's 5,000 points. This keeps the pulls of a very long discussion to a quarter of them. */
const REST_PER_REQUEST_MS = 3 * SECOND_MS;
const FREE_REQUESTS = 10;

const ADD_COMMENT = `mutation ($id: ID!, $body: String!, $thread: ID) {
  addDiscussionComment(input: { discussionId: $id, body: $body, replyToId: $thread }) { comment { id } } }`;
const Added = v.object({ addDiscussionComment: v.object({ comment: v.object({ id: v.string() }) }) });

export function connect(target: GithubTarget, { name: chamber, env }: ChannelAccess): TwoWayConnection {
  const github = new Github(target.endpoint ?? DEFAULT_ENDPOINT, env);
  const id = target.discussion_node_id;
  // Only the teams of the repository's owner can be mentioned, so a package name such as @types/node stays as it is.
  const teamMention = new RegExp(`@(?=${target.repo.replace(/\/.*|[^\w-]/g, "")}/)`, "gi");
  let self = target.self_login;
  return {
    target,
    gapMs: SECOND_MS,
    secrets: () => github.secrets(),

    pack: (post) =>
      splitText(defuse(titled(chamber, post), teamMention), COMMENT_LENGTH).map((part) => async (signal) => {
        const thread = post.answers?.github_thread;
        await github.ask(ADD_COMMENT, { id, thread, body: `${OWN_MARK}\n\n${part}` }, Added, signal);
      }),

    async pull(cursor, sinceAt, signal) {
      self ??= await whoAmI(github, signal);
      const allow = target.allow ?? [self];
      const mark = readMarkOf(cursor);
      const listing = await listComments(github, id, null, signal);
      let unread = listing.comments.filter((one) => !mark || (one.createdAt >= mark.untilAt && !mark.ids.has(one.id)));
      // cryochamber read up to its cursor, and left no mark on the comments that it made as the user.
      const isRecent = ({ createdAt }: { createdAt: number }): boolean => createdAt + SECOND_MS > sinceAt;
      if (!mark && typeof cursor.last_read_cursor === "string") {
        const later = new Set(
          (await listComments(github, id, cursor.last_read_cursor, signal)).comments.map((one) => one.id),
        );
        unread = unread.filter((one) => later.has(one.id) || isRecent(one));
      }
      const isOurs = (comment: Comment): boolean =>
        comment.body.startsWith(OWN_MARK) || (!mark && comment.author?.login === self && !isRecent(comment));
      const comments = await readComments(
        github,
        unread.map((one) => one.id),
        signal,
      );
      return {
        posts: comments.filter((comment) => !isOurs(comment)).map((comment) => incoming(target, allow, comment)),
        cursor: cursorAfter(listing, mark),
        restMs: listing.requests > FREE_REQUESTS ? listing.requests * REST_PER_REQUEST_MS : 0,
      };
    },
  };
}

function incoming({ repo, discussion_number }: GithubTarget, allow: string[], comment: Comment): Incoming {
  const { id, databaseId, createdAt, author, editor, body, url, replyTo } = comment;
  // A maintainer can rewrite anyone's comment.
  const strangers = (editor ? [author, editor] : [author]).filter((actor) => !isAllowed(allow, actor));
  return {
    id: String(databaseId ?? id.replace(/\W/g, "")),
    at: createdAt,
    from: loginOf(author),
    subject: `GitHub ${repo}#${discussion_number}`,
    body,
    fields: { url, ...(replyTo && { reply_to: replyTo.url, github_thread: replyTo.id }) },
    answered: async () => (replyTo?.body.startsWith(OWN_MARK) ? replyTo.body.slice(OWN_MARK.length).trim() : undefined),
    stranger: strangers.length > 0 ? loginOf(strangers[0] ?? null) : null,
  };
}

/** A number is always an id, since anyone could register it as a login. */
function isAllowed(allow: string[], actor: Actor): boolean {
  return allow.some(
    (name) =>
      name === EVERYONE ||
      (/^\d+$/.test(name) ? Number(name) === actor?.databaseId : name.toLowerCase() === loginOf(actor).toLowerCase()),
  );
}

function loginOf(actor: Actor): string {
  if (!actor) return "(a deleted account)";
  return actor.__typename === "Bot" ? `${actor.login}[bot]` : actor.login;
}
