import { linkSync, mkdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { messageName } from "../../src/core/alerts.ts";
import { ROOT } from "./chamber.ts";

export const COUNTING_READS = { NODE_OPTIONS: `--require ${join(ROOT, "test/support/count-reads.cjs")}` };

/** How often the programs have listed or touched an old file, in a chamber with `COUNTING_READS`. */
export function oldReads(chamber) {
  return statSync(join(chamber.root, "reads")).size;
}

/** Messages of the year 2020, a minute apart. Most are hard links, which are quick to make. Returns their names. */
export function addOldMail(chamber, folder, count, offsetMs = 0) {
  mkdirSync(chamber.path(folder), { recursive: true });
  const names = Array.from({ length: count }, (_, n) =>
    messageName(Date.UTC(2020, 0) + n * 60_000 + offsetMs, "old", `old-${n}`),
  );
  const path = (n) => chamber.path(`${folder}/${names[n]}`);
  for (let n = 0; n < count; n += 1) {
    if (n % 1000 === 0) writeFileSync(path(n), "---\nfrom: agent\nsubject: Old\n---\n\nAn old message.\n");
    else linkSync(path(n - (n % 1000)), path(n));
  }
  return names;
}
