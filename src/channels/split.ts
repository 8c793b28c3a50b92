/** An agent that sends a whole log must not flood a chat, or use up a day's allowance of posts. */
export const MAX_PARTS = 25;
export const CUT_SHORT = "\n\n(The rest is too long to post. `cryo receive` prints all of it.)";

/**
 * Cuts text into parts of at most `limit`, at a line or a word where one is near. Services count characters in different
 * ways, and none counts more than UTF-16 does; one that counts bytes passes its own `sizeOf`. A limit may depend on where
 * in the text the part begins.
 */
export function splitText(
  text: string,
  limits: number | ((start: number) => number),
  sizeOf: (text: string) => number = lengthOf,
): string[] {
  const parts: string[] = [];
  for (let rest = text; rest.trim(); ) {
    const limit = typeof limits === "number" ? limits : limits(text.length - rest.length);
    if (parts.length === MAX_PARTS - 1 && headOf(rest, limit, sizeOf) !== rest)
      return [...parts, headOf(rest, Math.max(0, limit - CUT_SHORT.length), sizeOf) + CUT_SHORT];
    const part = headOf(rest, limit, sizeOf);
    // Services refuse a blank post.
    if (part.trim()) parts.push(part);
    rest = rest.slice(part.length);
  }
  return parts;
}

function headOf(text: string, limit: number, sizeOf: (text: string) => number): string {
  let head = text.slice(0, limit);
  // No code unit takes more than three bytes.
  while (sizeOf(head) > limit) head = head.slice(0, -Math.ceil((sizeOf(head) - limit) / 3));
  if (head === text) return head;
  const breaks = ["\n\n", "\n", " "].map((gap) => head.lastIndexOf(gap) + gap.length);
  const end = breaks.find((index) => index > head.length / 2 && index > 2);
  return end ? head.slice(0, end) : head.replace(/[\ud800-\udbff]$/, "");
}

function lengthOf({ length }: string): number {
  return length;
}
