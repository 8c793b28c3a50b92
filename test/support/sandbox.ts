import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { createServer } from "node:http";
import { createServer as createTlsServer } from "node:https";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished, test } from "vitest";
import { makeChamber } from "./chamber.ts";
import { skipOutsideCi } from "./skip.ts";

const NEEDED = ["bwrap", "socat", "rg", "curl"];
const installed = (name) => ["/usr/bin", "/usr/local/bin", "/bin"].map((dir) => join(dir, name)).find(fs.existsSync);
const missing = process.platform === "linux" ? NEEDED.filter((name) => !installed(name)) : ["Linux"];

/** A test that needs the real sandbox. Without its programs it says that it is skipped, and with CI=true it fails. */
export function sandboxTest(name, body) {
  test(name, (context) => {
    skipOutsideCi(context, missing.length > 0 && `The sandbox was NOT tested: it needs ${missing.join(", ")}.`);
    return body(context);
  });
}

/** As `makeChamber`, with the sandbox's programs on PATH. Give `permissions: "workspace"` for a control. */
export function makeSandboxed({ permissions = "sandbox", settings = "", ...options } = {}) {
  return withSandboxPrograms(makeChamber({ ...options, settings: `permissions = "${permissions}"\n${settings}` }));
}

export function withSandboxPrograms(chamber) {
  for (const name of NEEDED) fs.symlinkSync(installed(name), join(chamber.bin, name));
  return Object.assign(chamber, { hasSandbox: true });
}

/** Shell lines that try each command, and keep what it printed, or else "refused", in a file of its name in `tried/`. */
export function tries(commands) {
  const lines = Object.entries(commands).map(
    ([name, command]) => `( ${command}\n) >tried/${name} 2>tried/.${name} || echo refused >tried/${name}`,
  );
  return ["mkdir -p tried", ...lines].join("\n");
}

export function tried(chamber, folder = "tried") {
  return Object.fromEntries(chamber.list(folder).map((name) => [name, chamber.read(join(folder, name)).trim()]));
}

/** A certificate for localhost and 127.0.0.1 that is its own authority. */
export function makeCertificate() {
  const folder = fs.mkdtempSync(join(tmpdir(), "cryo-test-"));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  const args =
    "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=localhost -keyout key -out cert " +
    "-addext subjectAltName=DNS:localhost,IP:127.0.0.1";
  execFileSync("openssl", args.split(" "), { cwd: folder, stdio: "ignore" });
  const [key, cert] = ["key", "cert"].map((name) => fs.readFileSync(join(folder, name)));
  return { key, cert, path: join(folder, "cert") };
}

/** A server on the machine's loopback that answers "served", or by `answer`, and lists what it was sent. */
export async function serve({ tls = null, answer = (_request) => "served" } = {}) {
  const seen = [];
  const server = (tls ? createTlsServer(tls) : createServer()).on("request", (request, response) => {
    seen.push({ method: request.method, url: request.url, headers: request.headers });
    response.end(answer(request));
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { port: server.address().port, seen };
}
