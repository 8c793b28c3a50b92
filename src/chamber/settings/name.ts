import { basename } from "node:path";

/** What a chamber calls itself. Only a list of several adds folders to tell two apart. */
export function ownName({ dir }: { dir: string }, { file }: { file: { name?: string } }): string {
  return file.name ?? basename(dir);
}
