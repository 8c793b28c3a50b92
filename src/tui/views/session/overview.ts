import { costOf, durationOf } from "../../../core/record-text.ts";
import type { Message } from "../../../core/vocabulary.ts";
import type { CheckRecord, SessionRecord } from "../../../protocol/sessions.ts";
import type { Status } from "../../../protocol/status.ts";
import { compact, dayAndClock, runningFor } from "../../format.ts";
import { markdown } from "../../markdown.ts";
import { hang, wrap } from "../../text.ts";
import { bold, dim, mark, red } from "../../theme.ts";
import { facts, section } from "../../widgets/page.tsx";
import { itemLines, lastLines } from "../output.ts";
import { changeLines } from "./changes.tsx";

const OUTPUT_LINES = 12;

/** Why it failed, then what it was asked, what it answered and what it changed. */
export function overview(record: SessionRecord, status: Status, width: number): string[] {
  const { session, outcome, cause, error, checks } = record;
  const state = outcome ? mark(outcome, cause ? `${outcome} (${cause})` : outcome) : mark("running");
  const output = lastLines(record.transcript, OUTPUT_LINES, (item) => itemLines(item, width, false));
  return [
    `${bold(`Session ${session}`)}  ${state}`,
    ...(error ? wrap(red(error), width) : []),
    "",
    ...figures(record, status, width),
    ...section(
      "Checks",
      checks.flatMap((check) => checkHeading(check, width)),
    ),
    ...section("Mail", messageLines(record.mail, wrap, width)),
    ...section("Replies", messageLines(record.replies, markdown, width)),
    ...section("Changed files", changeLines(record.changes, width)),
    ...section("End of the transcript", output),
    ...(record.kept ? [] : ["", ...wrap(dim("Only its line of history is kept."), width)]),
  ];
}

export function checkHeading({ name, ok, exit_code, error }: CheckRecord, width: number): string[] {
  const title = ok ? mark("ok", name) : mark("failed", exit_code === null ? name : `${name} (exit ${exit_code})`);
  return [title, ...(error && !ok ? hang("  ", error, width) : [])];
}

function figures(record: SessionRecord, status: Status, width: number): string[] {
  const { started_at, ended_at } = record;
  const length = ended_at ? `took ${durationOf({ started_at, ended_at })}` : `has run for ${runningFor(started_at)}`;
  const tokens = Object.entries(record.tokens).flatMap(([kind, count]) =>
    count === null ? [] : `${compact(count)} ${kind}`,
  );
  return facts(
    [
      ["Loop", `${record.loop} (${record.trigger})`],
      ["Started", `${dayAndClock(started_at, status)}, and ${length}`],
      ["Agent", record.agent],
      ["Provider", record.provider],
      ["Exit code", record.exit_code ? String(record.exit_code) : null],
      ["Tokens", tokens.join(", ")],
      ["Cost", costOf(record)],
      ["Summary", record.summary],
      ["Notes", record.notes?.map((note) => `• ${note}`).join("\n")],
      ["Mail", record.mail.length === 0 && record.messages?.join("\n")],
    ],
    width,
  );
}

function messageLines(messages: Message[], layOut: typeof wrap, width: number): string[] {
  return messages.flatMap(({ from, body, name }) =>
    [dim(from === "human" ? "you" : from), ...(body === null ? wrap(name, width - 2) : layOut(body, width - 2))].map(
      (line) => `${dim("▎")} ${line}`,
    ),
  );
}
