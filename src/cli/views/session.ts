import { costOf } from "../../core/cost.ts";
import { type FileChange, heldGroups } from "../../core/file-change.ts";
import { durationOf, outcomeOf, ownerOf, sinceFailure } from "../../core/record-text.ts";
import { clip, oneLine, plural } from "../../core/text.ts";
import { totalTokens } from "../../core/usage.ts";
import type { CheckRecord } from "../../core/vocabulary.ts";
import { type HistoryRecord, isFailure, type Message, type OutputItem } from "../../core/vocabulary.ts";
import type { Success } from "../../protocol/requests.ts";
import type { SearchHit, SessionRecord } from "../../protocol/sessions.ts";
import { bold, cyan, dim, plain, red } from "../style.ts";

const LAST_LINES = 20;
const SHOWN_CHANGES = 50;

export function sessionScreen(record: SessionRecord, asked: { transcript: boolean; prompt: boolean }): string {
  const { session, started_at, ended_at, outcome, cause, changes } = record;
  const took = ended_at && durationOf({ started_at, ended_at });
  const facts = {
    Started: `${started_at.replace(/\.\d+/, "")}${took ? `, and took ${took}` : ""}`,
    Trigger: record.trigger,
    Agent: [record.agent, record.provider && `on ${record.provider}`].filter(Boolean).join(" "),
    "Exit code": record.exit_code ? String(record.exit_code) : null,
    Spend: describeUsage(record),
  };
  const changed = [
    ...changeLines(changes.filter(({ held }) => !held)),
    ...heldGroups(changes).flatMap((group) => [`${group.title}:`, ...changeLines(group.changes)]),
  ];
  const missing = record.messages.filter((name) => !record.mail.some((message) => message.name === name));
  const hasFailed = outcome !== null && isFailure(outcome);
  const showsEnd = record.running || (hasFailed && cause !== "validation");
  const note = footnote(record, asked.transcript);
  return paragraphs([
    [
      bold(`Session ${session} of ${ownerOf(record)}: ${outcomeOf(record)}`),
      ...(record.error ? [red(`Error: ${record.error.replace(/^error: /i, "")}`)] : []),
      ...[sinceFailure(record) ?? []].flat(),
      ...Object.entries(facts).flatMap(([label, value]) => (value ? plain(`${label}: ${oneLine(value)}`) : [])),
    ].join("\n"),
    block("Summary", record.summary ?? ""),
    block("Notes", record.notes.join("\n")),
    block("Mail", [...record.mail.map(describeMessage), ...missing.map((name) => `${name} (gone)`)].join("\n\n")),
    block("Replies", record.replies.map(describeMessage).join("\n\n")),
    ...record.checks.map((check) => checkBlock(check, asked.transcript || !check.ok)),
    block(`Changed files${record.undone ? ", since undone" : ""} (cryo diff ${session})`, changed.join("\n")),
    asked.prompt ? block("Prompt", record.prompt ?? "") : "",
    asked.transcript && record.transcript.length > 0
      ? [bold("Transcript"), ...record.transcript.map(describeItem)].join("\n")
      : block("Last output", showsEnd ? lastLines(record.transcript.map(({ text }) => text).join("\n")) : ""),
    note && dim(note),
  ]);
}

function changeLines(changes: FileChange[]): string[] {
  const lines = changes.slice(0, SHOWN_CHANGES).map(({ path, change }) => `${change.padEnd(8)}${oneLine(path)}`);
  return changes.length > SHOWN_CHANGES ? [...lines, `and ${changes.length - SHOWN_CHANGES} more`] : lines;
}

export function checkBlock({ name, ok, exit_code, output }: CheckRecord, isWhole: boolean): string {
  const verdict = ok ? "passed" : `did not pass (${exit_code === null ? "no exit code" : `code ${exit_code}`})`;
  return block(`${name} ${verdict}`, isWhole ? output : lastLines(output)) || bold(`${name} ${verdict}`);
}

function footnote({ kept, session, transcript_length }: SessionRecord, hasTranscript: boolean): string {
  if (!kept) return "Only its line of history is kept.";
  if (transcript_length === 0) return "It has printed nothing.";
  return hasTranscript ? "" : `\`cryo show ${session} --transcript\` has the whole output.`;
}

function describeMessage({ name, from, subject, body, ...rest }: Message): string {
  return [`${subject} (from ${from})`, body?.trimEnd() ?? `(the file ${name})`, ...extrasOf(rest)].join("\n");
}

function describeItem(item: OutputItem): string {
  if (item.kind === "text") return plain(item.text);
  const indented = (text: string): string => text.replace(/^/gm, "  ");
  if (item.kind === "tool_result") return (item.failed ? red : dim)(indented(item.text));
  return `${cyan(`> ${item.name}`)} ${plain(item.text)}${item.input ? `\n${plain(indented(item.input))}` : ""}`;
}

function lastLines(text: string): string {
  const lines = text.trimEnd().split("\n");
  const last = lines.slice(-LAST_LINES).map((line) => clip(line, 500));
  return (lines.length > LAST_LINES ? ["…", ...last] : last).join("\n");
}

export function describeUsage(record: Pick<HistoryRecord, "tokens" | "cost_usd" | "cost_estimated">): string {
  const count = totalTokens(record.tokens);
  return [count !== null && plural(count, "token"), costOf(record)].filter(Boolean).join(", ");
}

export function renderMessage({ name, from, subject, timestamp, body, ...rest }: Message): string {
  const text = [body ?? `(the file messages/outbox/${name})`, ...extrasOf(rest)].filter(Boolean).join("\n");
  return `${bold(subject)} ${dim(`from ${from}, ${timestamp}`)}\n${plain(text)}\n`;
}

/** A line for each attachment, and one for a question's id and choices. */
export function extrasOf({
  fields,
  attachments = [],
  choices = [],
}: Pick<Message, "fields" | "attachments" | "choices">): string[] {
  const id = fields.question_id;
  const question = id ? ` for ${id}` : "";
  return [
    ...attachments.map((path) => `Attached: ${path}`),
    ...(choices.length > 0 ? [`Choices${question}: ${choices.join(" | ")}`] : id ? [`Question ${id}`] : []),
  ];
}

export function describeHits({ data, message }: Success<SearchHit[]>): string {
  const hits = data.map(({ kind, session, at, path, excerpt }) => {
    const place = [at.replace(/\.\d+/, ""), session === null ? kind : `${kind} of session ${session}`, path];
    return `${place.join("  ")}\n  ${excerpt}`;
  });
  return [...hits, message].join("\n");
}

export function block(title: string, text: string): string {
  return text.trim() && `${bold(title)}\n${plain(text.trimEnd()).replace(/^/gm, "  ")}`;
}

export function paragraphs(parts: string[]): string {
  return parts.filter(Boolean).join("\n\n");
}
