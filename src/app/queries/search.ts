import { relative } from "node:path";
import { setImmediate as yieldTurn } from "node:timers/promises";
import { recordsFromEnd } from "../../chamber/history.ts";
import { listBox } from "../../chamber/mail/boxes.ts";
import { readListed, readText } from "../../chamber/mail/read.ts";
import { readMemory } from "../../chamber/memory.ts";
import { archiveOf } from "../../chamber/paths.ts";
import { sessionsFolder } from "../../chamber/sessions/folder.ts";
import { searchBuffer, searchTranscript, TRANSCRIPT_FILES } from "../../chamber/sessions/transcript.ts";
import { TextFinder } from "../../core/text-finder.ts";
import { formatExactTime } from "../../core/time/format.ts";
import type { SearchHit } from "../../protocol/sessions.ts";
import { listDirectory, statOf } from "../../system/files.ts";
import type { Chamber } from "../chamber.ts";
import { openSessions, type SessionLine } from "./open-sessions.ts";

/** How long a search keeps the thread before it lets the daemon do other work. */
const SLICE_MS = 10;

type Line = Omit<SessionLine, "running">;
/** Each step is small, and yields a hit or nothing. */
type Steps = Generator<SearchHit | undefined, void>;

/** The newest `limit` places that hold the text. A transcript counts once. */
export async function search(chamber: Chamber, text: string, sinceAt: number, limit: number): Promise<SearchHit[]> {
  const finder = new TextFinder(text);
  const sessionOfMail = new Map<string, number>();
  const inSessions = await take(limit, searchSessions(chamber, finder, sinceAt, sessionOfMail));
  const oldest = inSessions.length < limit ? undefined : inSessions.at(-1);
  const afterAt = Math.max(sinceAt, oldest ? Date.parse(oldest.at) : 0) - 1;
  const hits = [inSessions, await take(limit, searchMemory(chamber, finder, sinceAt))];
  for (const box of [chamber.paths.outbox, chamber.paths.inbox])
    hits.push(await take(limit, searchBox(chamber, box, finder, afterAt, sessionOfMail)));
  return hits
    .flat()
    .sort((a, b) => Date.parse(b.at) - Date.parse(a.at))
    .slice(0, limit);
}

async function take(limit: number, steps: Steps): Promise<SearchHit[]> {
  const hits: SearchHit[] = [];
  let sliceStart = performance.now();
  for (const hit of steps) {
    if (hit && hits.push(hit) >= limit) break;
    if (performance.now() - sliceStart < SLICE_MS) continue;
    await yieldTurn();
    sliceStart = performance.now();
  }
  return hits;
}

function* searchSessions(chamber: Chamber, finder: TextFinder, sinceAt: number, owners: Map<string, number>): Steps {
  const { paths } = chamber;
  const folder = sessionsFolder(paths);
  const kept = new Set(listDirectory(folder));
  const buffer = searchBuffer();
  const now = formatExactTime(Date.now(), chamber.zone);
  for (const line of linesSince(chamber, sinceAt)) {
    const { session } = line;
    const hit = (kind: SearchHit["kind"], file: string, excerpt: string | null): SearchHit | undefined =>
      excerpt === null
        ? undefined
        : { kind, session, at: line.ended_at ?? now, path: relative(paths.dir, file), excerpt };
    const source = line.ended_at === null ? paths.timer : paths.history;
    for (const name of [...(line.messages ?? []), ...line.replies]) if (!owners.has(name)) owners.set(name, session);
    yield hit("summary", source, finder.excerpt(line.summary ?? ""));
    for (const note of line.notes?.toReversed() ?? []) yield hit("note", source, finder.excerpt(note));
    if (!kept.has(String(session))) continue;
    for (const name of TRANSCRIPT_FILES.slice(0, line.ended_at === null ? undefined : 1)) {
      const file = `${folder}/${session}/${name}`;
      const found = hit("transcript", file, yield* searchTranscript(file, finder, buffer));
      if (!found) continue;
      yield found;
      break;
    }
  }
}

/** Each line is a place, with the time at which the file last changed. New lines are added at its end. */
function* searchMemory({ paths, settings, zone }: Chamber, finder: TextFinder, sinceAt: number): Steps {
  const { path, text } = readMemory(paths, settings.memoryFile);
  const changedAt = text ? statOf(path)?.mtimeMs : undefined;
  if (changedAt === undefined || changedAt < sinceAt) return;
  const at = formatExactTime(Math.floor(changedAt), zone);
  for (const line of text.split("\n").reverse()) {
    const excerpt = finder.excerpt(line);
    if (excerpt !== null) yield { kind: "memory", session: null, at, path: settings.memoryFile, excerpt };
  }
}

function* linesSince(chamber: Chamber, sinceAt: number): Generator<Line> {
  const open = openSessions(chamber);
  yield* open.filter(({ ended_at }) => (ended_at === null ? Date.now() : Date.parse(ended_at)) >= sinceAt);
  for (const record of recordsFromEnd(chamber.paths, sinceAt))
    if (!open.some(({ session }) => session === record.session)) yield record;
}

function* searchBox(
  { paths, zone }: Chamber,
  box: string,
  finder: TextFinder,
  afterAt: number,
  owners: Map<string, number>,
): Steps {
  for (const listed of listBox(paths, box, { afterAt }).reverse()) {
    const folder = listed.archived ? archiveOf(box) : box;
    // Parsing costs far more than reading, so only a file that may match is parsed.
    const raw = readText(folder, listed.name);
    const mayMatch = raw === null || finder.excerpt(raw) !== null || finder.inJson.test(raw);
    const message = mayMatch ? readListed(box, listed, zone) : null;
    const excerpt = message && (finder.excerpt(message.body ?? "") ?? finder.excerpt(message.subject));
    if (!excerpt) {
      yield;
      continue;
    }
    const path = relative(paths.dir, `${folder}/${listed.name}`);
    const session = owners.get(listed.name) ?? null;
    yield { kind: "message", session, at: formatExactTime(listed.at, zone), path, excerpt };
  }
}
