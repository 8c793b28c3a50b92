import type { State } from "../../core/state/state.ts";
import type { Zone } from "../../core/time/zone.ts";
import { readOwnFile, statOf } from "../../system/files.ts";
import type { Paths } from "../paths.ts";
import { refuseNewer } from "../schema.ts";
import { decodeState, encodeState, STATE_VERSION } from "./codec.ts";
import { migrate } from "./migrate.ts";

type Field = [name: string, value: unknown];

/** Lays over `rebuilt` each field of a damaged `timer.json` that is whole and valid, and names those fields. */
export function salvageState(text: string, rebuilt: State, zone: Zone): { state: State; saved: string[] } {
  const stored: Record<string, unknown> = JSON.parse(encodeState(rebuilt, zone));
  const saved = new Set<string>();
  for (const [name, value] of inPresentFormat(wholeFields(text))) {
    if (name === "version" || name === "pid" || !Object.hasOwn(stored, name) || saved.has(name)) continue;
    if (!isValid({ ...stored, [name]: value })) continue;
    stored[name] = value;
    saved.add(name);
  }
  const state = decodeState("", JSON.stringify(stored));
  state.sessionNumber = Math.max(state.sessionNumber, rebuilt.sessionNumber);
  if (!saved.has("main") && state.main.wakeAt !== null) state.main.mode = "waiting";
  return { state, saved: [...saved] };
}

/** Throws for a newer cryo's file, even one that is damaged too. */
export function refuseNewerState({ timer }: Paths): void {
  const text = statOf(timer)?.isFile() ? readOwnFile(timer) : null;
  refuseNewer(timer, wholeFields(text ?? "").find(([name]) => name === "version")?.[1], STATE_VERSION);
}

function inPresentFormat(fields: Field[]): Field[] {
  const file = Object.fromEntries(fields.toReversed());
  return file.version === STATE_VERSION ? fields : Object.entries(migrate(file));
}

function isValid(stored: object): boolean {
  try {
    decodeState("", JSON.stringify(stored));
    return true;
  } catch {
    return false;
  }
}

/** Each top-level field starts a line, two spaces in, so damage to one leaves the others readable. */
function wholeFields(text: string): Field[] {
  const blocks = text.split(/\r?\n(?= {2}"|\})/).map((block, index, { length }) =>
    // The last may have been cut short, and half of a number is still a number.
    index < length - 1 || /[,"\]}]\s*$/.test(block) ? `{${block.replace(/,\s*$/, "")}}` : "",
  );
  // In a file with any other layout, the fields that matter most can still be told by their names.
  const named = text.match(/"(version|session_number|next_wake)"\s*:\s*("[^"]*"|\d+(?=\s*[,}]))/g) ?? [];
  return [text, ...blocks, ...named.map((field) => `{${field}}`)].flatMap(fieldsOf);
}

function fieldsOf(json: string): Field[] {
  try {
    return Object.entries(JSON.parse(json));
  } catch {
    return [];
  }
}
