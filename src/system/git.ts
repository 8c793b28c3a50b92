import { type Captured, type CaptureOptions, capture } from "./capture.ts";

export type GitOptions = CaptureOptions;

/** The agent can write to the repository, and must not get its own programs run by cryo's git. */
const SAFE_FLAGS = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "protocol.ext.allow=never"].flatMap(
  (setting) => ["-c", setting],
);

const UNATTENDED = {
  GIT_TERMINAL_PROMPT: "0",
  GCM_INTERACTIVE: "never",
  SSH_ASKPASS_REQUIRE: "never",
  // A person's own git must not find the index locked by one of our looks.
  GIT_OPTIONAL_LOCKS: "0",
  // Set when cryo is started from a hook, and they would point git at that hook's repository.
  GIT_DIR: undefined,
  GIT_WORK_TREE: undefined,
  GIT_INDEX_FILE: undefined,
};

/** What git printed, without the last newline. Throws with git's own words if it fails. */
export async function git(args: string[], options: GitOptions): Promise<string> {
  const { exitCode, stdout, stderr } = await tryGit(args, options);
  if (exitCode === 0) return stdout;
  throw new Error(`git ${args.join(" ")} failed: ${stderr}`);
}

/** For a question that git answers with its exit code. */
export function tryGit(args: string[], options: GitOptions): Promise<Captured> {
  return capture("git", [...SAFE_FLAGS, ...args], { ...options, env: environmentOf(options) });
}

/** For a quick question from code that can't wait for a promise. It may use no remote, as a partial clone would for a missing object. */
export function tryGitSync(args: string[], options: Omit<GitOptions, "signal">): Captured {
  const { execaSync }: typeof import("execa") = require("execa");
  const { exitCode, stdout, stderr, shortMessage } = execaSync("git", [...SAFE_FLAGS, ...args], {
    cwd: options.cwd,
    env: { ...environmentOf(options), GIT_ALLOW_PROTOCOL: "none" },
    extendEnv: false,
    stdin: "ignore",
    timeout: options.timeoutMs ?? 5000,
    reject: false,
  });
  return { exitCode: exitCode ?? null, stdout: stdout ?? "", stderr: stderr || (shortMessage ?? "") };
}

function environmentOf({ env = process.env }: GitOptions): Record<string, string | undefined> {
  return { ...env, ...UNATTENDED };
}
