import { once } from "node:events";
import type { Server } from "node:http";
import type { AddressInfo } from "node:net";
import { CryoError, messageOf } from "../../core/errors.ts";
import { codeOf } from "../../system/files.ts";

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
