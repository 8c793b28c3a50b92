import { existsSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { basename, resolve } from "node:path";
import { split } from "shlex";

export const INTERPRETER = /^(?:\.|source|(?:ba|da|z)?sh|python[\d.]*|node|deno|bun|tsx|ruby|perl|php|lua|Rscript)$/;

/** The words of an `agent` setting. A program or a script named by a relative path is the chamber's, wherever it runs. */
export function agentArgv(agent: string, chamberDir: string, workDir: string = chamberDir): string[] {
  if (agent.trim() === "mock")
    return ["sh", workDir === chamberDir ? "scenario.sh" : resolve(chamberDir, "scenario.sh")];
  const [program = "", ...args] = split(agent).map((word) => word.replace(/^~(?=\/)/, () => homedir()));
  const words = [program, ...args];
  if (workDir === chamberDir) return words;
  const script = scriptIn(words, chamberDir, workDir);
  return words.map((word, at) =>
    at === script || (at === 0 && word.includes("/")) ? resolve(chamberDir, word) : word,
  );
}

/** Other arguments may name the files to work on, and stay as they are. So does a script of which a loop's worktree has its own. */
function scriptIn(words: string[], chamberDir: string, workDir: string): number {
  const start = words.findIndex((word) => word === "uv" || INTERPRETER.test(basename(word)));
  const isWorktree = workDir.startsWith(`${chamberDir}/.cryo/`);
  for (let at = start + 1; start >= 0 && at < words.length && !/^-[cm]$/.test(words[at] ?? ""); at += 1) {
    const word = words[at] ?? "";
    if (existsSync(resolve(chamberDir, word)) && statSync(resolve(chamberDir, word)).isFile())
      return isWorktree && existsSync(resolve(workDir, word)) ? -1 : at;
  }
  return -1;
}
