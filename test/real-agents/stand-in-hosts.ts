import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { execaSync } from "execa";
import { onTestFinished } from "vitest";

/** Has `answer` stand in for these hosts under their own names, which must be in the file `hosts`. */
export async function standInFor(chamber, hosts, answer) {
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(chamber.root, name));
  const names = `subjectAltName=${hosts.map((host) => `DNS:${host}`)}`;
  const kind = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=stand-in".split(" ");
  execaSync("openssl", [...kind, "-addext", names, "-keyout", key, "-out", cert]);
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, answer);
  await once(server.listen(443, "203.0.113.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  chamber.env.NODE_EXTRA_CA_CERTS = cert;
}
