import { once } from "node:events";
import { existsSync } from "node:fs";
import { createServer, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { getRequestListener } from "@hono/node-server";
import { CryoError, messageOf } from "../../core/errors.ts";
import { codeOf } from "../../system/files.ts";
import { awaitOwnership } from "../../system/ownership.ts";
import { identify } from "../../system/processes.ts";
import { createApp, type Lifecycle } from "./routes.ts";
import {
  ALL,
  commandOf,
  ensureToken,
  ensureWebFolder,
  readToken,
  type ServerRecord,
  type Site,
  writeServerRecord,
} from "./site.ts";

const CHECK_MS = 1000;
const ENDING_SIGNALS = ["SIGTERM", "SIGINT"];

interface ServeOptions {
  host: string;
  port: number;
  /** How many of the ports after `port` may be tried. */
  sparePorts: number;
  allowedHosts: string[];
  /** The setting `web_port`. */
  webPort: number;
  /** Tried before `port`, since a page may still be open there. */
  lastPort: number | null;
  lifecycle: Lifecycle;
}

interface Serving {
  record: ServerRecord;
  /** Frees the port and the site for another server, and leaves the process running. */
  close(): void;
}

/** Serves the site until a signal comes, or until the chamber or its token is gone, as after `cryo clean`. */
export async function serve(site: Site, options: ServeOptions): Promise<Serving> {
  const { host, allowedHosts } = options;
  const [claim, self] = [await awaitOwnership(ensureWebFolder(site), "daemon"), await identify(process.pid)];
  if ("owner" in claim || !self)
    throw new CryoError("failed", `This web server is running already. \`${commandOf(site)} --stop\` ends it.`);

  const token = ensureToken(site);
  const app = createApp(site, { token, command: commandOf(site), host, allowedHosts }, options.lifecycle);
  const server = createServer(getRequestListener(app.fetch));
  const again = options.lastPort && (await listen(server, host, options.lastPort, 0).catch(() => null));
  const port = again || (await listen(server, host, options.port, options.sparePorts));
  const record = { ...self, host, port, allowed_hosts: allowedHosts, web_port: options.webPort };
  writeServerRecord(site, record);

  const isWanted = (): boolean =>
    claim.ownership.isHeld() && readToken(site) === token && (site === ALL || existsSync(site.dir));
  const exit = (): never => process.exit();
  const checks = setInterval(() => isWanted() || exit(), CHECK_MS);
  for (const signal of ENDING_SIGNALS) process.on(signal, exit);
  // With no listener, this signal would open Node's debugger.
  process.on("SIGUSR1", () => undefined);
  const close = (): void => {
    clearInterval(checks);
    for (const signal of ENDING_SIGNALS) process.off(signal, exit);
    server.close();
    server.closeAllConnections();
    claim.ownership.release();
  };
  return { record, close };
}

/** Listens on `port`, or on the first free one of the `spare` ports after it. Returns the port. */
export async function listen(server: Server, host: string, port: number, spare: number): Promise<number> {
  try {
    await once(server.listen(port, host), "listening");
    return (server.address() as AddressInfo).port;
  } catch (error) {
    if (codeOf(error) !== "EADDRINUSE") {
      const fix = "Name an address of this machine with --host, and a port over 1023 with --port.";
      throw new CryoError("failed", `Can't listen on ${host}, port ${port} (${messageOf(error)}). ${fix}`);
    }
    if (spare > 0) return listen(server, host, port + 1, spare - 1);
    throw new CryoError("failed", `Port ${port} is in use. Name another with --port; --port 0 picks a free one.`);
  }
}
