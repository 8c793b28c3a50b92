import { readHistory } from "../../chamber/history.ts";
import { durationOf, outcomeOf } from "../../core/record-text.ts";
import { clip, oneLine } from "../../core/text.ts";
import type { Invocation } from "../invocation.ts";
import { print, printJson, printStyled } from "../output.ts";
import { table } from "../style.ts";
import { describeUsage } from "../views/history.ts";

/** Reads the file itself, since all of a long history is more than a daemon should put in one reply. */
export function history(invocation: Invocation): void {
  const asJson = invocation.flag("json");
  const loop = invocation.text("loop");
  const records = readHistory(invocation.paths, {
    loop,
    limit: invocation.count("limit") ?? (asJson ? null : 20),
  });
  const rows = (): string[][] =>
    records.map((record) => [
      String(record.session),
      record.loop,
      record.started_at.replace(/\.\d+/, ""),
      durationOf(record),
      record.trigger,
      outcomeOf(record),
      describeUsage(record) || "-",
      clip(oneLine(record.summary ?? ""), 60),
    ]);
  if (asJson) printJson(records);
  else if (records.length === 0)
    print(
      loop
        ? `No session of a loop "${loop}" has ended. \`cryo loop list\` names the loops.`
        : "No session has ended yet.",
    );
  else printStyled(table(["#", "LOOP", "STARTED", "TOOK", "TRIGGER", "OUTCOME", "SPEND", "SUMMARY"], rows()));
}
