import { existsSync } from "node:fs";
import * as v from "valibot";
import { chamberId, homeWithId } from "../../chamber/home.ts";
import { chamberPaths, type Paths } from "../../chamber/paths.ts";
import { keptChamberIn, keptChambers } from "../../chamber/settings/kept.ts";
import { SETTINGS_FILE } from "../../chamber/settings/sources.ts";
import { parseTable } from "../../chamber/settings/toml.ts";
import { chamberName } from "../../chamber/settings/values.ts";
import { CryoError } from "../../core/errors.ts";
import { matchName, nameChambers, type Unnamed } from "./names.ts";

const LISTED_NAMES = 20;

export interface KnownChamber extends Unnamed {
  /** Safe in an address or a file name. Unlike the name, it doesn't change when other chambers come and go. */
  id: string;
  name: string;
  paths: Paths;
  /** `unscheduled` is cancelled or never started. `missing` has lost its folder, and still has a service. */
  presence: "scheduled" | "unscheduled" | "missing";
}

/** Every chamber whose settings this user has loaded, by name. It asks no daemon. */
export async function namedChambers(): Promise<KnownChamber[]> {
  const found: Omit<KnownChamber, "name">[] = [];
  for (const { dir, files } of keptChambers()) {
    const paths = chamberPaths(dir);
    const presence = await presenceOf(paths);
    if (presence) found.push({ id: chamberId(paths), dir, paths, presence, given: givenName(files[SETTINGS_FILE]) });
  }
  const names = nameChambers(found);
  return found
    .map((chamber, index) => ({ ...chamber, name: names[index] ?? chamber.dir }))
    .sort((a, b) => (a.name.toLowerCase() < b.name.toLowerCase() ? -1 : 1));
}

/** Those that `cryo ps` lists, and `--all` means. */
export async function listedChambers(): Promise<KnownChamber[]> {
  return (await namedChambers()).filter(({ presence }) => presence !== "unscheduled");
}

/** It reads no other chamber's files, since anyone may ask. Null if its folder is gone, which a delivery would make anew. */
export function chamberWithId(id: string): Paths | null {
  const kept = /^\w{0,32}-[0-9a-f]{16}$/.test(id) ? keptChamberIn(homeWithId(id)) : null;
  const paths = kept && chamberPaths(kept.dir);
  return paths && existsSync(paths.settings) ? paths : null;
}

/** For text that is no path. */
export async function chamberNamed(text: string): Promise<KnownChamber> {
  const known = await namedChambers();
  const [first, ...others] = matchName(known, text);
  if (first && others.length === 0) return first;
  if (first) {
    const choices = [first, ...others].map(({ name, dir }) => `\n  ${name}  (${dir})`).join("");
    throw new CryoError(
      "bad_request",
      `"${text}" fits several chambers. Give one of these names or folders:${choices}`,
    );
  }
  const names = known.slice(0, LISTED_NAMES).map(({ name }) => name);
  const more = known.length > LISTED_NAMES ? ", and more that `cryo ps` lists" : "";
  throw new CryoError(
    "not_found",
    `There is no folder ${text}, and no chamber of that name. ${
      names.length > 0 ? `There are: ${names.join(", ")}${more}.` : "A chamber gets its name at its first `cryo start`."
    }`,
  );
}

/** Its paths, unless its folder is missing, which a command would otherwise make anew. */
export function presentPaths({ dir, paths, presence }: KnownChamber): Paths {
  if (presence !== "missing") return paths;
  throw new CryoError(
    "not_found",
    `There is no chamber in ${dir} any more, but its service is still installed. Put the folder back, or run \`cryo doctor --fix\` in any chamber.`,
  );
}

async function presenceOf(paths: Paths): Promise<KnownChamber["presence"] | null> {
  if (existsSync(paths.timer)) return "scheduled";
  if (existsSync(paths.settings)) return "unscheduled";
  const { managerOf } = await import("../../system/service/managers.ts");
  return managerOf(chamberId(paths)) ? "missing" : null;
}

/** Settings that no longer parse are reported by the chamber's status. */
function givenName(settings: string = ""): string | null {
  try {
    return v.parse(chamberName, parseTable(SETTINGS_FILE, settings).name);
  } catch {
    return null;
  }
}
