import { createServer, type Server as NetServer, type Socket } from "node:net";
import { handleLine } from "../app/handle.ts";
import type { Host } from "../app/host.ts";
import { lineSplitter } from "../protocol/lines.ts";
import { MAX_LINE_BYTES, type Reply } from "../protocol/requests.ts";
import { LINE_TOO_LONG, SOCKET } from "../protocol/socket.ts";
import { removeFile } from "../system/safe-write.ts";

export interface ServerHooks {
  /** Called for each request, after its reply. */
  handled(): void;
  subscribed(socket: Socket): void;
}

/** The socket. Each connection is served in order and on its own, so a silent or slow client delays nobody. */
export class Server {
  readonly #host: Host;
  readonly #hooks: ServerHooks;
  readonly #sockets = new Set<Socket>();
  #server: NetServer | undefined;

  constructor(host: Host, hooks: ServerHooks) {
    this.#host = host;
    this.#hooks = hooks;
  }

  /** The daemon's working folder is the chamber, so a relative address works at any length of path. */
  listen(): Promise<void> {
    this.stopListening();
    removeFile(SOCKET);
    const server = createServer({ allowHalfOpen: true }, (socket) => this.#serve(socket));
    this.#server = server;
    return new Promise((resolve, reject) => server.on("error", reject).listen(SOCKET, resolve));
  }

  stopListening(): void {
    this.#server?.close();
    this.#server = undefined;
  }

  close(): void {
    this.stopListening();
    for (const socket of this.#sockets) socket.destroySoon();
  }

  #serve(socket: Socket): void {
    const split = lineSplitter(MAX_LINE_BYTES);
    let isSubscribed = false;
    let turn = Promise.resolve();
    const take = (chunk: Buffer): void => {
      socket.pause();
      turn = turn.then(async () => {
        for (const line of split(chunk)) {
          if (line?.trim() === "" || socket.destroyed) continue;
          const subscription = line === null ? null : subscriptionIn(line);
          await send(socket, subscription ?? (line === null ? TOO_LONG : await handleLine(this.#host, line, "socket")));
          if (subscription && !isSubscribed) this.#hooks.subscribed(socket);
          isSubscribed ||= subscription !== null;
          this.#hooks.handled();
        }
        socket.resume();
      });
    };
    this.#sockets.add(socket);
    socket.on("data", take);
    socket.on("end", () => {
      // The last request may lack its newline.
      take(Buffer.from("\n"));
      void turn.then(() => isSubscribed || socket.end());
    });
    socket.on("error", () => socket.destroy());
    socket.on("close", () => this.#sockets.delete(socket));
  }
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

/** A client that doesn't read its replies gets no more of them. */
function send(socket: Socket, reply: Reply): Promise<void> {
  return new Promise((done) => socket.write(`${JSON.stringify(reply)}\n`, () => done()));
}
