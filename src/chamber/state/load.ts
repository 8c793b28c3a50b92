import { join } from "node:path";
import * as v from "valibot";
import type { StoredCost } from "../../core/cost.ts";
import { addCost, NO_COST } from "../../core/cost.ts";
import { counterOf, countSession, countUsage } from "../../core/policy/spend.ts";
import { disownProcesses, initialState, MemorySchema, type State, StateSchema } from "../../core/state/state.ts";
import { DAY_MS } from "../../core/time/duration.ts";
import type { Zone } from "../../core/time/zone.ts";
import { folderIdOf, readOwnFile, statOf } from "../../system/files.ts";
import { highestOf, latestRecord, readHistory, recordsFromEnd } from "../history.ts";
import type { Paths } from "../paths.ts";
import { parseValue } from "../schema.ts";
import { decodeState } from "./codec.ts";
import { readStateFile } from "./file.ts";
import { fromStored, toStored } from "./spelling.ts";

/** On a full disk the file is the old `timer.json` itself, with the writes that there was no room for. */
const CarriedSchema = v.object({
  ...v.pick(StateSchema, ["sessionNumber", "proposals", "charged", "tools"]).entries,
  memory: v.fallback(v.optional(v.pick(MemorySchema, ["questions", "questionNumber", "clearedAt"])), undefined),
  pending: v.optional(StateSchema.entries.pending, []),
});
type Carried = v.InferOutput<typeof CarriedSchema>;

export function loadState(paths: Paths, now: number, zone: Zone): State {
  const { path, text } = readStateFile(paths);
  const state = text === null ? rebuildState(paths, now, zone) : decodeState(path, text);
  // cryochamber didn't record since when main has been due.
  state.main.sinceAt ||= now;
  state.spend.total ??= costOfHistory(paths);
  if (state.folder !== null && state.folder !== folderIdOf(paths.dir)) disownProcesses(state);
  return state;
}

/** A new schedule that carries on the session numbers and the spend, so that no cancel or repair resets a limit. */
export function rebuildState(paths: Paths, now: number, zone: Zone): State {
  const [fresh, carried] = [initialState(now), readCarried(paths)];
  const state = { ...fresh, ...carried, memory: { ...fresh.memory, ...carried?.memory } };
  for (const proposal of state.proposals) if (proposal.status === "approved") proposal.status = "failed";
  const latest = latestRecord(paths);
  state.sessionNumber = Math.max(state.sessionNumber, latest ? highestOf(latest) : 0);
  for (const record of readHistory(paths, { sinceAt: now - 32 * DAY_MS })) {
    if (record.agent !== null)
      countSession(state.spend, counterOf(record.loop, record.trigger, true), Date.parse(record.started_at), zone);
    countUsage(state.spend, record, Date.parse(record.ended_at), zone);
  }
  state.spend.total = costOfHistory(paths);
  return state;
}

function costOfHistory(paths: Paths): StoredCost {
  const sum = { ...NO_COST };
  for (const record of recordsFromEnd(paths)) addCost(sum, record);
  return sum;
}

/** What `cryo cancel` keeps of a state, because history doesn't hold it. */
export function carriedPath({ hidden }: Paths): string {
  return join(hidden, "carried.json");
}

/** Whether `cryo cancel` has removed the schedule, and nothing has made a new one. */
export function isCancelled(paths: Paths): boolean {
  return statOf(paths.timer) === undefined && statOf(carriedPath(paths)) !== undefined;
}

export function encodeCarried({ sessionNumber, proposals, charged, tools, memory }: State): string {
  const { questions, questionNumber, clearedAt } = memory;
  const carried = { sessionNumber, proposals, charged, tools, memory: { questions, questionNumber, clearedAt } };
  return `${JSON.stringify(toStored(carried, null), null, 2)}\n`;
}

function readCarried(paths: Paths): Carried | null {
  try {
    return parseValue(CarriedSchema, fromStored(JSON.parse(readOwnFile(carriedPath(paths)) ?? "")));
  } catch {
    return null;
  }
}
