import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer, type Socket } from "node:net";
import { basename, join } from "node:path";
import { handleLine } from "../app/requests/handle.ts";
import type { Paths } from "../chamber/paths.ts";
import { readStart } from "../chamber/size-limits.ts";
import { messageOf } from "../core/errors.ts";
import { currentSession, sessionsOf } from "../core/state/state.ts";
import type { Reply } from "../protocol/requests.ts";
import { MAX_LINE_BYTES } from "../protocol/requests.ts";
import { endpointOf, LINE_TOO_LONG, REPLY_SUFFIX, REQUEST_SUFFIX, socketOf } from "../protocol/socket.ts";
import { ensureDirectory, listDirectory, openRegular, statOf, unless, withFile } from "../system/files.ts";
import { removeFile, replaceFile } from "../system/safe-write.ts";
import type { Context } from "./context.ts";
import { FolderWatcher } from "./folder-watcher.ts";
import type { Part } from "./part.ts";
import { serveConnection } from "./server.ts";

// A session's own way in. Whatever comes through it is that session's, and no field of a request can say otherwise.

/** Where the file system sends no events, a request must still be answered well within the sender's ten seconds. */
const POLL_MS = 500;
const DELETION_MS = 100;
const STALE_MS = 60_000;

export interface Endpoint {
  close(): Promise<void>;
}

/** A folder with a socket, and room for request files. */
export async function openEndpoint(context: Context, session: number): Promise<Endpoint> {
  const { paths } = context.chamber;
  const folder = join(paths.dir, endpointOf(session));
  removeEndpoint(paths, session);
  for (const path of [paths.requests, folder]) ensureDirectory(path, 0o700);
  const sockets = new Set<Socket>();
  const server = createServer({ allowHalfOpen: true }, (socket) => {
    sockets.add(socket.on("close", () => sockets.delete(socket)));
    serveConnection(context, socket, (line) => handleLine(context, line, { by: "socket", session }));
  });
  // The daemon's working folder is the chamber, so a relative address works at any length of path.
  await once(server.listen(socketOf(session)), "listening");
  const files = new RequestFolder(context, folder, session);
  files.serveWhile(true);
  return {
    async close(): Promise<void> {
      server.close();
      for (const socket of sockets) socket.destroySoon();
      await files.close();
      removeEndpoint(paths, session);
    },
  };
}

export function removeEndpoint({ dir, requests }: Paths, session: number): void {
  if (statOf(requests)?.isDirectory())
    unless(["EACCES", "ENOTEMPTY", "EROFS"], () =>
      rmSync(join(dir, endpointOf(session)), { recursive: true, force: true }),
    );
}

/** The manual's own folder for request files, in which a request names its session itself. */
export function serveRequestFiles(context: Context): Part {
  const { chamber, engine } = context;
  const folder = chamber.paths.requests;
  const files = new RequestFolder(context, folder, null, () => {
    if (chamber.paths.requests !== folder || !statOf(chamber.paths.socket)) engine.reconcileSoon();
  });
  return { sync: () => files.serveWhile(currentSession(chamber.state) !== null), close: () => files.close() };
}

/** Serves requests that are left as files, by an agent whose sandbox forbids sockets. */
class RequestFolder {
  readonly #context: Context;
  readonly #folder: string;
  readonly #dir: string;
  readonly #session: number | null;
  readonly #onPoll: () => void;
  readonly #watcher: FolderWatcher;
  readonly #usedIds = new Set<string>();
  #idsSince = 0;
  #poll: NodeJS.Timeout | undefined;
  #turn = Promise.resolve();

  constructor(context: Context, folder: string, session: number | null, onPoll: () => void = () => undefined) {
    this.#context = context;
    this.#folder = folder;
    this.#dir = context.chamber.paths.dir;
    this.#session = session;
    this.#onPoll = onPoll;
    this.#watcher = new FolderWatcher(folder, (name) => {
      // Its own name means that `.cryo/` is being deleted. A reconcile makes it again, so the deletion gets time to end.
      if (name === basename(folder)) setTimeout(() => context.engine.reconcileSoon(), DELETION_MS).unref();
      else if (name?.endsWith(REQUEST_SUFFIX) ?? true) this.#serveAll();
    });
  }

  serveWhile(isPolling: boolean): void {
    this.#watcher.sync();
    if (!isPolling) this.#poll = void clearInterval(this.#poll);
    else
      this.#poll ??= setInterval(() => {
        this.#serveAll();
        this.#onPoll();
      }, POLL_MS);
  }

  async close(): Promise<void> {
    clearInterval(this.#poll);
    await Promise.all([this.#watcher.close(), this.#turn]);
  }

  #serveAll(): void {
    const names = statOf(this.#folder)?.isDirectory() ? listDirectory(this.#folder) : [];
    for (const name of names.filter((name) => this.#session === null || /\.(json|tmp|reply)$/.test(name)).sort())
      this.#turn = this.#turn
        .then(() => this.#serve(name))
        .catch((error) => this.#context.log(`request file ${name}: ${messageOf(error)}`));
  }

  async #serve(name: string): Promise<void> {
    const path = join(this.#folder, name);
    const stats = this.#context.chamber.paths.dir === this.#dir && statOf(path);
    if (!stats || stats.isDirectory()) return;
    if (!stats.isFile() || Date.now() - stats.ctimeMs > STALE_MS) return removeFile(path);
    if (!name.endsWith(REQUEST_SUFFIX) || stats.size === 0) return;
    const bytes = withFile(openRegular(path), (fd) => readStart(fd, MAX_LINE_BYTES + 1));
    // Taken before it is handled, so that a crash can lose it but never repeat it.
    removeFile(path);
    const id = name.slice(0, -REQUEST_SUFFIX.length);
    replaceFile(join(this.#folder, `${id}${REPLY_SUFFIX}`), JSON.stringify(await this.#answer(id, bytes)), 0o600);
    this.#context.engine.reconcileSoon();
  }

  async #answer(id: string, bytes: Buffer): Promise<Reply> {
    const refusal = (message: string): Reply => ({ ok: false, id, code: "bad_request", message });
    // A request for a session that is over is refused anyway, so its ids may be forgotten.
    const oldest = this.#session ?? sessionsOf(this.#context.chamber.state)[0]?.number ?? 0;
    if (oldest !== this.#idsSince) this.#usedIds.clear();
    this.#idsSince = oldest;
    if (bytes.length > MAX_LINE_BYTES) return refusal(LINE_TOO_LONG);
    if (this.#usedIds.has(id)) return refusal(`Request ${id} was handled already. Each needs an id of its own.`);
    if (oldest > 0) this.#usedIds.add(id);
    return handleLine(this.#context, bytes.toString(), { by: "file", session: this.#session });
  }
}
