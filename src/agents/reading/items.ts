import { stripVTControlCharacters } from "node:util";
import { clip, clipStart } from "../../core/text.ts";
import type { OutputItem } from "../../core/vocabulary.ts";
import { fields, text } from "./json.ts";

export const MAX_TEXT_LENGTH = 16_000;
const MAX_TOOL_LENGTH = 4000;
const TELLING_ARGUMENTS = ["command", "file_path", "filePath", "pattern", "path", "dir_path", "url", "query"];

export function textItems(said: string): OutputItem[] {
  const plain = stripVTControlCharacters(clip(said, MAX_TEXT_LENGTH)).trimEnd();
  return plain === "" ? [] : [{ kind: "text", text: plain }];
}

export function toolCall(name: string, input: unknown): OutputItem {
  return { kind: "tool_call", name: clip(name, 100), text: describeInput(input) };
}

export function toolResult(output: string, failed: boolean): OutputItem {
  return { kind: "tool_result", text: stripVTControlCharacters(clipStart(output, MAX_TOOL_LENGTH)).trimEnd(), failed };
}

/** The argument that tells a person what a call does, or else all the plain ones. */
export function describeInput(input: unknown): string {
  const named = fields(input);
  const telling = [input, ...TELLING_ARGUMENTS.map((key) => named[key])].map(text).find(Boolean);
  const plain = Object.entries(named).filter(([, value]) => typeof value !== "object");
  return clip(telling ?? plain.map(([key, value]) => `${key}=${value}`).join(" "), MAX_TOOL_LENGTH);
}
