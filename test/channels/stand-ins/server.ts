import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** An answer that never comes. */
export const HANG = new Promise(() => undefined);

/**
 * A loopback server for the running test. `answer` gives `{ status, headers, body }` for a request, and `server.fault`,
 * while it gives something, takes its place. `server.accepted` has the requests that `answer` said yes to.
 */
export async function serve(answer = () => ({})) {
  const server = { requests: [], accepted: [], fault: null };
  const http = createServer(async (incoming, response) => {
    const { method, headers } = incoming;
    const body = await text(incoming).catch(() => null);
    if (body === null) return;
    const request = { method, headers, body, url: new URL(incoming.url, server.url), atMs: Date.now() };
    server.requests.push(request);
    const fault = await server.fault?.(request);
    const reply = fault || (await answer(request));
    if (!fault && (reply.status ?? 200) < 300) server.accepted.push(request);
    response.writeHead(reply.status ?? 200, reply.headers);
    response.end(typeof reply.body === "object" ? JSON.stringify(reply.body) : reply.body);
  });
  await new Promise((listening) => http.listen(0, "127.0.0.1", listening));
  server.url = `http://127.0.0.1:${http.address().port}`;
  onTestFinished(() => {
    http.close();
    http.closeAllConnections();
  });
  return server;
}
