import { basename, join, relative } from "node:path";
import { setImmediate as yieldTurn } from "node:timers/promises";
import { findRecord, type HistoryQuery, readHistory, recordsFromEnd } from "../../chamber/history.ts";
import { listBox } from "../../chamber/mail/boxes.ts";
import { readListed, readText } from "../../chamber/mail/read.ts";
import { readMemory } from "../../chamber/memory.ts";
import type { Paths } from "../../chamber/paths.ts";
import { archiveOf } from "../../chamber/paths.ts";
import { CHANGED_FILE, readChecks, sessionFolder, sessionsFolder } from "../../chamber/sessions/folder.ts";
import {
  readTranscript,
  searchBuffer,
  searchTranscript,
  TRANSCRIPT_FILES,
  type TranscriptPage,
} from "../../chamber/sessions/transcript.ts";
import { sessionChanges, undoneSessions } from "../../checkpoints/changes.ts";
import { CryoError } from "../../core/errors.ts";
import { recordStart, recordWork } from "../../core/sessions/end.ts";
import type { Session } from "../../core/state/run.ts";
import { sessionsOf } from "../../core/state/state.ts";
import { plural } from "../../core/text.ts";
import { TextFinder } from "../../core/text-finder.ts";
import { formatExactTime } from "../../core/time/format.ts";
import type { Zone } from "../../core/time/zone.ts";
import { isFromStranger, keepsStrangersApart, markOf } from "../../core/trust.ts";
import { CHECK_NAMES, type CheckRecord, type HistoryRecord, isFailure, type Message } from "../../core/vocabulary.ts";
import type { ActivityMark, SearchHit, SessionRecord } from "../../protocol/sessions.ts";
import { listDirectory, readOwnFile, statOf } from "../../system/files.ts";
import type { Chamber } from "../chamber.ts";

/** A session's line of history, or as much of it as is known while it runs. */
export type SessionLine = Omit<SessionRecord, keyof Kept> & Pick<HistoryRecord, "replies">;
type Kept = Pick<
  SessionRecord,
  | "kept"
  | "prompt"
  | "mail"
  | "replies"
  | "transcript"
  | "transcript_from"
  | "transcript_length"
  | "checks"
  | "changes"
  | "undone"
  | "went_well"
>;

/** The sessions that history has yet to get: those that run, and those that wait for `validate`. Newest first. */
function openSessions(chamber: Chamber): SessionLine[] {
  const held = chamber.state.runs.flatMap(({ record }) => (record ? { ...record, running: false } : []));
  const running = sessionsOf(chamber.state).map((session) => runningLine(chamber, session));
  return [...running, ...held].sort((a, b) => b.session - a.session);
}

function runningLine({ zone }: Chamber, session: Session): SessionLine {
  return {
    ...recordStart(session, zone),
    ended_at: null,
    outcome: null,
    cause: null,
    exit_code: null,
    conversation: session.resumes?.id ?? null,
    resumed: session.resumes !== null,
    files_changed: null,
    error: null,
    summary: null,
    ...recordWork(session),
    tokens: session.usage.tokens,
    cost_usd: session.usage.costUsd,
    cost_estimated: false,
    running: true,
  };
}

const NO_PAGE: TranscriptPage = { items: [], from: 0, length: 0 };

export async function readSession(
  chamber: Chamber,
  query: { number: number | null; from: number | null; limit: number | null },
): Promise<SessionRecord> {
  const line = lineOf(chamber, query.number ?? chamber.state.sessionNumber);
  const { paths, zone } = chamber;
  const folder = sessionFolder(paths, line.session);
  const kept = statOf(folder)?.isDirectory() ?? false;
  const page = kept ? readTranscript(folder, query.from ?? 0, query.limit ?? Infinity) : NO_PAGE;
  const checks = kept ? readChecks(folder) : [];
  const changes = (kept && !line.running && (await sessionChanges(paths, line.session))) || [];
  return {
    ...line,
    kept,
    prompt: kept ? readOwnFile(join(folder, "prompt.md")) : null,
    mail: line.messages.flatMap((name) => readMail(paths.inbox, name, !line.running, zone)),
    replies: repliesOf(chamber, line),
    transcript: page.items,
    transcript_from: page.from,
    transcript_length: page.length,
    checks,
    changes,
    undone: changes.length > 0 && (await undoneSessions(paths)).includes(line.session),
    went_well: goodSessionSince(paths, line, checks),
  };
}

function goodSessionSince(paths: Paths, line: SessionLine, checks: CheckRecord[]): number | null {
  const { session, loop, outcome, ended_at } = line;
  if (!outcome || !ended_at || (!isFailure(outcome) && checks.every(({ ok }) => ok))) return null;
  for (const later of recordsFromEnd(paths, Date.parse(ended_at)))
    if (later.loop === loop && later.session > session && later.outcome === "ok") return later.session;
  return null;
}

/** History as it stands now, with what has been undone. */
export async function listSessions(paths: Paths, query: HistoryQuery): Promise<HistoryRecord[]> {
  const records = readHistory(paths, query);
  const undone = records.some(({ files_changed }) => files_changed) ? await undoneSessions(paths) : [];
  return records.map((record) => (undone.includes(record.session) ? { ...record, undone: true } : record));
}

function lineOf(chamber: Chamber, number: number): SessionLine {
  const open = openSessions(chamber).find(({ session }) => session === number);
  if (open) return open;
  const latest = chamber.state.sessionNumber;
  const record = number > 0 && number <= latest ? findRecord(chamber.paths, number) : null;
  if (record) return { ...record, running: false };
  if (latest === 0) throw new CryoError("not_found", "No session has run yet.");
  throw new CryoError("not_found", `There is no record of session ${number}. \`cryo history\` lists the sessions.`);
}

/** Looks first where it should be by now. A name with a folder in it is none that cryo stored. */
function readMail(box: string, name: string, archived: boolean, zone: Zone): Message[] {
  if (basename(name) !== name) return [];
  const message = readListed(box, { name, archived }, zone) ?? readListed(box, { name, archived: !archived }, zone);
  return message ? [message] : [];
}

/** Older records name no replies, so theirs are what the agent sent while they ran. */
function repliesOf({ paths, zone }: Chamber, { replies, started_at, ended_at }: SessionLine): Message[] {
  if (replies.length > 0 || ended_at === null)
    return replies.flatMap((name) => readMail(paths.outbox, name, false, zone));
  const before = { name: "", at: Date.parse(ended_at) + 1 };
  return listBox(paths, paths.outbox, { afterAt: Date.parse(started_at), before })
    .flatMap((listed) => readListed(paths.outbox, listed, zone) ?? [])
    .filter(({ from }) => from === "agent");
}

/** How long a search keeps the thread before it lets the daemon do other work. */
const SLICE_MS = 10;

type Line = Omit<SessionLine, "running">;
/** Each step is small, and yields a hit or nothing. */
type Steps = Generator<SearchHit | undefined, void>;

/** The newest `limit` places that hold the text. A transcript, a check and a list of changed files each count once. An agent finds nothing that a stranger wrote, and
 * what untrusted sessions left only with a mark. */
export async function search(
  chamber: Chamber,
  text: string,
  sinceAt: number,
  limit: number,
  forAgent: boolean = false,
): Promise<SearchHit[]> {
  const finder = new TextFinder(text);
  const sessionOfMail = new Map<string, number>();
  const inSessions = await take(limit, searchSessions(chamber, finder, sinceAt, sessionOfMail, forAgent));
  const oldest = inSessions.length < limit ? undefined : inSessions.at(-1);
  const afterAt = Math.max(sinceAt, oldest ? Date.parse(oldest.at) : 0) - 1;
  const hits = [inSessions, await take(limit, searchMemory(chamber, finder, sinceAt))];
  for (const box of [chamber.paths.outbox, chamber.paths.inbox])
    hits.push(await take(limit, searchBox(chamber, box, finder, afterAt, sessionOfMail, forAgent)));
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

function* searchSessions(
  chamber: Chamber,
  finder: TextFinder,
  sinceAt: number,
  owners: Map<string, number>,
  forAgent: boolean,
): Steps {
  const { paths } = chamber;
  const folder = sessionsFolder(paths);
  const kept = new Set(listDirectory(folder));
  const buffer = searchBuffer();
  const now = formatExactTime(Date.now(), chamber.zone);
  for (const line of linesSince(chamber, sinceAt)) {
    const { session } = line;
    const untrusted = forAgent && line.untrusted === true;
    const hit = (kind: SearchHit["kind"], file: string, excerpt: string | null): SearchHit | undefined =>
      excerpt === null
        ? undefined
        : {
            kind,
            session,
            at: line.ended_at ?? now,
            path: relative(paths.dir, file),
            excerpt: markOf({ untrusted }) + excerpt,
          };
    const source = line.ended_at === null ? paths.timer : paths.history;
    for (const name of [...(line.messages ?? []), ...line.replies]) if (!owners.has(name)) owners.set(name, session);
    yield hit("error", source, finder.excerpt(line.error ?? ""));
    yield hit("summary", source, finder.excerpt(line.summary ?? ""));
    for (const note of line.notes?.toReversed() ?? []) yield hit("note", source, finder.excerpt(note));
    if (untrusted || !kept.has(String(session))) continue;
    const names = listDirectory(`${folder}/${session}`);
    for (const name of TRANSCRIPT_FILES.filter((one) => names.includes(one))) {
      const file = `${folder}/${session}/${name}`;
      const found = hit("transcript", file, yield* searchTranscript(file, finder, buffer));
      if (!found) continue;
      yield found;
      break;
    }
    for (const name of CHECK_NAMES.map((check) => `${check}.log`)) {
      const file = `${folder}/${session}/${name}`;
      if (names.includes(name)) yield hit("check", file, finder.excerpt(textOf(file)));
    }
    if (!names.includes(CHANGED_FILE)) continue;
    const file = `${folder}/${session}/${CHANGED_FILE}`;
    const [first, ...others] = textOf(file)
      .split("\n")
      .flatMap((path) => finder.excerpt(path) ?? []);
    if (first)
      yield hit("change", file, others.length > 0 ? `${first} and ${plural(others.length, "more file")}` : first);
  }
}

/** One file that can't be read must not spoil the search of the others. */
function textOf(file: string): string {
  try {
    return readOwnFile(file) ?? "";
  } catch {
    return "";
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
  { paths, zone, settings }: Chamber,
  box: string,
  finder: TextFinder,
  afterAt: number,
  owners: Map<string, number>,
  forAgent: boolean,
): Steps {
  const isApart = keepsStrangersApart(settings, null);
  for (const listed of listBox(paths, box, { afterAt }).reverse()) {
    const folder = listed.archived ? archiveOf(box) : box;
    // Parsing costs far more than reading, so only a file that may match is parsed.
    const raw = readText(folder, listed.name);
    const mayMatch = raw === null || finder.excerpt(raw) !== null || finder.inJson.test(raw);
    const message = mayMatch ? readListed(box, listed, zone) : null;
    const excerpt = message && (finder.excerpt(message.body ?? "") ?? finder.excerpt(message.subject));
    if (!excerpt || (forAgent && isFromStranger(message) && isApart)) {
      yield;
      continue;
    }
    const path = relative(paths.dir, `${folder}/${listed.name}`);
    const session = owners.get(listed.name) ?? null;
    const mark = markOf({ untrusted: forAgent && (message.fields.untrusted === "true" || isFromStranger(message)) });
    yield { kind: "message", session, at: formatExactTime(listed.at, zone), path, excerpt: mark + excerpt };
  }
}

/** About as many marks as a chart can tell apart in one lane. */
const SLOTS = 200;

export interface ActivityQuery {
  sinceAt: number;
  loop: string | null;
  failed: boolean | null;
}

/** A period's sessions for a chart, oldest first. Those of one loop that would be drawn in one place share a mark. */
export function readActivity(paths: Paths, query: ActivityQuery, now: number): ActivityMark[] {
  const all: ActivityMark[] = [];
  for (const { session, loop, started_at, ended_at, outcome } of recordsFromEnd(paths, query.sinceAt)) {
    if ((query.loop && loop !== query.loop) || (query.failed && !isFailure(outcome))) continue;
    all.push({ session, loop, started_at, ended_at, outcome, sessions: 1 });
  }
  const firstAt = all.reduce((least, { started_at }) => Math.min(least, Date.parse(started_at)), now);
  const slotMs = Math.max(1, (now - firstAt) / SLOTS);
  const marks = new Map<string, ActivityMark>();
  for (const mark of all) {
    const key = `${Math.floor((Date.parse(mark.started_at) - firstAt) / slotMs)} ${mark.loop}`;
    const later = marks.get(key);
    const shown = later && (isFailure(later.outcome) || !isFailure(mark.outcome)) ? later : mark;
    marks.set(key, { ...shown, sessions: (later?.sessions ?? 0) + 1 });
  }
  return [...marks.values()].sort((a, b) => a.session - b.session);
}
