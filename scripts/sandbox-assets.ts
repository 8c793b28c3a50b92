import { chmodSync, cpSync } from "node:fs";
import { resolve } from "node:path";
import type { Plugin } from "rolldown";

const VENDOR = "node_modules/@anthropic-ai/sandbox-runtime/vendor";

/** Ships the files of the sandbox's library that are not JavaScript, and replaces one that is. */
export function sandboxAssets(): Plugin {
  return {
    name: "sandbox-assets",
    resolveId: (source, importer) =>
      source.endsWith("/which.js") && importer?.includes("/sandbox-runtime/")
        ? resolve("src/sandbox/helper/which.ts")
        : null,
    writeBundle(): void {
      for (const arch of ["x64", "arm64"]) {
        cpSync(`${VENDOR}/seccomp/${arch}/apply-seccomp`, `dist/sandbox/${arch}/apply-seccomp`);
        chmodSync(`dist/sandbox/${arch}/apply-seccomp`, 0o755);
      }
      cpSync(`${VENDOR}/java-proxy-agent/srt-proxy-agent.jar`, "dist/sandbox/srt-proxy-agent.jar");
    },
  };
}
