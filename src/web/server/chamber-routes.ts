import { closeSync, createReadStream, fstatSync } from "node:fs";
import { Readable } from "node:stream";
import { type Context, Hono } from "hono";
import { caller } from "../../app/call.ts";
import { followChamber } from "../../app/queries/live.ts";
import { storeAttachment } from "../../chamber/mail/attach.ts";
import { ATTACHMENTS, openAttachment } from "../../chamber/mail/attachments.ts";
import type { Paths } from "../../chamber/paths.ts";
import { sessionFolder } from "../../chamber/sessions/folder.ts";
import { readTranscript } from "../../chamber/sessions/transcript.ts";
import { readStart } from "../../chamber/size-limits.ts";
import { attachmentName, MAX_ATTACHMENT_BYTES, TOO_LARGE } from "../../core/attachments.ts";
import { CryoError } from "../../core/errors.ts";
import { clip, oneLine } from "../../core/text.ts";
import type { OutputItem } from "../../core/vocabulary.ts";
import type { ChamberEvent } from "../../protocol/events.ts";
import type { Success } from "../../protocol/requests.ts";
import { REQUESTS } from "../../protocol/requests.ts";
import { OUTPUT_ITEMS, PING_MS, shortened } from "../wire.ts";
import { refuse } from "./guards.ts";

const LOG_TAIL_LINES = 100;

/** One chamber's part of the API, wherever it is mounted. */
export function chamberRoutes(pathsOf: (context: Context) => Paths | Promise<Paths>): Hono {
  // The request table checks the parameters, as it does for the socket.
  const forward = async (context: Context, cmd: string, params: object): Promise<Success> =>
    (caller(await pathsOf(context)) as (cmd: string, params: object) => Promise<Success>)(cmd, params);
  const app = new Hono();

  app.get("/status", async (context) => {
    const call = caller(await pathsOf(context));
    const [status, log] = await Promise.all([call("status"), call("log", { lines: LOG_TAIL_LINES })]);
    return context.json({ ...status.data, log_tail: log.data.join("\n") });
  });
  app.get("/messages", async (context) => {
    const { limit, before, all } = context.req.query();
    const query = { limit: /^\d+$/.test(limit ?? "") ? Number(limit) : limit, before, all: all === "true" };
    return context.json((await forward(context, "messages", query)).data);
  });
  app.get("/events", async (context) => {
    const paths = await pathsOf(context);
    // Nobody reads the body of a HEAD request, so its stream would never end.
    return context.body(context.req.method === "HEAD" ? "" : eventStream(paths), 200, {
      "Content-Type": "text/event-stream",
      "X-Accel-Buffering": "no",
    });
  });
  app.post("/attachments", async (context) => upload(await pathsOf(context), context));
  app.get("/attachments/:name{.+}", async (context) => download(await pathsOf(context), context));
  const posts = [
    ...["send", "wake"].map((cmd) => ({ route: `/${cmd}`, cmd })),
    ...Object.entries(REQUESTS).flatMap(([cmd, { page }]) => (page ? { route: `/call/${cmd}`, cmd } : [])),
  ];
  for (const { route, cmd } of posts)
    app.post(route, async (context) => context.json(await forward(context, cmd, await paramsOf(context))));
  return app;
}

export async function paramsOf({ req }: Context): Promise<Record<string, unknown>> {
  const params: unknown = (await req.text()).trim() ? await req.json().catch(() => null) : {};
  if (typeof params === "object" && params !== null && !Array.isArray(params)) return { ...params };
  throw new CryoError("bad_request", 'The body must be a JSON object, such as {"body": "Hello"} for /api/send.');
}

const MAX_UNREAD_BYTES = 8 * 1024 * 1024;

/** Server-sent events for one reader. The chamber is followed only while somebody reads, and a reader who falls behind is dropped. */
function eventStream(paths: Paths): ReadableStream<Uint8Array> {
  let isStopped = false;
  let stop = (): void => undefined;
  return new ReadableStream<Uint8Array>(
    {
      start(stream): void {
        const send = (name: string, data: object): void => {
          if (isStopped) return;
          stream.enqueue(Buffer.from(`event: ${name}\ndata: ${JSON.stringify(data)}\n\n`));
          if ((stream.desiredSize ?? 0) > 0) return;
          stop();
          stream.close();
        };
        const feed = followChamber(paths, {
          event: relay(paths, send),
          stale: () => send("stale", {}),
          trouble: (message) => send("trouble", { message }),
        });
        const pings = setInterval(() => send("ping", {}), PING_MS);
        stop = (): void => {
          isStopped = true;
          clearInterval(pings);
          feed.close();
        };
      },
      cancel: () => stop(),
    },
    new ByteLengthQueuingStrategy({ highWaterMark: MAX_UNREAD_BYTES }),
  );
}

function relay(paths: Paths, send: (name: string, data: object) => void): (event: ChamberEvent) => void {
  let followed = new Set<number>();
  return (event) => {
    if (event.event === "session.started") followed.add(event.session);
    if (event.event === "status") {
      const running = event.sessions.map(({ session }) => session);
      for (const session of running.filter((one) => !followed.has(one)))
        send("session.backlog", { session, items: sessionBacklog(paths, session) });
      followed = new Set(running);
    }
    send(event.event.startsWith("message.") ? "message" : event.event, event);
  };
}

/** What a running session has printed so far, for a page that opens in the middle of it. */
function sessionBacklog(paths: Paths, session: number): OutputItem[] {
  try {
    return readTranscript(sessionFolder(paths, session), -OUTPUT_ITEMS).items.map(shortened);
  } catch {
    // Live output still comes, so an unreadable transcript costs little.
    return [];
  }
}

/** The only kinds that are shown, each by how its bytes begin. None of them can hold a script. */
const IMAGES: [type: string, start: RegExp][] = [
  ["image/png", /^89504e470d0a1a0a/],
  ["image/jpeg", /^ffd8ff/],
  ["image/gif", /^474946383[79]61/],
  ["image/webp", /^52494646.{8}57454250/],
];

/** The request's body is the file. It goes to the disk as it comes. */
async function upload(paths: Paths, context: Context): Promise<Response> {
  const { req } = context;
  const name = req.query("name") ?? "file";
  const tooLarge = (): Response =>
    refuse(context, 413, "bad_request", `${clip(oneLine(name), 200)} was not attached: ${TOO_LARGE}.`);
  if (Number(req.header("content-length")) > MAX_ATTACHMENT_BYTES) return tooLarge();
  try {
    // Cancelling the body would close the connection before the refusal is sent.
    const path = await storeAttachment(paths, name, req.raw.body?.values({ preventCancel: true }) ?? []);
    return context.json({ ok: true, message: `Saved as ${path}.`, data: { path } });
  } catch (error) {
    if (error instanceof CryoError && error.message === TOO_LARGE) return tooLarge();
    throw error;
  }
}

function download(paths: Paths, context: Context): Response {
  const path = `${ATTACHMENTS}/${context.req.param("name")}`;
  const fd = openAttachment(paths, path);
  const start = readStart(fd, 12).toString("hex");
  const [image] = IMAGES.find(([, pattern]) => pattern.test(start)) ?? [];
  const { size } = fstatSync(fd);
  const name = encodeURIComponent(attachmentName(path)).replace(/['()*]/g, "_");
  const headers = {
    "Content-Type": image ?? "application/octet-stream",
    "Content-Length": String(size),
    "Content-Disposition": `${image ? "inline" : "attachment"}; filename*=UTF-8''${name}`,
  };
  if (context.req.method === "HEAD" || size === 0) {
    closeSync(fd);
    return context.body(null, 200, headers);
  }
  const bytes = createReadStream("", { fd, start: 0, end: size - 1 });
  return context.body(Readable.toWeb(bytes) as ReadableStream, 200, headers);
}
