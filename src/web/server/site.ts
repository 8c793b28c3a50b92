import { join } from "node:path";
import { chamberId, homeOf } from "../../chamber/home.ts";
import type { Paths } from "../../chamber/paths.ts";
import { stateHome } from "../../system/state-home.ts";

export const ALL = "all";

/** What one server serves: a chamber, or all of the user's. */
export type Site = Paths | typeof ALL;

/** Safe in the name of a service. A chamber's ends in a hash, so it is never "all". */
export function siteId(site: Site): string {
  return site === ALL ? ALL : chamberId(site);
}

/** Where its token and its server's record are kept. */
export function webFolder(site: Site): string {
  return join(site === ALL ? stateHome() : homeOf(site), "web");
}

export function commandOf(site: Site): string {
  return site === ALL ? "cryo web --all" : "cryo web";
}
