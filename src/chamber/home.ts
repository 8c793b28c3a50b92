import { mkdirSync } from "node:fs";
import { basename, join } from "node:path";
import { listDirectory } from "../system/files.ts";
import { stateHome } from "../system/folders.ts";
import type { Paths } from "./paths.ts";

/** A chamber's own folder in the state home. */
export function homeOf(paths: Paths): string {
  return homeWithId(chamberId(paths));
}

export function homeWithId(id: string): string {
  return join(stateHome(), "chambers", id);
}

export function ensureHome(paths: Paths, ...below: string[]): string {
  const path = join(homeOf(paths), ...below);
  mkdirSync(path, { recursive: true, mode: 0o700 });
  return path;
}

export function listHomes(): string[] {
  const chambers = join(stateHome(), "chambers");
  return listDirectory(chambers).map((name) => join(chambers, name));
}

/** The folder's name and a 64-bit FNV-1a hash of its path, safe in a file or service name. Loading node:crypto would slow every command. */
export function chamberId({ dir }: Paths): string {
  let hash = 0xcbf29ce484222325n;
  for (const byte of Buffer.from(dir)) hash = BigInt.asUintN(64, (hash ^ BigInt(byte)) * 0x100000001b3n);
  return `${basename(dir)
    .replace(/[^A-Za-z0-9_]+/g, "_")
    .slice(0, 32)}-${hash.toString(16).padStart(16, "0")}`;
}
