import { CryoError } from "../errors.ts";
import type { EventOf } from "../events.ts";
import { MAX_HOOK_CALLS } from "../state/run.ts";
import { log, type Transaction } from "../transaction.ts";
import { noSuchLoop } from "./control.ts";
import { findSpec } from "./specs.ts";
import { syncLoops } from "./sync.ts";

/** Unlike other triggers, calls never merge: each has a body of its own, and so gets a run of its own. */
export function hookCalled(tx: Transaction, { loop: name, id, hook, file }: EventOf<"hook.called">): void {
  syncLoops(tx);
  const loop = tx.state.loops.find((candidate) => candidate.name === name);
  if (!loop || !findSpec(tx, name)) throw noSuchLoop(tx.state.loops, name);
  if (loop.hookCallIds.includes(id)) {
    tx.answer = "repeat";
    return;
  }
  if (loop.hookCalls.length >= MAX_HOOK_CALLS) {
    const why = `\`cryo loop show ${name}\` says what holds it.`;
    throw new CryoError("not_allowed", `${MAX_HOOK_CALLS} deliveries wait for loop ${name} already. ${why}`);
  }
  loop.hookCalls.push({ hook, file, receivedAt: tx.now });
  loop.hookCallIds = [...loop.hookCallIds, id].slice(-MAX_HOOK_CALLS);
  log(tx, `loop ${name} queued for one run by hook ${hook}`);
}
