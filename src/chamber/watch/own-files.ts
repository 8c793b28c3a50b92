import { basename } from "node:path";
import type { Paths } from "../paths.ts";

const OWN_FILES =
  /^(\.cryo(-tmp-.*)?|(timer|todo|zulip-sync|gh-sync)\.json(\.lock)?|cryo(-agent)?\.log(\.\d+)?|messages\/(inbox|outbox|proposals))(\/|$)/;

/** What cryo and git write by themselves. `path` is absolute. */
export function isOwnFile({ dir }: Paths, path: string): boolean {
  return basename(path) === ".git" || (path.startsWith(`${dir}/`) && OWN_FILES.test(path.slice(dir.length + 1)));
}
