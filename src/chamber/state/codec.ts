import * as v from "valibot";
import { blankLoop, type Loop } from "../../core/state/loop.ts";
import { RunSchema } from "../../core/state/run.ts";
import { initialState, runOf, type State, StateSchema } from "../../core/state/state.ts";
import { count, make } from "../../core/state/values.ts";
import type { Zone } from "../../core/time/zone.ts";
import { MAIN } from "../../core/vocabulary.ts";
import { damaged, parseJson, parseValue, refuseNewer } from "../schema.ts";
import { migrate } from "./migrate.ts";
import { fromStored, toStored } from "./spelling.ts";

export const STATE_VERSION = 3;

/** Fields that keep the top-level names which cryochamber gave them, and where each belongs. */
const LIFTED: [name: string, group: string, key: string][] = [
  ["next_wake", "main", "wake_at"],
  ["provider_index", "providers", "index"],
  ["last_report_time", "report", "last_at"],
  ["agent_override", "overrides", "agent"],
  ["max_retries_override", "overrides", "max_retries"],
  ["max_session_duration_override", "overrides", "max_session_duration"],
];

type Stored = Record<string, unknown>;

const BLANK_LOOP = blankLoop("?");

export function encodeState(state: State, zone: Zone): string {
  const stored = toStored({ ...state, loops: state.loops.map(withoutBlanks) }, zone) as Stored;
  const retries = runOf(state, MAIN)?.retries ?? 0;
  const head: Stored = {
    version: STATE_VERSION,
    session_number: state.sessionNumber,
    pid: state.pid,
    retry_count: retries,
  };
  for (const [name, group, key] of LIFTED) {
    head[name] = (stored[group] as Stored)[key];
    delete (stored[group] as Stored)[key];
  }
  const text = JSON.stringify({ ...head, ...stored, overrides: undefined, loops: undefined }, null, 2);
  const loops = (stored.loops as Stored[]).map((loop) => `\n    ${JSON.stringify(loop)}`).join(",");
  return `${text.slice(0, -"\n}".length)},\n  "loops": [${loops}${loops && "\n  "}]\n}\n`;
}

/** Every loop is written at every save, so each has one line, with only the fields that differ from a new one's. */
function withoutBlanks(loop: Loop): Partial<Loop> {
  const blank: Stored = BLANK_LOOP;
  const differs = ([key, value]: [string, unknown]): boolean =>
    Array.isArray(value) ? value.length > 0 : value !== blank[key];
  return Object.fromEntries(Object.entries(loop).filter(differs));
}

export function decodeState(path: string, text: string): State {
  const guard = <Value>(read: () => Value): Value => {
    try {
      return read();
    } catch (error) {
      throw damaged(path, error);
    }
  };
  const file = guard(() => parseJson(v.looseObject({ version: v.optional(v.number()) }), text));
  refuseNewer(path, file.version, STATE_VERSION);
  return guard(() => restore(migrate(file)));
}

/** cryochamber's file has no version, and only the lifted fields, so the rest starts from its defaults. */
function restore(file: Stored): State {
  const defaults = toStored(initialState(0), null) as Stored;
  const stored: Stored =
    file.version === undefined ? { ...defaults, session_number: file.session_number } : { ...file, overrides: {} };
  for (const [name, group, key] of LIFTED) {
    stored[group] = { ...(stored[group] as Stored), [key]: file[name] ?? (defaults[group] as Stored)[key] };
  }

  const state = parseValue(StateSchema, fromStored(stored));
  const { main } = state;
  if (main.wakeAt !== null && (file.version === undefined || main.mode === "idle")) main.mode = "waiting";
  const retries = parseValue(v.object({ retry_count: v.nullish(count, 0) }), file).retry_count;
  if (retries > 0 && !runOf(state, MAIN)) state.runs.push(make(RunSchema, { loop: MAIN, trigger: "retry", dueAt: 0 }));
  const run = runOf(state, MAIN);
  if (run) run.retries = retries;
  if (main.mode === "validating" && run?.stage !== "validate") main.mode = "due";
  if (main.mode === "waiting" && main.wakeAt === null && main.condition === null) main.mode = "due";
  return state;
}
