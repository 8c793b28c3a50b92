import { oneLine } from "../core/text.ts";
import type { Post } from "./connection.ts";

/** Says which chamber speaks, since several may share one phone. */
export function titleOf(chamber: string, { subject }: Post): string {
  return `${chamber}: ${subject}`;
}

/** A post as Markdown, under its title. `bold` is the service's mark for it. */
export function titled(chamber: string, post: Post, bold: string = "**"): string {
  return `${bold}${titleOf(chamber, post)}${bold}\n\n${post.body}`;
}

/** Puts a zero-width space after each `@` that `mention` matches, so that it reads the same and notifies nobody. */
export function defuse(text: string, mention: RegExp): string {
  return text.replace(mention, "@\u200b");
}

export const EDIT_UNREAD =
  "Your edit was not received: the agent has the post as it first was. Send the change as a new post.";

/** `what` is the service's own name for a kind of content. */
export function unreadable(what: string): string {
  return `Part of this post was not received, since cryo can't read it (${what}). Send it as text or as a file.`;
}

export function quoted(text: string): string {
  return text.replace(/^/gm, "> ");
}

/** Its first row is taken for the heading, which Markdown can't do without. */
export function tableOf(rows: string[][]): string {
  const [head = [], ...rest] = rows.map((row) => row.map((cell) => oneLine(cell).replaceAll("|", "\\|")));
  return [head, head.map(() => "---"), ...rest].map((row) => `| ${row.join(" | ")} |`).join("\n");
}

export function paragraphs(texts: (string | false | null | undefined)[]): string {
  return texts.filter(Boolean).join("\n\n");
}
