import type { Letter } from "./state.ts";
import { log, mustWrite, type Turn } from "./turn.ts";

export interface Alert {
  subject: string;
  body: string;
  action?: string;
  target?: string;
}

/** Names an alert that must not repeat. It is quiet until `quietUntilAt`, or with none until `forgetNotice`. */
export interface Notice {
  key: string;
  quietUntilAt?: number;
}

export function raiseAlert(turn: Turn, { subject, body, action = "alert", target = "operator" }: Alert): void {
  log(turn, `ALERT: ${subject}. ${body}`);
  if (turn.settings.fallbackAlert === "none") return;
  post(turn, "outbox", { from: "cryo", subject, body, fields: { fallback_action: action, fallback_target: target } });
  if (turn.settings.fallbackAlert === "notify") turn.effects.push({ type: "desktop", title: subject, text: body });
}

export function noticeOnce(turn: Turn, notice: Notice, alert: Alert): void {
  if (!silence(turn, notice)) raiseAlert(turn, alert);
}

/** Keeps an alert quiet, or prolongs its quiet. Returns whether it was quiet already. */
export function silence(turn: Turn, { key, quietUntilAt }: Notice): boolean {
  const earlier = turn.state.noticed.find((notice) => notice.key === key);
  if (earlier) earlier.quietUntilAt = quietUntilAt ?? null;
  else turn.state.noticed.push({ key, quietUntilAt: quietUntilAt ?? null });
  return earlier !== undefined;
}

export function forgetNotice({ state }: Turn, key: string): void {
  state.noticed = state.noticed.filter((notice) => notice.key !== key);
}

export function expireNotices({ state, now }: Turn): void {
  state.noticed = state.noticed.filter(({ quietUntilAt }) => quietUntilAt === null || quietUntilAt > now);
}

export function post(turn: Turn, box: "inbox" | "outbox", letter: Letter): void {
  mustWrite(turn, { type: "post", box, letter });
}

/** News for main. It wakes main even where the user's own mail doesn't. */
export function tellMain(turn: Turn, subject: string, body: string): void {
  post(turn, "inbox", { from: "cryo", subject, body, fields: {} });
  if (!turn.settings.watchInbox) turn.state.main.request ??= { askedAt: turn.now, force: false };
}
