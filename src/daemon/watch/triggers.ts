import { resolve } from "node:path";
import { compileGlobs } from "../../chamber/watch/globs.ts";
import { changedSince, type Scan } from "../../chamber/watch/scan.ts";
import {
  amendSnapshot,
  differences,
  readContents,
  readSnapshot,
  realChanges,
  removeOtherSnapshots,
  type WatchedFiles,
  writeSnapshot,
} from "../../chamber/watch/snapshot.ts";
import { hasCheck } from "../../core/checks.ts";
import { MAX_CHANGES } from "../../core/loops/triggers.ts";
import { awaitedCondition } from "../../core/main/condition.ts";
import type { LoopSpec } from "../../core/settings.ts";
import type { Condition } from "../../core/state/run.ts";
import { MAIN } from "../../core/vocabulary.ts";
import type { Context } from "../context.ts";
import type { Part } from "../part.ts";
import { TreeWatcher } from "./tree-watcher.ts";

/** A checkout or a save of many files is one change. */
const QUIET_MS = 500;

/** Keeps a watcher for each loop with a `watch` trigger. */
export function watchTriggers(context: Context, wantedAt: number): Part {
  const { chamber } = context;
  const watchers = new Map<string, { key: string; watcher: TreeWatcher }>();
  let loops: LoopSpec[] | null = null;

  const followSettings = (): void => {
    if (loops === chamber.settings.loops) return;
    const sinceAt = loops === null ? wantedAt : Date.now();
    loops = chamber.settings.loops;
    const wanted = new Map(loops.flatMap(({ name, trigger }) => (trigger.kind === "watch" ? [[name, trigger]] : [])));
    for (const [name, { key, watcher }] of watchers) {
      if (key === JSON.stringify(wanted.get(name))) continue;
      watchers.delete(name);
      void watcher.close();
    }
    for (const [name, trigger] of wanted) {
      if (watchers.has(name)) continue;
      watchers.set(name, { key: JSON.stringify(trigger), watcher: watchLoop(context, name, trigger.globs, sinceAt) });
    }
    removeOtherSnapshots(chamber.paths, [...wanted.keys()]);
  };
  const all = (): TreeWatcher[] => [...watchers.values()].map(({ watcher }) => watcher);

  return {
    sync(): void {
      followSettings();
      for (const watcher of all()) watcher.recheck();
    },
    async catchUp(loop): Promise<void> {
      // A tick has no watches to tell it what one loop has left for another.
      if (chamber.state.byTick) await Promise.all(all().map((watcher) => watcher.scan()));
      else await watchers.get(loop)?.watcher.catchUp();
    },
    isChecking: () => all().some(({ isScanning }) => isScanning),
    close: async () => void (await Promise.all(all().map((watcher) => watcher.close()))),
  };
}

/** With no snapshot to compare with, the files that changed after `sinceAt` count. */
function watchLoop(context: Context, loop: string, globs: string[], sinceAt: number): TreeWatcher {
  const { paths } = context.chamber;
  let known = readSnapshot(paths, loop, globs);
  let isSaved = known !== null;

  // Changes are reported before the snapshot is stored, so that a crash between the two loses none.
  const report = async (all: string[]): Promise<void> => {
    // Any session may add to the memory, so a loop that it started could start itself for ever.
    const memory = resolve(paths.dir, context.chamber.settings.memoryFile);
    const changed = all.filter((path) => resolve(paths.dir, path) !== memory);
    if (changed.length > 0)
      await context.engine.report({ type: "files.changed", loop, paths: changed.sort().slice(0, MAX_CHANGES) });
  };
  const takeSome = async ({ matches }: Scan, revised: Set<string>, snapshot: WatchedFiles): Promise<void> => {
    const changed = [...revised].filter((path) => snapshot.stamps.get(path) !== matches.get(path)?.stamp);
    if (changed.length === 0) return;
    await report(changed);
    isSaved = false;
    amendSnapshot(
      paths,
      loop,
      globs,
      snapshot,
      changed.map((path) => [path, matches.get(path)?.stamp ?? null]),
    );
    isSaved = true;
  };
  const takeAll = async (scan: Scan): Promise<void> => {
    const stamps = new Map([...scan.matches].map(([path, { stamp }]) => [path, stamp]));
    const moved = known ? differences(known.stamps, stamps) : changedSince(scan, sinceAt);
    const earlier = known?.contents ?? null;
    const contents = context.mode === "tick" ? await readContents(paths, stamps.keys(), earlier, moved) : null;
    await report(realChanges(moved, earlier, contents));
    known = { stamps, contents };
    isSaved &&= moved.length === 0 && contents?.checkout === earlier?.checkout;
    if (!isSaved) writeSnapshot(paths, loop, globs, known);
    isSaved = true;
  };
  return new TreeWatcher(context, {
    label: `loop ${loop}`,
    globs: compileGlobs(paths.dir, globs),
    purpose: "trigger",
    quietMs: QUIET_MS,
    take: (scan, revised) =>
      revised && known && isSaved && !known.contents ? takeSome(scan, revised, known) : takeAll(scan),
  });
}

/** Long enough that a file which is being written is seldom taken half done. */
const CONDITION_QUIET_MS = 200;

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
      quietMs: CONDITION_QUIET_MS,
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
