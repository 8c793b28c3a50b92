import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../../core/errors.ts";
import { useChamber } from "./live.ts";

const PAUSE_MS = 200;

export interface Query<Value> {
  /** The last that was fetched, also while a later fetch fails. */
  data: Value | undefined;
  error: string | null;
  refresh(): void;
}

/**
 * Fetches now, and again whenever `watched` changes: by default, whenever anything happens in the chamber.
 * One fetch runs at a time, so a busy chamber can't pile them up, and an old answer can't overtake a new one.
 */
export function useQuery<Value>(load: () => Promise<Value>, watched?: unknown[]): Query<Value> {
  const { revision, connection } = useChamber();
  const [result, setResult] = useState<Omit<Query<Value>, "refresh">>({ data: undefined, error: null });
  const job = useRef({ load, isBusy: false, isWanted: false }).current;
  job.load = load;

  async function refresh(): Promise<void> {
    job.isWanted = true;
    if (job.isBusy) return;
    job.isBusy = true;
    while (job.isWanted) {
      job.isWanted = false;
      await job.load().then(
        (data) => setResult({ data, error: null }),
        (error: unknown) => setResult(({ data }) => ({ data, error: messageOf(error) })),
      );
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    }
    job.isBusy = false;
  }

  useEffect(() => void refresh(), watched ?? [revision]);
  useEffect(() => {
    if (result.error !== null) void refresh();
  }, [connection, revision]);
  return { ...result, refresh };
}

export interface Pages<Item> {
  /** Oldest first. */
  items: Item[];
  hasOlder: boolean;
}

/** A list whose newest page stays fresh, and which grows backwards on request. It starts anew when `filter` changes. */
export function usePages<Item>(
  size: number,
  keyOf: (item: Item) => string | number,
  loadPage: (before: Item | undefined) => Promise<Item[]>,
  watched: unknown[],
  filter: string,
): Query<Pages<Item>> & { loadOlder(): void } {
  const held = useRef({ items: [] as Item[], hasOlder: false, wantsOlder: false, filter }).current;
  const query = useQuery(async () => {
    if (held.filter !== filter) Object.assign(held, { items: [], filter });
    const newest = await loadPage(undefined);
    const isFull = newest.length >= size;
    const join = isFull ? held.items.map(keyOf).indexOf(keyOf(newest[0] as Item)) : -1;
    // With no overlap there may be a gap, so the older pages are dropped.
    held.items = [...held.items.slice(0, Math.max(0, join)), ...newest];
    if (join < 0) held.hasOlder = isFull;
    if (held.wantsOlder) {
      held.wantsOlder = false;
      const older = await loadPage(held.items[0]);
      held.items = [...older, ...held.items];
      held.hasOlder = older.length >= size;
    }
    return { items: held.items, hasOlder: held.hasOlder };
  }, [...watched, filter]);
  return {
    ...query,
    loadOlder(): void {
      held.wantsOlder = true;
      query.refresh();
    },
  };
}
