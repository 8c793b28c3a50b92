import { once } from "node:events";
import { renameSync } from "node:fs";
import { createServer, type Server as NetServer, type Socket } from "node:net";
import { handleLine } from "../app/requests/handle.ts";
import { messageOf } from "../core/errors.ts";
import { MAX_LINE_BYTES, type Reply } from "../protocol/requests.ts";
import { LINE_TOO_LONG, lineSplitter, SOCKET } from "../protocol/socket.ts";
import { statOf } from "../system/files.ts";
import { removeFile } from "../system/safe-write.ts";
import type { Broadcast } from "./broadcast.ts";
import type { Context } from "./context.ts";

const STAGED_SOCKET = `${SOCKET}.new`;

/** The socket. Each connection is served in order and on its own, so a silent or slow client delays nobody. */
export class Server {
  readonly #context: Context;
  readonly #broadcast: Broadcast;
  readonly #sockets = new Set<Socket>();
  #own: NetServer | undefined;
  #adopted: NetServer | undefined;

  constructor(context: Context, broadcast: Broadcast) {
    this.#context = context;
    this.#broadcast = broadcast;
  }

  /** Whether a client is connected. */
  get isInUse(): boolean {
    return this.#sockets.size > 0;
  }

  /** Closes the connections of subscribers that have gone since they stopped sending. */
  dropDeparted(): void {
    for (const socket of this.#sockets) if (socket.readableEnded) probe(socket);
  }

  /** The daemon's working folder is the chamber, so a relative address works at any length of path. */
  async listen(): Promise<void> {
    this.#own?.close();
    removeFile(STAGED_SOCKET);
    const own = this.#create();
    this.#own = own;
    await once(own.listen(STAGED_SOCKET), "listening");
    // Renamed into place, so that a client always finds either this socket or the service manager's.
    if (this.#own === own) renameSync(STAGED_SOCKET, SOCKET);
  }

  /** Serves the service manager's socket too, with the clients that have waited there. */
  async adopt(fd: number): Promise<void> {
    this.#adopted = this.#create();
    await once(this.#adopted.listen({ fd }), "listening");
  }

  stopListening(): void {
    if (this.#own && !statOf(SOCKET)?.isSymbolicLink()) removeFile(SOCKET);
    this.#own?.close();
    this.#own = undefined;
  }

  close(): void {
    this.stopListening();
    this.#adopted?.close();
    this.#adopted = undefined;
    for (const socket of this.#sockets) socket.destroySoon();
  }

  #create(): NetServer {
    const server = createServer({ allowHalfOpen: true }, (socket) => this.#serve(socket));
    return server.on("error", (error) => this.#context.log(`error: ${messageOf(error)}`));
  }

  #subscribe(socket: Socket): void {
    try {
      this.#broadcast.add(socket);
      // It may have been all that kept the daemon from sleeping.
      socket.on("close", () => this.#context.engine.reconcileSoon());
    } catch (error) {
      this.#context.log(`error: ${messageOf(error)}`);
    }
  }

  #serve(socket: Socket): void {
    let isSubscribed = false;
    const answer = async (line: string): Promise<Reply | null> => {
      const subscription = subscriptionIn(line);
      if (!subscription) return handleLine(this.#context, line, { by: "socket", session: null });
      await send(socket, subscription);
      if (!isSubscribed) this.#subscribe(socket);
      isSubscribed = true;
      return null;
    };
    this.#sockets.add(socket.on("close", () => this.#sockets.delete(socket)));
    serveConnection(this.#context, socket, answer, () => (isSubscribed ? probe(socket) : socket.end()));
  }
}

/** Answers a connection's requests in order. `answer` gives null where it has replied itself. */
export function serveConnection(
  { engine }: Context,
  socket: Socket,
  answer: (line: string) => Promise<Reply | null>,
  ended: () => void = () => socket.end(),
): void {
  const split = lineSplitter(MAX_LINE_BYTES);
  let turn = Promise.resolve();
  const take = (chunk: Buffer): void => {
    socket.pause();
    turn = turn.then(async () => {
      for (const line of split(chunk)) {
        if (line?.trim() === "" || socket.destroyed) continue;
        const reply = line === null ? TOO_LONG : await answer(line);
        if (reply) await send(socket, reply);
        // Any request may have changed the folder, and a client that has just written to it pings to say so.
        engine.reconcileSoon();
      }
      socket.resume();
    });
  };
  socket.on("data", take);
  socket.on("end", () => {
    // The last request may lack its newline.
    take(Buffer.from("\n"));
    void turn.then(ended);
  });
  socket.on("error", () => socket.destroy());
}

const TOO_LONG: Reply = { ok: false, code: "bad_request", message: LINE_TOO_LONG };

/** `subscribe` changes the connection itself, so it is the one request that is not in the table. */
function subscriptionIn(line: string): Reply | null {
  try {
    const request = line.includes("subscribe") ? JSON.parse(line) : null;
    return request?.cmd === "subscribe"
      ? { ok: true, message: "Subscribed.", id: request.id ?? undefined, data: undefined }
      : null;
  } catch {
    return null;
  }
}

/** A client that has gone looks like one that only stopped sending, until a write fails. An empty one will do. */
function probe(socket: Socket): void {
  if (socket.writable && socket.writableLength === 0) socket.write("");
}

/** A client that doesn't read its replies gets no more of them. */
function send(socket: Socket, reply: Reply): Promise<void> {
  return new Promise((done) => socket.write(`${JSON.stringify(reply)}\n`, () => done()));
}
