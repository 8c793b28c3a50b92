import { findProgram } from "../../system/programs.ts";

/** Bundled in place of the library's own, which runs `which` and gives it a second: a busy machine would have no sandbox. */
export function whichSync(program: string): string | null {
  return findProgram(program, process.env.PATH, "/");
}
