import { ADAPTERS } from "../../agents/registry.ts";
import { caller } from "../../app/call.ts";
import { findChamber } from "../../chamber/paths.ts";
import { oneLine } from "../../core/text.ts";
import type { Call } from "../../protocol/requests.ts";
import type { Status } from "../../protocol/status.ts";
import { listDirectory } from "../../system/files.ts";
import { expandHome } from "../../system/folders.ts";
import { packagePath } from "../../system/installation.ts";

export type Candidate = [word: string, description?: string];
/** Paths are left to the shell. */
export type Suggestions = Candidate[] | "files" | "folders";

export interface Slot {
  command: string;
  /** Undefined for the command's own argument. */
  flag: string | undefined;
  placeholder: string;
  /** Where to look for the chamber. */
  folder: string;
}

/** A shell inserts a candidate as it is, and the agent can write to the files that some of them come from. */
const PLAIN_WORD = /^\w[\w.-]*$/;

/** The values that fit a flag or an argument. */
export async function valuesFor({ command, flag, placeholder, folder }: Slot): Promise<Suggestions> {
  const words = (list: string[]): Candidate[] => list.map((word) => [word]);
  if (placeholder === "dir") return "folders";
  if (/^(file|path|glob|\w+rc)s?$/.test(placeholder)) return "files";
  if (placeholder.includes("|") && !placeholder.includes("duration")) return words(placeholder.split("|"));
  if (flag === "--example") return words(listDirectory(packagePath("examples")));
  if (flag === "--agent") return words(ADAPTERS.map(({ name }) => name));
  if (flag ? flag === "--loop" || placeholder === "loop" : command.startsWith("loop ") && command !== "loop add")
    return fromStatus(folder, ({ loops }) => loops.map(({ name, schedule }) => [name, oneLine(schedule)]));
  if (placeholder === "request")
    return fromStatus(folder, ({ attention }) =>
      attention.flatMap(({ kind, id, rule = "" }) => (kind === "permission" && id ? [[id, oneLine(rule)]] : [])),
    );
  if (placeholder === "grant")
    return fromChamber(folder, async (call) =>
      (await call("tool.grants")).data.map(({ id, rule }) => [id, oneLine(rule)]),
    );
  if (placeholder === "hook")
    return fromChamber(folder, async (call) => (await call("hook.list")).data.map(({ name }) => [name]));
  if (command === "answer" && !flag)
    return fromStatus(folder, ({ questions }) => questions.map(({ id, text }) => [id, oneLine(text)]));
  if (command === "retry" || command === "dismiss")
    return fromStatus(folder, ({ attention }) =>
      attention.flatMap(({ kind, id }) => (kind === "proposal" && id ? [[id]] : [])),
    );
  if (flag ? flag === "--revises" : placeholder === "id" && !command.startsWith("todo "))
    return fromStatus(folder, ({ proposals }) => proposals.map(({ id, title }) => [id, oneLine(title)]));
  return [];
}

function fromStatus(folder: string, pick: (status: Status) => Candidate[]): Promise<Candidate[]> {
  return fromChamber(folder, async (call) => pick((await call("status")).data));
}

async function fromChamber(folder: string, ask: (call: Call) => Promise<Candidate[]>): Promise<Candidate[]> {
  try {
    const found = await ask(caller(findChamber(expandHome(folder))));
    return found.filter(([word]) => PLAIN_WORD.test(word));
  } catch {
    // Outside a chamber there is nothing to offer, and a prompt is no place for an error.
    return [];
  }
}
