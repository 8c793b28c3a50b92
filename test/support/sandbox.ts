import * as fs from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { onTestFinished, test } from "vitest";
import { makeChamber } from "./chamber.ts";

const NEEDED = ["bwrap", "socat", "rg", "curl"];
const installed = (name) => ["/usr/bin", "/usr/local/bin", "/bin"].map((dir) => join(dir, name)).find(fs.existsSync);
const missing = process.platform === "linux" ? NEEDED.filter((name) => !installed(name)) : ["Linux"];

/** A test that needs the real sandbox. Without its programs it says that it is skipped, and with CI=true it fails. */
export function sandboxTest(name, body) {
  test(name, (context) => {
    const reason = `The sandbox was NOT tested: it needs ${missing.join(", ")}.`;
    if (missing.length > 0 && process.env.CI === "true") throw new Error(reason);
    if (missing.length > 0) context.skip(reason);
    return body(context);
  });
}

/** As `makeChamber`, with the sandbox's programs on PATH. Give `permissions: "workspace"` for a control. */
export function makeSandboxed({ permissions = "sandbox", settings = "", ...options } = {}) {
  const chamber = makeChamber({ ...options, settings: `permissions = "${permissions}"\n${settings}` });
  for (const name of NEEDED) fs.symlinkSync(installed(name), join(chamber.bin, name));
  return Object.assign(chamber, { hasSandbox: true });
}

/** A server on the machine's loopback that answers "served", and lists what it was sent. */
export async function serve() {
  const seen = [];
  const server = createServer((request, response) => {
    seen.push({ method: request.method, url: request.url, headers: request.headers });
    response.end("served");
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { port: server.address().port, seen };
}
