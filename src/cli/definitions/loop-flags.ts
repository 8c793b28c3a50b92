import { LoopSchema } from "../../chamber/settings/loops.ts";
import type { Help } from "../../chamber/settings/values.ts";
import { describeKeys } from "../../chamber/settings/values.ts";

export interface LoopFlag {
  /** With a dot for a key in a table. */
  key: string;
  flag: string;
  /** The key as a file spells it, and for a key in a table, with and without the table's name. */
  aliases: string[];
  value: NonNullable<Help["takes"]> | "";
  description: string;
}

export const LOOP_FLAGS: LoopFlag[] = describeKeys(LoopSchema.entries).map((entry) => {
  const { name: key, takes: value = "", about } = entry;
  const usual = entry.unset ?? (Array.isArray(entry.default) ? null : entry.default);
  const description = usual ? `${about} (default: ${usual})` : about;
  // `--paths` is a released spelling of `--git-paths`.
  if (key === "paths") return { key, flag: "folders", aliases: [], value, description };
  const dashed = key.replace(/[._]/g, "-");
  const flag = key === "git.ref" ? "git" : dashed;
  const spellings = new Set([dashed, key.replace(".", "_"), key.replace(/^git\.(?!every)/, "").replace(".", "-")]);
  return { key, flag, aliases: [...spellings].filter((spelling) => spelling !== flag), value, description };
});
