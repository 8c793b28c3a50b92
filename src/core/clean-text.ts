// biome-ignore-all lint/suspicious/noControlCharactersInRegex: finding control characters is this file's job
// biome-ignore lint/correctness/noNodejsModules: this function is pure
import { stripVTControlCharacters } from "node:util";
import { clip } from "./text.ts";
import type { OutputItem } from "./vocabulary.ts";

/** Going to the first column, which is how some progress bars return where others print `\r`. */
const TO_LINE_START = /\u001b\[[01]?G/g;
const ANY_CONTROL = /[\u0000-\u0008\u000b-\u001f\u007f\u009b]/;
const LEFTOVER_CONTROLS = /[\u0000-\u0008\u000b\u000c\u000e-\u001f\u007f]/g;

/** What a terminal would show in the end: no colours, and only the last state of a line that was redrawn. */
export function cleanText(output: string): string {
  if (!ANY_CONTROL.test(output)) return output;
  const plain = stripVTControlCharacters(output.replace(TO_LINE_START, "\r")).replace(LEFTOVER_CONTROLS, "");
  if (!plain.includes("\r")) return plain;
  return plain
    .split("\n")
    .map((line) => line.split("\r").findLast((state) => state.trim() !== "") ?? "")
    .join("\n");
}

/** Fits text into so many bytes of UTF-8 by leaving out its middle, and says so there. */
export function keepEnds(text: string, maxBytes: number): string {
  if (text.length * 3 <= maxBytes) return text;
  const bytes = new TextEncoder().encode(text);
  if (bytes.length <= maxBytes) return text;
  const half = Math.floor((maxBytes - gapNote(bytes.length).length - 4) / 2);
  const decode = (part: Uint8Array): string => new TextDecoder().decode(part).replace(/^\ufffd{1,3}|\ufffd$/g, "");
  return decode(bytes.subarray(0, half)) + gapNote(bytes.length - 2 * half) + decode(bytes.subarray(-half));
}

export function gapNote(bytes: number): string {
  return `\n[… ${bytes} bytes left out …]\n`;
}

const MAX_ITEM_BYTES = 64 * 1024;
/** So many characters fit an item, whatever they are. */
const SAFE_LENGTH = Math.floor(MAX_ITEM_BYTES / 3);

type Mask = (text: string) => string;

/** Masks twice, since a colour code may stand inside a secret, and a `\r` in one may hide its start. */
export function cleanAndMask(output: string, mask: Mask): string {
  const masked = mask(output);
  const clean = cleanText(masked);
  return clean.length === masked.length ? clean : mask(clean);
}

/** Makes an item fit to keep and show. It is masked before it is cut, or a cut could leave half of a secret. */
export function presentable(item: OutputItem, mask: Mask): OutputItem[] {
  const fit = (text: string, maxBytes: number): string => keepEnds(cleanAndMask(text, mask).trimEnd(), maxBytes);
  if (item.kind !== "tool_call") {
    const text = fit(item.text, MAX_ITEM_BYTES);
    return item.kind === "text" && text === "" ? [] : [{ ...item, text }];
  }
  const input = item.input ? fit(item.input, MAX_ITEM_BYTES - Math.min(3 * item.text.length, MAX_ITEM_BYTES / 2)) : "";
  const text = fit(item.text, MAX_ITEM_BYTES - new TextEncoder().encode(input).length);
  return [{ kind: "tool_call", name: clip(mask(item.name), 100), text, ...(input && { input }) }];
}

/** A script's clean output, in items of whole lines, so that only a line that is too long by itself is cut. */
export function scriptItems(lines: string): OutputItem[] {
  const items: OutputItem[] = [];
  for (let from = 0; from < lines.length; ) {
    const lastFitting = lines.lastIndexOf("\n", from + SAFE_LENGTH);
    const end = lastFitting >= from ? lastFitting : lines.indexOf("\n", from);
    items.push({ kind: "text", text: keepEnds(lines.slice(from, end < 0 ? undefined : end), MAX_ITEM_BYTES) });
    from = end + 1 || lines.length;
  }
  return items;
}
