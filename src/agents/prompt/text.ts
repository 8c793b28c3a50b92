import { clip } from "../../core/text.ts";

/** The prompt's limit is in bytes, since a custom agent gets it as one argument. */
export function clipBytes(text: string, maxBytes: number): string {
  let clipped = clip(text, maxBytes);
  while (Buffer.byteLength(clipped) > maxBytes) clipped = clip(clipped, Math.floor(clipped.length * 0.9));
  return clipped;
}

export function section(title: string, parts: (string | false | null | undefined)[], maxBytes: number): string {
  const body = parts.filter(Boolean).join("\n");
  return body ? `\n\n## ${title}\n\n${clipBytes(body, maxBytes)}` : "";
}

/** Marks text off as data. `tag` changes with each session, and text that has guessed it still can't close the block. */
export function dataBlock(tag: string, label: string, text: string): string {
  return `<data-${tag} ${label}>\n${text.replaceAll(`</data-${tag}`, `<?data-${tag}`)}\n</data-${tag}>`;
}
