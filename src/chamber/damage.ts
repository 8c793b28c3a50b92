import { CryoError, messageOf } from "../core/errors.ts";
import { clip, oneLine } from "../core/text.ts";

/** A state file that can't be read is named and kept, never taken for an empty one. */
export function damaged(path: string, problem: unknown): CryoError {
  const why = clip(oneLine(messageOf(problem)), 200);
  return new CryoError(
    "damaged",
    `${path} is damaged (${why}), and was left as it is. Run \`cryo doctor --fix\` to move it aside and rebuild what can be rebuilt.`,
  );
}

export function refuseNewer(path: string, version: unknown, known: number): void {
  if (typeof version !== "number" || version <= known) return;
  throw new CryoError(
    "failed",
    `${path} has version ${version}, from a newer cryo; this one reads up to version ${known}. It was left as it is. Upgrade cryo-supervisor.`,
  );
}
