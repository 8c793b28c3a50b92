import type { Letter } from "./state/state.ts";
import { log, mustWrite, type Transaction } from "./transaction.ts";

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

export function raiseAlert(tx: Transaction, { subject, body, action = "alert", target = "operator" }: Alert): void {
  log(tx, `ALERT: ${subject}. ${body}`);
  if (tx.settings.fallbackAlert === "none") return;
  post(tx, { from: "cryo", subject, body, fields: { fallback_action: action, fallback_target: target } });
  if (tx.settings.fallbackAlert === "notify") tx.effects.push({ type: "desktop", title: subject, text: body });
}

export function noticeOnce(tx: Transaction, notice: Notice, alert: Alert): void {
  if (!silence(tx, notice)) raiseAlert(tx, alert);
}

/** Keeps an alert quiet, or prolongs its quiet. Returns whether it was quiet already. */
export function silence(tx: Transaction, { key, quietUntilAt }: Notice): boolean {
  const earlier = tx.state.noticed.find((notice) => notice.key === key);
  if (earlier) earlier.quietUntilAt = quietUntilAt ?? null;
  else tx.state.noticed.push({ key, quietUntilAt: quietUntilAt ?? null });
  return earlier !== undefined;
}

export function forgetNotice({ state }: Transaction, key: string): void {
  state.noticed = state.noticed.filter((notice) => notice.key !== key);
}

export function expireNotices({ state, now }: Transaction): void {
  state.noticed = state.noticed.filter(({ quietUntilAt }) => quietUntilAt === null || quietUntilAt > now);
}

/** Returns the name that its file will have. */
export function post(tx: Transaction, letter: Letter): string {
  const { id, orderAt } = mustWrite(tx, { type: "post", box: "outbox", letter });
  return messageName(orderAt, letter.subject, id);
}

/** Returns the id in its file's name. */
export function tellMain(tx: Transaction, subject: string, body: string): string {
  return mailMain(tx, { from: "cryo", subject, body, fields: {} });
}

/** It wakes main even where mail that is dropped in doesn't. */
export function mailMain(tx: Transaction, letter: Letter): string {
  if (!tx.settings.watchInbox) tx.state.main.request ??= { askedAt: tx.now, force: false };
  return mustWrite(tx, { type: "post", box: "inbox", letter }).id;
}

/** Sorts by time, and `id` keeps two messages of one millisecond apart. */
export function messageName(at: number, subject: string, id: string): string {
  const slug = subject
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .slice(0, 40)
    .replace(/^-|-$/g, "");
  return `${new Date(at).toISOString().replace(/[:.]/g, "-")}_${slug || "message"}_${id}.md`;
}
