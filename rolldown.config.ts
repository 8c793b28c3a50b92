import { defineConfig, type RolldownOptions } from "rolldown";
import { finishDist } from "./scripts/finish-dist.ts";

/**
 * The programs are CommonJS, which Node starts sooner than modules, and are split so that each command loads only its
 * own code. Every file lies directly in dist/, where src/system/installation.ts expects it.
 */
function programs(...names: string[]): RolldownOptions {
  return {
    input: Object.fromEntries(names.map((name) => [name, `src/bin/${name}.ts`])),
    platform: "node",
    external: ["node-notifier"],
    transform: { target: "node20.19" },
    plugins: [finishDist()],
    output: {
      dir: "dist",
      format: "cjs",
      strict: true,
      dynamicImportInCjs: false,
      entryFileNames: "[name].cjs",
      chunkFileNames: `${names[0]}~[name]-[hash].cjs`,
    },
  };
}

export default defineConfig([
  programs("cryo", "notify"),
  // Built on its own, so that all that it needs to reach the daemon is one small file.
  programs("cryo-agent"),
  { input: "src/protocol/index.ts", platform: "node", output: { file: "dist/client.js", format: "esm" } },
]);
