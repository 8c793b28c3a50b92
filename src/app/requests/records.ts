import { CryoError } from "../../core/errors.ts";
import { plural } from "../../core/text.ts";
import { DAY_MS } from "../../core/time/duration.ts";
import { parseSince } from "../../core/time/since.ts";
import { lastLines } from "../../system/lines.ts";
import type { Chamber } from "../chamber.ts";
import { readChat, wholeMessage } from "../queries/chat.ts";
import { composeReport, measure } from "../queries/report.ts";
import { listSessions, readActivity, readSession, search } from "../queries/sessions.ts";
import type { Handlers } from "./handler.ts";

const DEFAULT_LIMIT = 200;
const MAX_SEARCH_LENGTH = 1000;

export const HANDLERS: Handlers<"records"> = {
  messages: ({ chamber }, { limit, before, all }) => {
    const messages = readChat(chamber, {
      limit: limit ?? 200,
      before,
      sinceAt: all ? null : chamber.state.memory.clearedAt,
    });
    return { message: plural(messages.length, "message"), data: messages };
  },

  message: ({ chamber }, { direction, name }) => {
    const data = wholeMessage(chamber, direction, name);
    return { message: data.subject, data };
  },

  log: ({ chamber }, { lines }) => {
    const tail = lastLines(chamber.paths.log, lines ?? 200);
    return { message: plural(tail.length, "line"), data: tail };
  },

  report: (host, { since }) => {
    const report = composeReport(
      host,
      since === null ? Date.now() - DAY_MS : parseSince(since, Date.now(), host.chamber.zone),
    );
    return { message: report.text, data: report };
  },

  metrics: ({ chamber }, { since }) => {
    const metrics = measure(chamber, since === null ? null : parseSince(since, Date.now(), chamber.zone));
    return { message: plural(metrics.totals.sessions, "session"), data: metrics };
  },
  history: async ({ chamber }, query) => {
    const limit = query.limit ?? DEFAULT_LIMIT;
    const records = await listSessions(chamber.paths, { ...query, limit, sinceAt: startOf(chamber, query.since) });
    return { message: plural(records.length, "session"), data: records };
  },

  activity: ({ chamber }, query) => {
    const marks = readActivity(chamber.paths, { ...query, sinceAt: startOf(chamber, query.since) }, Date.now());
    return { message: plural(marks.length, "mark"), data: marks };
  },

  show: async (host, query) => {
    const data = await readSession(host.chamber, query);
    return { message: `Session ${data.session}: ${data.outcome ?? "running"}.`, data };
  },

  search: async ({ chamber }, query, session) => {
    if (query.text.length > MAX_SEARCH_LENGTH)
      throw new CryoError("bad_request", `Search for a part of that: the limit is ${MAX_SEARCH_LENGTH} characters.`);
    const limit = query.limit ?? DEFAULT_LIMIT;
    const sinceAt = startOf(chamber, query.since);
    const hits = await search(chamber, query.text, sinceAt, limit + 1, session !== null);
    const found = hits.length === 0 ? "Nothing was found." : `Found in ${plural(hits.length, "place")}.`;
    const message = hits.length > limit ? `These are the newest ${limit}. A higher limit shows more.` : found;
    return { message, data: hits.slice(0, limit) };
  },
};

function startOf(chamber: Chamber, since: string | null): number {
  return since === null ? 0 : parseSince(since, Date.now(), chamber.zone);
}
