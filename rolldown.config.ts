import { defineConfig, type RolldownOptions } from "rolldown";
import { withBuildRecord } from "./scripts/build-record.ts";
import { finishDist } from "./scripts/finish-dist.ts";
import { pageAssets } from "./scripts/page-assets.ts";
import { sandboxAssets } from "./scripts/sandbox-assets.ts";

/** What runs first, what every command loads, and what `cryo status` adds with no daemon. Each is one file, with all that it imports. */
const HOT_CHUNKS = [
  { name: "launch", test: /src\/bin\/launch\.ts$/, priority: 3 },
  { name: "commands", test: /src\/cli\/(program|commands\/status)\.ts$/, priority: 2 },
  { name: "chamber", test: /src\/app\/(local|requests\/status)\.ts$/, priority: 1 },
];

/** Required where they are used. Each is a file of its own, since Node parses all of a file that it loads. */
const LATE_LIBRARIES = ["croner", "dotenv", "execa", "plist", "write-file-atomic", "yaml"];

/**
 * The programs are CommonJS, which Node starts sooner than modules, and are split so that each command loads only its
 * own code. Every file lies directly in dist/, where src/system/installation.ts expects it.
 */
function programs(names: string[], hotChunks: typeof HOT_CHUNKS = []): RolldownOptions {
  return {
    input: Object.fromEntries(names.map((name) => [name, `src/bin/${name}.ts`])),
    platform: "node",
    external: ["node-notifier", ...LATE_LIBRARIES],
    transform: { target: "node20.19" },
    plugins: [finishDist()],
    output: {
      dir: "dist",
      format: "cjs",
      strict: true,
      dynamicImportInCjs: false,
      codeSplitting: { groups: hotChunks },
      // Node keeps the source in memory, at two bytes a character unless all of it is ASCII.
      minify: { compress: true, mangle: true, codegen: { removeWhitespace: true, asciiOnly: true } },
      paths: Object.fromEntries(LATE_LIBRARIES.map((name) => [name, `./library~${name}.cjs`])),
      entryFileNames: "[name].cjs",
      chunkFileNames: `${names[0]}~[name]-[hash].cjs`,
    },
  };
}

/** `cryo ui`. Ink works only as a module, and its developer tools are left out. */
const TERMINAL_VIEW: RolldownOptions = {
  input: { ui: "src/tui/entry.ts" },
  platform: "node",
  external: ["react-devtools-core", "ws"],
  transform: { target: "node20.19", define: { "process.env.NODE_ENV": '"production"', "process.env.DEV": '"false"' } },
  plugins: [finishDist()],
  output: { dir: "dist", format: "esm", minify: true, chunkFileNames: "ui~[name]-[hash].js" },
};

export default defineConfig(
  withBuildRecord([
    programs(["cryo", "cryo-gh", "cryo-zulip", "notify"], HOT_CHUNKS),
    // Built on its own, so that all that it needs to reach the daemon is one small file.
    programs(["cryo-agent"]),
    programs(["guard"]),
    programs(["job-log"]),
    { ...programs(["sandbox"]), external: ["@microsoft/mxc-sdk"], plugins: [finishDist(), sandboxAssets()] },

    ...LATE_LIBRARIES.map((name) => ({ ...programs([name]), input: { [`library~${name}`]: name }, external: [] })),
    TERMINAL_VIEW,
    { input: "src/protocol/index.ts", platform: "node", output: { file: "dist/client.js", format: "esm" } },
    {
      input: "src/web/page/main.tsx",
      platform: "browser",
      tsconfig: "src/web/page/tsconfig.json",
      plugins: [finishDist(), pageAssets("src/web/page")],
      output: { dir: "dist/web", entryFileNames: "page.js", format: "esm", minify: true },
    },
  ]),
);
