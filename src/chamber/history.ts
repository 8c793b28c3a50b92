import { type HistoryRecord, isFailure } from "../core/vocabulary.ts";
import { statOf } from "../system/files.ts";
import { appendLines, linesFromEnd } from "../system/lines.ts";
import type { Paths } from "./paths.ts";

/** Older releases and hand edits leave records out of order with no `written_after`, so a reader looks this far past one. */
const LOOK_PAST = 1000;
/** More than can wait to be written at once. */
const MAY_REPEAT = 64;
/** Halving stops at a stretch that is quicker to read through. */
const STRETCH_BYTES = 4096;

export interface HistoryQuery {
  loop?: string | null;
  limit?: number | null;
  /** Only sessions with a lower number, for paging. */
  before?: number | null;
  sinceAt?: number;
  failed?: boolean | null;
}

/**
 * Does nothing if the record is there already, as it is when a crash makes the write repeat. Sessions may end in any
 * order, so a line that is out of order says how, and readers can still search by halving. `open` are those yet to be written.
 */
export function appendHistory(paths: Paths, record: HistoryRecord, open: number[] = []): void {
  const recent: HistoryRecord[] = [];
  for (const other of recordsFromEnd(paths)) if (recent.push(other) === MAY_REPEAT) break;
  if (recent.some(({ session, started_at }) => session === record.session && started_at === record.started_at)) return;
  const [latest] = recent;
  const line = { ...record };
  if (latest && Date.parse(record.ended_at) < latestEndOf(latest))
    line.written_after = new Date(latestEndOf(latest)).toISOString();
  if (latest && highestOf(latest) > record.session) line.highest_before = highestOf(latest);
  if (Math.min(...open) < record.session) line.lowest_after = Math.min(...open);
  appendLines(paths.history, [JSON.stringify(line)], { mode: 0o600, sync: true });
}

export function latestRecord(paths: Paths): HistoryRecord | null {
  for (const record of recordsFromEnd(paths)) return record;
  return null;
}

/** The newest records that match, oldest first. Reads only as far back as it must. */
export function readHistory(paths: Paths, query: HistoryQuery = {}): HistoryRecord[] {
  const { loop, limit, before, sinceAt, failed } = query;
  const records: HistoryRecord[] = [];
  const insert = (record: HistoryRecord): void => {
    records.splice(records.findLastIndex(({ session }) => session >= record.session) + 1, 0, record);
    if (records.length > (limit ?? Infinity)) records.pop();
  };
  for (const record of recordsFromEnd(paths, sinceAt, before ? offsetPast(paths, before) : Infinity)) {
    // A page is cut by number, so that the next one can go on below its lowest.
    if (records.length === limit && highestOf(record) <= (records.at(-1)?.session ?? Infinity)) break;
    if (failed && !isFailure(record.outcome)) continue;
    if ((!loop || record.loop === loop) && (!before || record.session < before)) insert(record);
  }
  return records.reverse();
}

export function findRecord(paths: Paths, session: number): HistoryRecord | null {
  const [record] = readHistory(paths, { before: session + 1, limit: 1 });
  if (record?.session === session) return record;
  // Only a hand edit leaves the numbers out of order.
  for (const other of recordsFromEnd(paths)) if (other.session === session) return other;
  return null;
}

/** A place in the file shortly after the last record that is numbered below `session`, found by halving. */
function offsetPast(paths: Paths, session: number): number {
  let [low, high] = [0, statOf(paths.history)?.size ?? 0];
  while (high - low > STRETCH_BYTES) {
    const middle = Math.floor((low + high) / 2);
    const [record] = recordsFromEnd(paths, 0, middle);
    if (record && (record.lowest_after ?? record.session) >= session) high = middle;
    else low = middle;
  }
  return high;
}

/** Passes over torn and foreign lines. */
export function* recordsFromEnd({ history }: Paths, sinceAt: number = 0, endAt?: number): Generator<HistoryRecord> {
  let olderInARow = 0;
  for (const line of linesFromEnd(history, endAt)) {
    const record = parseRecord(line);
    if (!record) continue;
    olderInARow = latestEndOf(record) < sinceAt ? olderInARow + 1 : 0;
    if (olderInARow > LOOK_PAST) return;
    if (Date.parse(record.ended_at) >= sinceAt) yield record;
  }
}

/** The highest number among this record and those before it. */
export function highestOf({ session, highest_before }: HistoryRecord): number {
  return highest_before ?? session;
}

/** The latest end among this record and those before it. */
function latestEndOf({ ended_at, written_after }: HistoryRecord): number {
  return Date.parse(written_after ?? "") || Date.parse(ended_at);
}

function parseRecord(line: string): HistoryRecord | null {
  try {
    const record: HistoryRecord = JSON.parse(line);
    if (!Number.isInteger(record.session) || Number.isNaN(Date.parse(record.started_at) + Date.parse(record.ended_at)))
      return null;
    record.tokens ??= { input: null, output: null, cached: null };
    record.cost_usd ??= null;
    record.error ??= null;
    record.files_changed ??= null;
    record.replies ??= [];
    record.conversation ??= null;
    record.resumed ??= false;
    return record;
  } catch {
    return null;
  }
}
