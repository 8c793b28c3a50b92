import type { OutputItem } from "../../core/vocabulary.ts";
import { toolCall } from "../reading/items.ts";
import { type Fields, fields, list, text } from "../reading/json.ts";

/** What an agent has said of one tool call so far. It tells it in parts, each of which replaces some fields. */
export interface Call {
  /** The protocol's word for what it does, such as `edit` or `execute`. */
  kind: string;
  /** The agent's own name for the tool, if it gives one. */
  name: string;
  title: string;
  input: Fields;
  paths: string[];
  /** The new text of its diffs. */
  written: string;
  output: string;
}

/** The kinds of call that change files. */
export const CHANGES: string[] = ["edit", "delete", "move"];

const NO_CALL: Call = { kind: "other", name: "", title: "", input: {}, paths: [], written: "", output: "" };

export function updatedCall(update: Fields, call: Call = NO_CALL): Call {
  const content = list(update.content);
  const paths = [...list(update.locations), ...content].map(({ path }) => text(path)).filter(Boolean);
  const printed = content.map((block) => text(fields(block.content).text)).filter(Boolean);
  // Before a call runs, its content describes it.
  const output = update.status === "pending" ? "" : printed.join("\n") || text(update.rawOutput);
  return {
    kind: text(update.kind) || call.kind,
    name: nameIn(update) || call.name,
    title: text(update.title) || call.title,
    input: update.rawInput ? fields(update.rawInput) : call.input,
    paths: paths.length > 0 ? [...new Set(paths)] : call.paths,
    written: content.flatMap(({ newText }) => text(newText) || []).join("\n") || call.written,
    output: output || call.output,
  };
}

/** Gemini and Qwen Code were there before the protocol had a field for it. */
function nameIn({ name, _meta }: Fields): string {
  const { server_name, tool_name } = fields(fields(fields(_meta)["gemini-cli"]).mcp);
  return server_name ? `mcp__${text(server_name)}__${text(tool_name)}` : text(name) || text(fields(_meta).toolName);
}

/** Checkpoints tell the session's changes by these, so a command and an edit have the same shape as in the five CLIs. */
export function callItem({ kind, name, title, input, paths, written }: Call): OutputItem {
  if (CHANGES.includes(kind) && paths.length > 0) {
    const item = toolCall(kind, { path: paths.join(" "), ...(written ? { written } : input) });
    return { ...item, text: paths.join(" ") };
  }
  const item = toolCall(kind === "execute" ? "shell" : name || kind, input);
  return item.text ? item : { ...item, text: title };
}
