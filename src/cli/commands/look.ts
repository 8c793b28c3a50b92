import { setTimeout as delay } from "node:timers/promises";
import { Chamber } from "../../app/chamber.ts";
import { listSessions } from "../../app/queries/sessions.ts";
import { sessionFolder } from "../../chamber/sessions/folder.ts";
import { readTranscript } from "../../chamber/sessions/transcript.ts";
import { CryoError } from "../../core/errors.ts";
import { durationOf, outcomeOf, ownerOf } from "../../core/record-text.ts";
import { clip, oneLine } from "../../core/text.ts";
import { parseSince } from "../../core/time/since.ts";
import { statOf } from "../../system/files.ts";
import { FileFollower, lastLines, linesFromEnd } from "../../system/lines.ts";
import { followUntil } from "../follow.ts";
import type { Invocation } from "../invocation.ts";
import { sessionNamed } from "../invocation.ts";
import { print, printJson, printStyled, warn } from "../output.ts";
import { bold, plain, table } from "../style.ts";
import { renderMetrics, renderPrometheus } from "../views/metrics.ts";
import { describeHits, describeUsage, sessionScreen } from "../views/session.ts";
import { transcriber } from "../views/transcript.ts";

export async function log(invocation: Invocation): Promise<void> {
  if (invocation.flag("follow")) return watch(invocation);
  const lines = lastLines(invocation.paths.log, invocation.count("lines") ?? Number.POSITIVE_INFINITY);
  invocation.show(
    lines,
    () => lines.join("\n") || (invocation.count("lines") === 0 ? "" : "The log is empty. `cryo start` begins it."),
  );
}

const POLL_MS = 100;
const RECENT_LINES = 500;

/** Starts with the latest session, and goes on until it is interrupted. */
export async function watch(invocation: Invocation): Promise<void> {
  if (invocation.flag("json"))
    throw new CryoError("bad_request", "--follow prints text. To follow as JSON, run `cryo events`.");
  const viewpoint = invocation.text("viewpoint") ?? "cryo";
  if (viewpoint !== "cryo" && viewpoint !== "agent")
    throw new CryoError("bad_request", `--viewpoint is cryo or agent, not "${viewpoint}".`);
  const path = viewpoint === "cryo" ? invocation.paths.log : invocation.paths.agentLog;
  const render =
    viewpoint === "agent" ? transcriber() : (line: string) => [line.startsWith("--- ") ? bold(line) : plain(line)];
  const show = (lines: string[]): void => {
    const shown = lines.flatMap(render);
    if (shown.length > 0) printStyled(shown.join("\n"));
  };
  const follower = new FileFollower(path, invocation.flag("all") ? 0 : (statOf(path)?.size ?? 0));
  const lines = invocation.count("lines") ?? null;
  if (!invocation.flag("all")) show(lines === null ? latestSession(path) : lastLines(path, lines));
  for (;;) {
    const text = follower.read();
    if (text === null) await delay(POLL_MS);
    else if (text) show(text.replace(/\n$/, "").split("\n"));
  }
}

/** The header comes along however long the session is, since it says how to read the rest. */
function latestSession(path: string): string[] {
  const lines: string[] = [];
  for (const line of linesFromEnd(path)) {
    const isHeader = line.startsWith("--- CRYO SESSION ");
    if (isHeader || lines.length < RECENT_LINES) lines.push(line);
    if (isHeader) break;
  }
  return lines.reverse();
}

/** Goes on until it is interrupted, through any number of restarts. */
export function events({ paths }: Invocation): Promise<void> {
  let wasRunning = true;
  return followUntil(paths, (event) => {
    printJson(event, 0);
    if (event.event !== "status") return;
    if (wasRunning && !event.running) warn("The daemon is not running. Events go on after `cryo start`.");
    wasRunning = event.running;
  });
}

/** Reads the file itself, since all of a long history is more than a daemon should put in one reply. */
export async function history(invocation: Invocation): Promise<void> {
  const asJson = invocation.flag("json");
  const loop = invocation.text("loop");
  const [failed, since] = [invocation.flag("failed"), invocation.text("since")];
  const records = await listSessions(invocation.paths, {
    loop,
    failed,
    sinceAt: since === undefined ? 0 : parseSince(since, Date.now(), new Chamber(invocation.paths).zone),
    limit: invocation.count("limit") ?? (asJson || since !== undefined ? null : 20),
  });
  const rows = (): string[][] =>
    records.map((record) => [
      String(record.session),
      ownerOf(record),
      record.started_at.replace(/\.\d+/, ""),
      durationOf(record),
      record.trigger,
      outcomeOf(record),
      describeUsage(record) || "-",
      record.error ? oneLine(record.error) : clip(oneLine(record.summary ?? ""), 60),
    ]);
  const owner = records.some(({ task }) => task) ? "LOOP OR TASK" : "LOOP";
  if (asJson) printJson(records);
  else if (records.length === 0 && (failed || since)) print(`No ${failed ? "failed " : ""}session was found.`);
  else if (records.length === 0)
    print(
      loop
        ? `No session of a loop "${loop}" has ended. \`cryo loop list\` names the loops.`
        : "No session has ended yet.",
    );
  else printStyled(table(["#", owner, "STARTED", "TOOK", "TRIGGER", "OUTCOME", "SPEND", "SUMMARY OR ERROR"], rows()));
}

const LAST_ITEMS = 20;

export async function show(invocation: Invocation): Promise<void> {
  const number = sessionNamed(invocation);
  const { data } = await invocation.call("show", { number, limit: 0 });
  const [transcript, prompt] = [invocation.flag("transcript"), invocation.flag("prompt")];
  // Read here, since all of a long transcript is more than a daemon should put in one reply.
  const from = transcript || invocation.flag("json") ? 0 : -LAST_ITEMS;
  const page = data.kept ? readTranscript(sessionFolder(invocation.paths, data.session), from) : null;
  const record = page
    ? { ...data, transcript: page.items, transcript_from: page.from, transcript_length: page.length }
    : data;
  if (invocation.flag("json")) printJson(record);
  else printStyled(sessionScreen(record, { transcript, prompt }));
}

export async function search(invocation: Invocation): Promise<void> {
  const query = { text: invocation.args.join(" "), since: invocation.text("since"), limit: invocation.count("limit") };
  const found = await invocation.call("search", query);
  invocation.show(found.data, () => describeHits(found));
}

export async function report(invocation: Invocation): Promise<void> {
  const { data } = await invocation.call("report", { since: invocation.text("since") });
  invocation.show(data, () => data.text);
}

export async function metrics(invocation: Invocation): Promise<void> {
  const { call } = invocation;
  const { data } = await call("metrics", { since: invocation.text("since") });
  if (invocation.flag("json")) printJson(data);
  else if (invocation.flag("prometheus"))
    print(renderPrometheus([{ metrics: data, status: (await call("status")).data }]));
  else printStyled(renderMetrics(data));
}
