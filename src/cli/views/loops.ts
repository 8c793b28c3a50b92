import { durationOf, outcomeOf } from "../../core/record-text.ts";
import { clip, clipMiddle, clipStart, oneLine } from "../../core/text.ts";
import { formatRelative } from "../../core/time/duration.ts";
import { onClockOf, spokenTime } from "../../core/time/spoken.ts";
import type { LoopDetails, LoopInfo } from "../../protocol/loops.ts";
import { hiddenHold } from "../../protocol/views.ts";
import { bold, dim, plain, table } from "../style.ts";
import { block, checkBlock, paragraphs } from "./session.ts";

const SHOWN_OUTPUT = 1500;

export function loopTable(loops: LoopInfo[], now: number): string {
  const relative = (time: string | null): string => (time ? formatRelative(Date.parse(time), now) : "-");
  const rows = loops.map((loop) => [
    loop.name,
    clip(oneLine(loop.schedule), 48),
    stateOf(loop),
    relative(loop.next_run),
    relative(loop.last_run),
    String(loop.run_count),
    String(loop.error_count),
  ]);
  const reasons = loops.flatMap(({ name, reason }) => (reason ? dim(`${name}: ${oneLine(reason)}`) : []));
  return paragraphs([table(["NAME", "TRIGGER", "STATUS", "NEXT", "LAST", "RUNS", "FAILED"], rows), reasons.join("\n")]);
}

function stateOf(loop: LoopInfo): string {
  return [loop.status, hiddenHold(loop)].filter(Boolean).join(", ");
}

export function loopScreen(loop: LoopDetails, now: number): string {
  const { file, check, worktree, changes, last_result: result } = loop;
  const at = (time: string | null): string | null =>
    time && `${spokenTime(time, onClockOf(time, now))} (${formatRelative(Date.parse(time), now)})`;
  const facts = {
    Status: [stateOf(loop), loop.reason].filter(Boolean).join(". "),
    Trigger: loop.schedule,
    "Next run": at(loop.next_run),
    "Last run": at(loop.last_run),
    "Last result":
      result && `${result.ok ? "passed" : "failed"}${result.session ? ` (\`cryo show ${result.session}\`)` : ""}`,
    Runs: `${loop.run_count}, of which ${loop.error_count} failed (${loop.consecutive_failures} in a row)`,
    Worktree: worktree && `${worktree.dir}, on ${worktree.branch}`,
    "Changed files": clip(changes.join(", "), 400),
    "Last check": check && `${check.ok ? "passed" : "did not pass"}, ${at(check.at)}`,
  };
  const sessions = loop.sessions.map(
    (record) =>
      `${record.session}  ${outcomeOf(record)} in ${durationOf(record)}  ${clip(oneLine(record.error ?? record.summary ?? ""), 80)}`,
  );
  return paragraphs([
    [
      bold(`Loop ${loop.name}`),
      ...Object.entries(facts).flatMap(([label, value]) => (value ? plain(`${label}: ${oneLine(value)}`) : [])),
    ].join("\n"),
    loop.checks.some(({ name, output }) => name === "when" && output.endsWith(check?.output.slice(1) ?? ""))
      ? ""
      : block("Output of the last check", clipStart(check?.output ?? "", SHOWN_OUTPUT)),
    ...loop.checks.map((kept) => checkBlock(kept, !kept.ok)),
    block("Last error", clipMiddle(loop.last_error ?? "", SHOWN_OUTPUT)),
    block("Latest sessions", sessions.join("\n")),
    file ? block(`${file.path}, as loaded`, file.text) : block("Task", loop.action.text),
  ]);
}
