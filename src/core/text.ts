// biome-ignore-all lint/suspicious/noControlCharactersInRegex: finding control characters is this file's job

const CONTROLS = /[\u0000-\u001f\u007f-\u009f\u2028\u2029]/g;
const CONTROLS_BUT_LAYOUT = /[\u0000-\u0008\u000b-\u001f\u007f-\u009f\u202a-\u202e\u2066-\u2069]/g;
const SHORT_ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t" };

function escapeCharacter(character: string): string {
  return SHORT_ESCAPES[character] ?? `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
}

/** Escapes every line break and control character, so that the text can't start a line of its own. */
export function escapeLine(text: string): string {
  return text.replace(CONTROLS, escapeCharacter);
}

/** Keeps lines and tabs, and escapes whatever else could steer a terminal. */
export function printable(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(CONTROLS_BUT_LAYOUT, escapeCharacter);
}

/** Folds text into one line of single spaces. */
export function oneLine(text: string): string {
  return text.replace(CONTROLS, " ").replace(/\s+/g, " ").trim();
}

export function clip(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  return `${text.slice(0, maxLength - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** Like `clip`, but keeps the end, which is where a command says what went wrong. */
export function clipStart(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  return `…${text.slice(1 - maxLength).replace(/^[\udc00-\udfff]/, "")}`;
}

/** Keeps the first words, which say what ran, and the end, which says how it went. */
export function clipMiddle(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  const start = clip(text, Math.floor(maxLength / 4));
  return start + clipStart(text, maxLength - start.length + 1).slice(1);
}

/** A Markdown code block that the text can't close. */
export function fenced(text: string, language: string = ""): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = "`".repeat(longest + 1);
  return `${fence}${language}\n${text.trimEnd()}\n${fence}`;
}

export function plural(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? "" : "s"}`;
}

export function dollars(amount: number): string {
  return `$${amount.toFixed(amount > 0 && amount < 0.01 ? 4 : 2)}`;
}

/** A quick digest, for telling texts apart where nobody gains by a collision. */
export function fnv1a(text: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index += 1) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return hash >>> 0;
}
