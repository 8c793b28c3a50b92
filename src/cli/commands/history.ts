import { readHistory } from "../../chamber/history.ts";
import { durationOf, outcomeOf } from "../../core/record-text.ts";
import { clip, oneLine } from "../../core/text.ts";
import type { Invocation } from "../invocation.ts";
import { print, printJson, printStyled } from "../output.ts";
import { table } from "../style.ts";
import { describeUsage } from "../views/session.ts";

/** Reads the file itself, since all of a long history is more than a daemon should put in one reply. */
export async function history(invocation: Invocation): Promise<void> {
  const asJson = invocation.flag("json");
  const loop = invocation.text("loop");
  const [failed, since] = [invocation.flag("failed"), invocation.text("since")];
  const records = readHistory(invocation.paths, {
    loop,
    failed,
    sinceAt: since === undefined ? 0 : await startOf(invocation, since),
    limit: invocation.count("limit") ?? (asJson || since !== undefined ? null : 20),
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
      record.error ? oneLine(record.error) : clip(oneLine(record.summary ?? ""), 60),
    ]);
  if (asJson) printJson(records);
  else if (records.length === 0 && (failed || since)) print(`No ${failed ? "failed " : ""}session was found.`);
  else if (records.length === 0)
    print(
      loop
        ? `No session of a loop "${loop}" has ended. \`cryo loop list\` names the loops.`
        : "No session has ended yet.",
    );
  else printStyled(table(["#", "LOOP", "STARTED", "TOOK", "TRIGGER", "OUTCOME", "SPEND", "SUMMARY OR ERROR"], rows()));
}

/** A date is in the chamber's zone, so the settings are read only for this. */
async function startOf({ paths }: Invocation, since: string): Promise<number> {
  const { Chamber } = await import("../../app/chamber.ts");
  return (await import("../../core/time/since.ts")).parseSince(since, Date.now(), new Chamber(paths).zone);
}
