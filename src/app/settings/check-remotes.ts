import { lookUp, remoteBranchOf, resolveArguments } from "../../chamber/git/repository.ts";
import type { Paths } from "../../chamber/paths.ts";
import type { Config } from "../../chamber/settings/config.ts";
import { resolveEnvironment } from "../../chamber/settings/environment.ts";
import { loopFile } from "../../chamber/settings/loops.ts";
import { type GitOptions, tryGit } from "../../system/git.ts";
import { badRef } from "./check-loops.ts";

/** For all the loops together, and well within the time that a client waits for its answer. */
const PATIENCE_MS = 5000;

/** The part of checking settings that needs the network. Throws for a branch that its remote lacks, and warns of one that can't be asked for. */
export async function checkRemotes(paths: Paths, config: Config): Promise<string[]> {
  const subscribed = config.settings.loops.flatMap(({ name, trigger }) =>
    trigger.kind === "git" ? { file: loopFile(name), ref: trigger.ref } : [],
  );
  if (subscribed.length === 0) return [];
  const options = {
    cwd: paths.dir,
    env: resolveEnvironment(config, process.env).forProvider(""),
    timeoutMs: PATIENCE_MS,
  };
  const { stdout: remotes } = await tryGit(["remote"], options);
  const fileOfRef = new Map(subscribed.map(({ ref, file }) => [ref, file]));
  return (await Promise.all([...fileOfRef].map(([ref, file]) => checkRemote(file, ref, remotes, options)))).flat();
}

async function checkRemote(file: string, ref: string, remotes: string, options: GitOptions): Promise<string[]> {
  const source = remoteBranchOf(ref, remotes);
  if (!source || (await tryGit(resolveArguments(ref), options)).exitCode === 0) return [];
  const answer = await lookUp(source, options);
  if (answer === "missing") throw badRef(file, ref, `${source.remote} has no branch ${source.branch}`);
  return answer === "found"
    ? []
    : [`${file}: git.ref: ${ref} was never fetched, and ${source.remote} can't be reached now.`];
}
