import type { EventOf } from "./events.ts";
import { findSpec } from "./loops/specs.ts";
import { stageEnded } from "./loops/stages.ts";
import { fetchEnded } from "./loops/triggers.ts";
import { conditionChecked } from "./main/condition.ts";
import { mainValidated } from "./main/validation.ts";
import type { Transaction } from "./transaction.ts";
import { MAIN } from "./vocabulary.ts";

/** Hands a check's result to whatever started it. */
export function checkEnded(tx: Transaction, { mark, result }: EventOf<"check.ended">): void {
  const { state } = tx;
  const check = state.checks.find((candidate) => candidate.mark === mark);
  state.checks = state.checks.filter((candidate) => candidate !== check);
  if (!check || check.doomed) return;
  const loop = state.loops.find(({ name }) => name === check.loop);
  if (check.kind === "until") conditionChecked(tx, check, result);
  else if (check.loop === MAIN) mainValidated(tx, result);
  else if (loop && check.kind === "fetch") fetchEnded(tx, loop, check, result);
  else if (loop?.run) stageEnded(tx, { loop, run: loop.run, spec: findSpec(tx, loop.name) }, check, result);
}
