import { ACP_FORMAT, AcpReader } from "../../agents/acp/reader.ts";
import type { OutputReader } from "../../agents/adapter.ts";
import { adapterFor } from "../../agents/registry.ts";
import { formatInAgentLogHeader } from "../../chamber/logs.ts";
import { cleanText } from "../../core/clean-text.ts";
import { clip } from "../../core/text.ts";
import type { OutputItem } from "../../core/vocabulary.ts";
import { bold, cyan, dim, plain, red } from "../style.ts";

const RESULT_LINES = 8;
const KEPT_READERS = 64;

/** Turns the lines of `cryo-agent.log` into a transcript. Each session's header says whose records follow. */
export function transcriber(): (line: string) => string[] {
  let reader: OutputReader | undefined;
  /** By header. Sessions that run at once take turns in the log, and each goes on where it left off. */
  const readers = new Map<string, OutputReader | undefined>();
  return (line) => {
    const format = formatInAgentLogHeader(line);
    if (format !== undefined) {
      reader =
        readers.get(line) ?? (format === ACP_FORMAT ? new AcpReader(null) : adapterFor([format])?.createReader(null));
      readers.delete(line);
      readers.set(line, reader);
      for (const oldest of [...readers.keys()].slice(0, -KEPT_READERS)) readers.delete(oldest);
      return [bold(line)];
    }
    if (!reader) return [plain(cleanText(line))];
    if (line.startsWith("{"))
      return reader.read("stdout", line, Date.now()).flatMap((item) => (item.text ? renderItem(item) : []));
    return reader.read("stderr", line, Date.now()).map(({ text }) => dim(text));
  };
}

function renderItem(item: OutputItem): string {
  if (item.kind === "text") return plain(item.text);
  if (item.kind === "tool_call") return `${cyan(`> ${item.name}`)} ${plain(clip(item.text, 1000))}`;
  const lines = item.text.trimEnd().split("\n");
  const shown = [
    ...lines.slice(0, RESULT_LINES),
    ...(lines.length > RESULT_LINES ? [`… ${lines.length - RESULT_LINES} more lines`] : []),
  ];
  return (item.failed ? red : dim)(shown.map((text) => `  ${clip(text, 300)}`).join("\n"));
}
