import { compileGlobs } from "../../chamber/watch/globs.ts";
import { changedSince } from "../../chamber/watch/scan.ts";
import { hasCheck } from "../../core/checks.ts";
import { awaitedCondition } from "../../core/main/condition.ts";
import type { Condition } from "../../core/state/run.ts";
import { MAIN } from "../../core/vocabulary.ts";
import type { Context } from "../context.ts";
import type { Part } from "../part.ts";
import { TreeWatcher } from "./tree-watcher.ts";

/** Long enough that a file which is being written is seldom taken half done. */
const QUIET_MS = 200;

/** Brings the next check of `--until-file` forward when a match has changed. */
export function watchCondition(context: Context): Part {
  const { chamber, engine } = context;
  let current: { key: string; watcher: TreeWatcher } | null = null;
  let owesHint = false;

  const watch = ({ text, sinceAt }: Condition): TreeWatcher =>
    new TreeWatcher(context, {
      label: "--until-file",
      globs: compileGlobs(chamber.paths.dir, [text]),
      purpose: "condition",
      quietMs: QUIET_MS,
      take: (scan, revised) => {
        owesHint ||= changedSince(scan, sinceAt, revised ?? undefined).length > 0;
      },
    });

  return {
    sync(): void {
      const { state } = chamber;
      const condition = awaitedCondition(state);
      const key = condition?.kind === "file" && !state.byTick ? `${condition.sinceAt} ${condition.text}` : undefined;
      if (key !== current?.key) {
        void current?.watcher.close();
        owesHint = false;
        current = condition && key ? { key, watcher: watch(condition) } : null;
      }
      // A check that is running may have passed the file already, and its result would overwrite the hint.
      if (!owesHint || hasCheck(state, MAIN, "until") || state.paused || state.main.pausedBy) return;
      owesHint = false;
      void engine.report({ type: "condition.hinted" });
    },
    close: () => current?.watcher.close(),
  };
}
