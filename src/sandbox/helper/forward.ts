// The sandbox has a loopback of its own, so each port of the machine's that it may reach is carried there through the proxy.

import { once } from "node:events";
import { createServer, request } from "node:http";
import type { AddressInfo } from "node:net";
import { pipeline } from "node:stream";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import type { Forward } from "../network.ts";

/** Where the library's proxy listens inside. */
const PROXY_PORT = 3128;

function proxyLogin(): string {
  return `srt:${SandboxManager.getProxyAuthToken()}`;
}

/** The proxy can't look into a tunnel that has no TLS. This hands it each request as a client that knows of it would. */
export async function openHop({ host, port }: Forward): Promise<number> {
  const server = createServer({ requestTimeout: 0 }, (incoming, outgoing) => {
    const options = {
      host: "127.0.0.1",
      port: SandboxManager.getProxyPort(),
      method: incoming.method,
      path: `http://${host}:${port}/${incoming.url?.replace(/^\//, "")}`,
      headers: { ...incoming.headers, "proxy-authorization": `Basic ${btoa(proxyLogin())}` },
    };
    const sent = request(options, (answer) => {
      outgoing.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
      pipeline(answer, outgoing, () => undefined);
    });
    incoming.pipe(sent).on("error", () => outgoing.destroy());
    outgoing.on("close", () => sent.destroy());
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return (server.address() as AddressInfo).port;
}

/** Shell lines that listen on `port` inside, and return once they do. */
export function forwardLines(port: number, target: string): string[] {
  const way = `PROXY:127.0.0.1:${target},proxyport=${PROXY_PORT},proxyauth=${proxyLogin()}`;
  const listening = `:${port.toString(16).toUpperCase().padStart(4, "0")} `;
  return [
    `socat TCP4-LISTEN:${port},bind=127.0.0.1,fork,reuseaddr '${way}' </dev/null >/dev/null 2>&1 &`,
    `until case $(</proc/net/tcp) in *'${listening}'*) true ;; *) ! kill -0 $! 2>/dev/null ;; esac; do :; done`,
  ];
}
