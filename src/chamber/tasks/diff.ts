import type { Task } from "../../core/state/task.ts";
import { git } from "../../system/git.ts";
import type { Paths } from "../paths.ts";
import { storeOf } from "./places.ts";

const TEST_FILE = /(^|\/)(tests?|specs?|__tests__|testdata)\/|(^|[/._-])(tests?|spec)[._-][^/]*$|Tests?\.\w+$/;

/** What a task has changed: as it landed, or else as of its latest round. Null before it has a commit. */
export function rangeOf({ base, commit, landed, pullRequest }: Task): [from: string, to: string] | null {
  if (landed && !pullRequest) return [`${landed}^`, landed];
  return base && commit ? [base, commit] : null;
}

export async function diffOf(paths: Paths, task: Task, ...flags: string[]): Promise<string> {
  const range = rangeOf(task);
  const plain = [
    "--no-color",
    "--no-ext-diff",
    "--no-textconv",
    "--find-renames",
    "--src-prefix=a/",
    "--dst-prefix=b/",
  ];
  return range ? git(["--git-dir=.", "diff", ...plain, ...flags, ...range, "--"], { cwd: storeOf(paths) }) : "";
}

/** Tests that were there before, each as "changed: PATH" or "removed: PATH". */
export async function touchedTests(paths: Paths, task: Task): Promise<string[]> {
  const listed = await diffOf(paths, task, "--no-renames", "--name-status", "-z", "--diff-filter=MDT");
  return [...listed.matchAll(/(\w)\0([^\0]+)/g)].flatMap(([, how, path = ""]) =>
    TEST_FILE.test(path) ? `${how === "D" ? "removed" : "changed"}: ${path}` : [],
  );
}
