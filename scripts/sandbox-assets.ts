import { chmodSync, cpSync } from "node:fs";
import { resolve } from "node:path";
import type { Plugin } from "rolldown";

const VENDOR = "node_modules/@anthropic-ai/sandbox-runtime/vendor";

/** What the library has no setting for, by its file. The build fails when a new version no longer has such a place. */
const PATCHES: Record<string, [string, string][]> = {
  // It gives the reason for a refusal only to a tunnel, and not to plain HTTP.
  "http-proxy.js": [
    [
      "const allowed = await options.filter(port, requestedHost, req.socket, auth.encodedCommand);",
      "let [refusal, mark] = allowlistDeny; const allowed = await options.filter(port, requestedHost, req.socket, auth.encodedCommand, (given) => { refusal = given; });",
    ],
    ["respondDenied(res, ...allowlistDeny);", "respondDenied(res, refusal, mark);"],
    // Where it ends TLS, as it does to swap a key, it passes over the machine's own proxy.
    [
      "parentTunnel: options.parentTunnel,",
      "parentTunnel: options.parentProxy?.httpsUrl && !shouldBypassParentProxy(options.parentProxy, hostname) ? { url: options.parentProxy.httpsUrl } : undefined,",
    ],
  ],
  "parent-tunnel.js": [
    ["openConnectTunnel, stripBrackets,", "openConnectTunnel, proxyAuthHeader, stripBrackets,"],
    ["authHeader: token && `Bearer ${token}`,", "authHeader: proxyAuthHeader(url),"],
  ],
  // A filter can neither answer a request nor see the answer.
  "request-filter.js": [["let webReq;", "let webReq; info = { ...info, response: res };"]],
  // It lets every sandbox write the temporary folder of the user's own Claude Code.
  "sandbox-utils.js": [["    '/tmp/claude',\n    '/private/tmp/claude',\n", ""]],
};

/** Ships the files of the sandbox's library that are not JavaScript, and adapts some that are. */
export function sandboxAssets(): Plugin {
  return {
    name: "sandbox-assets",
    resolveId: (source, importer) =>
      source.endsWith("/which.js") && importer?.includes("/sandbox-runtime/")
        ? resolve("src/sandbox/helper/which.ts")
        : null,
    transform(code, id): string | null {
      const patches = PATCHES[id.split("/sandbox-runtime/dist/sandbox/")[1] ?? ""];
      if (!patches) return null;
      const lost = patches.find(([old]) => !code.includes(old));
      if (lost) throw new Error(`${id} no longer has: ${lost[0]}`);
      return patches.reduce((text, [old, fresh]) => text.replace(old, fresh), code);
    },
    writeBundle(): void {
      for (const arch of ["x64", "arm64"]) {
        cpSync(`${VENDOR}/seccomp/${arch}/apply-seccomp`, `dist/sandbox/${arch}/apply-seccomp`);
        chmodSync(`dist/sandbox/${arch}/apply-seccomp`, 0o755);
      }
      cpSync(`${VENDOR}/java-proxy-agent/srt-proxy-agent.jar`, "dist/sandbox/srt-proxy-agent.jar");
    },
  };
}
