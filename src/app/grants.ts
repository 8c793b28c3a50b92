import { fetchGrants, keepGrants, readGrants } from "../chamber/settings/grants.ts";
import type { ToolGrant } from "../core/settings.ts";
import type { Chamber } from "./chamber.ts";

/** Only the chamber's owner may change its grants. */
export function setGrants(chamber: Chamber, grants: ToolGrant[]): void {
  keepGrants(chamber.paths, grants);
  chamber.settings.grants = grants;
}

export function dropGrant(chamber: Chamber, id: string): void {
  const { grants } = chamber.settings;
  const others = grants.filter((grant) => grant.id !== id);
  if (others.length < grants.length) setGrants(chamber, others);
}

/** Catches up with a move of the folder, and with a grant that was spent just before a crash. */
export function settleGrants(chamber: Chamber): void {
  if (fetchGrants(chamber.paths)) chamber.settings.grants = readGrants(chamber.paths);
  for (const { id, status } of chamber.state.tools.requests) if (status === "spent") dropGrant(chamber, id);
}
