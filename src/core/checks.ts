import { forgetNotice, noticeOnce } from "./alerts.ts";
import type { CheckResult, EventOf } from "./events.ts";
import { folderOf } from "./runs/slots.ts";
import type { Check, CheckKind, CheckStatus } from "./state/run.ts";
import type { State } from "./state/state.ts";
import { runOf } from "./state/state.ts";
import { clipStart } from "./text.ts";
import { newId, type Transaction } from "./transaction.ts";

export const OUTPUT_LENGTH = 6000;

export function startCheck(tx: Transaction, loop: string, kind: CheckKind): void {
  const check: Check = {
    mark: newId(tx),
    loop,
    kind,
    folder: folderOf(runOf(tx.state, loop)),
    process: null,
    doomed: false,
  };
  tx.state.checks.push(check);
  tx.effects.push({ type: "check.start", check });
}

export function checkSpawned({ state }: Transaction, { mark, process }: EventOf<"check.spawned">): void {
  for (const check of state.checks) if (check.mark === mark) check.process = process;
}

export function hasCheck(state: State, loop: string, kind: CheckKind): boolean {
  return state.checks.some((check) => check.loop === loop && check.kind === kind);
}

/** A doomed check stays in the state until its processes are gone, so that its successor can't overlap it. */
export function doomChecks(tx: Transaction, isUnwanted: (check: Check) => boolean): void {
  for (const check of tx.state.checks.filter(isUnwanted)) {
    check.doomed = true;
    tx.effects.push({ type: "check.kill", check });
  }
}

/** Keeps a check's result, and raises one alert while it can't run. */
export function recordCheck(
  tx: Transaction,
  check: Check,
  earlier: CheckStatus | null,
  result: CheckResult,
): CheckStatus {
  const { ok, exitCode, broken } = result;
  const output = clipStart(result.output, OUTPUT_LENGTH);
  const failures = ok ? 0 : (earlier?.failures ?? 0) + 1;
  const key = checkKey(check.loop, check.kind);
  // A failing `until` or `when` is an answer. A failing fetch or count is a fault, though often only a lost network.
  const isFault = !ok && (check.kind === "fetch" || check.kind === "queue");
  if (broken || (isFault && failures >= tx.settings.maxRetries)) {
    const subject = `The ${check.kind} check of ${check.loop} can't run`;
    noticeOnce(tx, { key }, { subject, body: `cryo keeps trying. Its output:\n\n${output}` });
  } else if (!isFault) {
    forgetNotice(tx, key);
  }
  return { checkedAt: tx.now, ok, exitCode, output, failures };
}

/** Whether the alert that `recordCheck` raised still stands. */
export function isCheckBroken({ noticed }: State, loop: string, kind: CheckKind): boolean {
  return noticed.some(({ key }) => key === checkKey(loop, kind));
}

function checkKey(loop: string, kind: CheckKind): string {
  return `check:${loop}:${kind}`;
}
