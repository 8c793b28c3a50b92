// Which settings the page may change. None of them is a command, a permission, a host, a path or a secret.

import { LoopSchema, loopFile } from "../../chamber/settings/loops.ts";
import { SettingsSchema } from "../../chamber/settings/schema.ts";
import { SETTINGS_FILE } from "../../chamber/settings/sources.ts";
import { parseTable } from "../../chamber/settings/toml.ts";
import { describeKeys, type Key, keysOf } from "../../chamber/settings/values.ts";
import { CryoError } from "../../core/errors.ts";
import { clip, oneLine } from "../../core/text.ts";
import type { SettingField, SettingsForm } from "../../protocol/settings.ts";
import type { Host } from "../host.ts";

export type Table = Record<string, unknown>;

/** New values by their dotted keys. Undefined takes a key out. */
export type Changes = Map<string, string | number | boolean | undefined>;

const TOP = describeKeys(SettingsSchema.entries);
const LIMITS = describeKeys(keysOf(SettingsSchema.entries.limits), "limits.");
const TASKS = describeKeys(keysOf(SettingsSchema.entries.tasks), "tasks.");
const LOOP = pick(describeKeys(LoopSchema.entries), "prompt", "every", "cron");
/** A loop with any other key does more than its form would show. */
const PLAIN_LOOP_KEYS = [...LOOP.map(({ name }) => name), "timezone", "deliver"];

/** Where the schema's own words are those of a flag, or lean on the row above them. */
const ABOUT: Record<string, string> = {
  prompt: "What the agent is to do each time.",
  every: "Run at once, and then this often, such as 30m, 6h or 1d.",
  cron: "Or run by the clock: 0 9 * * * is daily at 9:00, and 30 8 * * 1-5 is on weekdays at 8:30.",
  "limits.cost_per_day": "In USD.",
  "limits.cost_per_month": "In USD.",
  "limits.cost_total": "In USD, for the whole job.",
};

function pick(keys: Key[], ...names: string[]): Key[] {
  return keys.filter(({ name }) => names.includes(name));
}

export function settingsForm({ chamber, mask }: Host): SettingsForm {
  const { sources, settings } = chamber.requireSettings();
  const tableOf = (file: string): Table => parseTable(file, sources.files[file] ?? "");
  const fieldsOf = (keys: Key[], table: Table): SettingField[] =>
    keys.map((key) => fieldOf(key, mask(textOf(valueAt(table, key.name)))));
  const own = tableOf(SETTINGS_FILE);
  return {
    groups: Object.entries(groupsOf(own)).map(([title, keys]) => ({ title, fields: fieldsOf(keys, own) })),
    loops: settings.loops.map(({ name }) => {
      const table = tableOf(loopFile(name));
      return { name, fields: isPlainLoop(table) ? fieldsOf(LOOP, table) : null };
    }),
    new_loop: fieldsOf(LOOP, {}),
  };
}

/** Any key of `[tasks]` would turn tasks on, so those are offered only where they are on. */
function groupsOf({ tasks }: Table): Record<string, Key[]> {
  const ofTasks = tasks ? TASKS : [];
  const isCost = ({ name }: Key): boolean => name.includes("cost");
  return {
    Model: [...pick(TOP, "model"), ...pick(ofTasks, "tasks.model")],
    Budget: [...LIMITS, ...ofTasks].filter(isCost),
    Limits: LIMITS.filter((key) => !isCost(key)),
    Hours: pick(TOP, "active_hours"),
  };
}

export function isPlainLoop(table: Table): boolean {
  return Object.keys(table).every((key) => PLAIN_LOOP_KEYS.includes(key));
}

function fieldOf({ name, about, example, unset, default: usual }: Key, value: string): SettingField {
  const plain = about.replace(/\[([^\]]*)\]\([^)]*\)/g, "$1");
  return {
    key: name,
    label: labelOf(name),
    about: ABOUT[name] ?? (example ? `${plain} For example: ${example.replaceAll('"', "")}` : plain),
    unset: unset ?? (usual ? String(usual) : usual === 0 ? "no limit" : ""),
    kind: typeof usual === "number" ? "number" : name === "prompt" ? "text" : "line",
    value,
  };
}

export function labelOf(key: string): string {
  const words = key === "tasks.model" ? "model for tasks" : key.replace(/^\w+\./, "").replaceAll("_", " ");
  return words.charAt(0).toUpperCase() + words.slice(1);
}

export function valueAt(table: Table, key: string): unknown {
  return key.split(".").reduce<unknown>((inner, name) => (inner as Table | undefined)?.[name], table);
}

export function textOf(value: unknown): string {
  return value instanceof Date ? value.toISOString() : String(value ?? "");
}

/** Reads what was typed into the form of `file`, whose present keys are `table`. The schema judges the values later. */
export function readChanges(file: string, table: Table, typed: Table): Changes {
  const keys = file === SETTINGS_FILE ? Object.values(groupsOf(table)).flat() : LOOP;
  const changes: Changes = new Map();
  for (const [name, input] of Object.entries(typed)) {
    const [key] = pick(keys, name);
    if (!key) {
      const known = keys.map((one) => one.name).join(", ");
      throw new CryoError(
        "not_allowed",
        `"${clip(oneLine(name), 60)}" can be changed only in ${file} itself. From here you can change: ${known}.`,
      );
    }
    changes.set(name, readValue(key, input));
  }
  return changes;
}

function readValue({ name, default: usual }: Key, input: unknown): string | number | undefined {
  if (typeof input === "object" && input !== null)
    throw new CryoError("bad_request", `${labelOf(name)}: expected text or a number.`);
  const text = textOf(input).replace(/\r\n?/g, "\n").trim();
  if (text === "") return undefined;
  // A model goes on the agent's command line, where this would be a flag.
  if (name.endsWith("model") && /^-|\p{Cc}/u.test(text))
    throw new CryoError("bad_request", `${labelOf(name)}: expected the name of a model, such as "sonnet".`);
  // Many phones' keypads have only a decimal comma. "1,000" could mean either, so the schema refuses it.
  const digits = text.replace(/^\$\s*/, "").replace(/,(?=\d{1,2}$)/, ".");
  return typeof usual === "number" && /^(\d+\.?\d*|\.\d+)$/.test(digits) ? Number(digits) : text;
}
