import { costOf } from "../../core/cost.ts";
import { progressLine } from "../../core/record-text.ts";
import { clip, fenced, oneLine, plural } from "../../core/text.ts";
import type { Status } from "../../protocol/status.ts";
import { withoutRepeats } from "../../protocol/views.ts";

const LINE_LENGTH = 400;
const MAX_LISTED = 8;

/** Short enough for a phone. It quotes the agent, and so is fenced. */
export function statusText({ phase, reason, attention, latest, inbox, next_run, spend, progress }: Status): string {
  const { sessions, cost_usd } = spend.today;
  const waiting = withoutRepeats(attention);
  const unlisted = waiting.length - MAX_LISTED;
  const lines = [
    `${phase}: ${reason}`,
    progress && `Progress: ${progressLine(progress)}`,
    next_run && `Next run: ${next_run}`,
    inbox > 0 && `Inbox: ${plural(inbox, "message")}`,
    latest && `Session ${latest.session}: ${latest.outcome}. ${latest.summary ?? ""}`,
    `Today: ${plural(sessions, "session")}${cost_usd === null ? "" : `, ${costOf(spend.today)}`}`,
    ...waiting.slice(0, MAX_LISTED).map(({ text }) => `! ${text}`),
    unlisted > 0 && `! and ${unlisted} more`,
  ];
  return fenced(lines.flatMap((line) => (line ? clip(oneLine(line), LINE_LENGTH) : [])).join("\n"), "text");
}
