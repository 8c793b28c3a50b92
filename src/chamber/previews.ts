import { join } from "node:path";
import { readOwnFile } from "../system/files.ts";
import { replaceFile } from "../system/safe-write.ts";
import { ensureHome, homeOf } from "./home.ts";
import type { Paths } from "./paths.ts";

const PREVIEWS = "previews";

/** The text of a proposal that a person last saw, and the command that showed it. */
export interface Shown {
  sha256: string;
  by: "preview" | "approve";
}

/** Kept in the state home, so that an agent that edits a proposal can't make its edit look seen. */
export function rememberShown(paths: Paths, id: string, { sha256, by }: Shown): void {
  replaceFile(join(ensureHome(paths, PREVIEWS), id), `${sha256} ${by}\n`, 0o600);
}

export function lastShown(paths: Paths, id: string): Shown | null {
  const [sha256, by] = (readOwnFile(join(homeOf(paths), PREVIEWS, id)) ?? "").trim().split(" ");
  return sha256 && (by === "preview" || by === "approve") ? { sha256, by } : null;
}
