import { useEffect, useRef, useState } from "preact/hooks";
import { messageOf } from "../../../core/errors.ts";
import { useChamber, useKept } from "./live.ts";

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
 * A query with a `name` starts with what it had when its view was left.
 */
export function useQuery<Value>(load: () => Promise<Value>, watched?: unknown[], name?: string): Query<Value> {
  const { revision, connection } = useChamber();
  const result = useKept<Omit<Query<Value>, "refresh">>(name, { data: undefined, error: null });
  const [, redraw] = useState({});
  const job = useRef({ load, result, isBusy: false, isWanted: false }).current;
  Object.assign(job, { load, result });

  async function refresh(): Promise<void> {
    job.isWanted = true;
    if (job.isBusy) return;
    job.isBusy = true;
    while (job.isWanted) {
      job.isWanted = false;
      // The name may change while this fetch runs.
      const target = job.result;
      await job.load().then(
        (data) => Object.assign(target, { data, error: null }),
        (error: unknown) => Object.assign(target, { error: messageOf(error) }),
      );
      redraw({});
      await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    }
    job.isBusy = false;
  }

  useEffect(() => void refresh(), [...(watched ?? [revision]), name]);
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

/** A list whose newest page stays fresh, and which grows backwards on request. Each `name` is a list of its own.
 * An older item is fetched again for as long as it `mayChange`. */
export function usePages<Item>(
  size: number,
  keyOf: (item: Item) => string | number,
  loadPage: (before: Item | undefined) => Promise<Item[]>,
  watched: unknown[],
  name: string,
  mayChange: (item: Item) => boolean = () => false,
): Query<Pages<Item>> & { loadOlder(): void } {
  const held = useKept(`pages of ${name}`, { items: [] as Item[], hasOlder: false, wantsOlder: false });
  const query = useQuery(
    async () => {
      const newest = await loadPage(undefined);
      const isFull = newest.length >= size;
      const join = isFull ? held.items.map(keyOf).indexOf(keyOf(newest[0] as Item)) : -1;
      // With no overlap there may be a gap, so the older pages are dropped.
      held.items = [...held.items.slice(0, Math.max(0, join)), ...newest];
      if (join < 0) held.hasOlder = isFull;
      for (let end = join; end > 0; end -= size) {
        end = held.items.slice(0, end).findLastIndex(mayChange) + 1;
        if (end === 0) break;
        const fresh = new Map((await loadPage(held.items[end])).map((item) => [keyOf(item), item]));
        held.items = held.items.map((item) => fresh.get(keyOf(item)) ?? item);
      }
      if (held.wantsOlder) {
        held.wantsOlder = false;
        const older = await loadPage(held.items[0]);
        held.items = [...older, ...held.items];
        held.hasOlder = older.length >= size;
      }
      return { items: held.items, hasOlder: held.hasOlder };
    },
    watched,
    name,
  );
  return {
    ...query,
    loadOlder(): void {
      held.wantsOlder = true;
      query.refresh();
    },
  };
}
