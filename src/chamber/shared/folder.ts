import { mkdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { unless } from "../../system/files.ts";
import { stateHome } from "../../system/folders.ts";
import { stampOf } from "../mail/names.ts";
/** Where a user's chambers leave what the others need to know. */
export function sharedFolder(...below: string[]): string {
  return join(stateHome(), "shared", ...below);
}

export function ensureSharedFolder(...below: string[]): string {
  mkdirSync(sharedFolder(...below), { recursive: true, mode: 0o700 });
  return sharedFolder(...below);
}

/** Reads a file again only when it has changed. A missing one has the stamp "". */
export function cachedByStamp<Value>(read: (path: string) => Value): (path: string) => Value {
  const cache = new Map<string, { stamp: string; value: Value }>();
  return (path) => {
    const stats = unless(["ENOENT", "ENOTDIR", "EACCES"], () => statSync(path));
    const stamp = stats ? stampOf(stats) : "";
    const known = cache.get(path);
    if (known?.stamp === stamp) return known.value;
    const value = read(path);
    cache.set(path, { stamp, value });
    return value;
  };
}
