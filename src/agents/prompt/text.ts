import type { Session } from "../../core/state/run.ts";
import { clip } from "../../core/text.ts";
import type { Mentions } from "../adapter.ts";

/** The prompt's limit is in bytes, since a custom agent gets it as one argument. */
export function clipBytes(text: string, maxBytes: number): string {
  let clipped = clip(text, Math.max(maxBytes, 3));
  while (Buffer.byteLength(clipped) > Math.max(maxBytes, 3)) clipped = clip(clipped, Math.floor(clipped.length * 0.9));
  return clipped;
}

type Part = string | false | null | undefined;

export function lines(parts: Part[]): string {
  return parts.filter(Boolean).join("\n");
}

export function section(title: string, parts: Part[], maxBytes: number = Infinity): string {
  const body = lines(parts);
  return body ? `\n\n## ${title}\n\n${clipBytes(body, maxBytes)}` : "";
}

/** The last of `items` that fit in `maxBytes`, as lines. */
export function lastThatFit(items: string[], maxBytes: number): string[] {
  let left = maxBytes;
  const firstLeftOut = items.findLastIndex((item) => {
    left -= Buffer.byteLength(item) + 1;
    return left < 0;
  });
  return items.slice(firstLeftOut + 1);
}

export function tagOf({ mark }: Session): string {
  return mark.slice(-8);
}

/** No argument can hold a NUL. */
export function withoutNul(text: string): string {
  return text.replaceAll("\0", " ");
}

/** Marks text off as data. `tag` changes with each session, and text that has guessed it still can't close the block. */
export function dataBlock(tag: string, label: string, text: string): string {
  return `<data-${tag} ${label}>\n${text.replaceAll(`</data-${tag}`, `<?data-${tag}`)}\n</data-${tag}>`;
}

/**
 * Keeps a CLI from expanding what looks like a mention, which it would do past its own permissions. Slash commands and
 * shell escapes need nothing: they count only at the start of a prompt, which is always cryo's own text.
 */
export function escapeMentions(prompt: string, mentions: Mentions | null): string {
  if (mentions === null) return prompt;
  const escaped = prompt.replace(mentions.breakAt, "\\");
  if (escaped === prompt) return prompt;
  return `${escaped}\nIn the text above, cryo added one backslash ${mentions.where} in places. Leave it out when you use that text.\n`;
}

export function startOf(text: string, maxBytes: number, path: string): string {
  return Buffer.byteLength(text) <= maxBytes ? text : `${clipBytes(text, maxBytes)}\n\nRead the rest in ${path}.`;
}
