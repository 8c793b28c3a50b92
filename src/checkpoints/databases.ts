import { databaseOf, filesOf } from "../core/file-change.ts";
import { readTree, type Step } from "./compare.ts";
import { forEach, statOrNull } from "./disk.ts";
import { type Name, pathOf, type Repository } from "./git.ts";
import { presentAt } from "./present.ts";
import type { EndedRecord } from "./records.ts";

/** Tells the files of a database of which the checkpoints lack a part, so that none of them may be restored. */
export function partlyLeftOut({ before, after }: EndedRecord): (name: Name) => boolean {
  const leftOut = new Set([...before.leftOut, ...after.leftOut].map(([name]) => name));
  return (name) => filesOf(databaseOf(name)).some((file) => file !== name && leftOut.has(file));
}

/** The steps of every database that would not be left whole, since one of its files has changed since. */
export async function tornDatabases(store: Repository, record: EndedRecord, steps: Step[]): Promise<Name[]> {
  const byName = new Map(steps.map((step) => [step.name, step]));
  const torn: Name[] = [];
  let tree: Promise<Map<Name, string>> | undefined;
  await forEach([...new Set(steps.map(({ name }) => databaseOf(name)))], async (database) => {
    const files = filesOf(database);
    const sides = await Promise.all(
      files.slice(1).map(async (side) => byName.get(side) ?? statOrNull(pathOf(store.dir, side)).catch(() => null)),
    );
    if (!sides.some(Boolean)) return;
    tree ??= readTree(store, record.after);
    for (const name of files) {
      const step = byName.get(name);
      const allowed = step ? [step.from?.blob, step.to?.blob] : [(await tree).get(name)];
      const like = { blob: record.after.tree, mode: null };
      const { kind, entry } = await presentAt(store.dir, { name, from: like, to: null });
      if (kind === "folder" || (kind !== "other" && allowed.includes(entry?.blob))) continue;
      torn.push(...files.filter((file) => byName.has(file)));
      return;
    }
  });
  return torn;
}
