import { dirname, join, resolve } from "node:path";
// Its default build loads its parts in a way that no bundler can follow.
import { parse } from "jsonc-parser/lib/esm/main.js";
import type { SetUp } from "../adapter.ts";
import { type Fields, fields } from "../reading/json.ts";

/** Keys that match the tools as `bash` and `edit` do. The user's files have neither, so they are read last. */
export const LAST_KEYS = { bash: "bas?", edit: "edi?" };

const NAMES = ["opencode.json", "opencode.jsonc"];
const MANAGED_DIRS = ["/etc/opencode", "/Library/Application Support/opencode"];

/**
 * The user's own rules for the shell and for edits. In OpenCode the last matching rule wins, and whatever cryo passes in
 * comes after the user's files, so their rules stand only if they are said once more after ours.
 */
export function restatedRules(request: SetUp): Fields {
  const configs = readConfigs(request);
  // Our list of commands takes the place of their catch-all, or not even cryo-agent could run.
  const { "*": _anyCommand, ...bash } = mergedRules(configs, "bash");
  const edit = mergedRules(configs, "edit");
  if (edit["*"] !== "deny") delete edit["*"];
  return {
    ...(Object.keys(bash).length > 0 && { [LAST_KEYS.bash]: bash }),
    ...(Object.keys(edit).length > 0 && { [LAST_KEYS.edit]: edit }),
  };
}

function mergedRules(configs: Fields[], tool: "bash" | "edit"): Fields {
  // `tools` is the older way to turn edits off.
  const switches: Fields = Object.assign({}, ...configs.map(({ tools }) => fields(tools)));
  const isOff = tool === "edit" && [switches.edit, switches.write, switches.patch].includes(false);
  let merged: Fields = isOff ? { "*": "deny" } : {};
  for (const { permission } of configs) {
    const rules = fields(permission)[tool];
    merged = typeof rules === "string" ? { "*": rules } : { ...merged, ...fields(rules) };
  }
  return merged;
}

export function readConfigs(request: SetUp): Fields[] {
  return configTexts(request).map((text) => fields(parse(text)));
}

/** In the order in which OpenCode merges them. */
function configTexts(request: SetUp): string[] {
  const { env, workDir, readFile } = request;
  const read = (path: string): string => readFile?.(resolve(workDir, path)) ?? "";
  const readDirs = (dirs: (string | undefined)[], names: string[] = NAMES): string[] =>
    dirs.flatMap((dir) => (dir ? names.map((name) => read(join(dir, name))) : []));
  const configHome = env.XDG_CONFIG_HOME || (env.HOME && join(env.HOME, ".config"));
  const project = /^(?:1|true)$/i.test(env.OPENCODE_DISABLE_PROJECT_CONFIG ?? "") ? [] : upToRepository(request);
  return [
    ...readDirs([configHome && join(configHome, "opencode")], ["config.json", ...NAMES]),
    env.OPENCODE_CONFIG ? read(env.OPENCODE_CONFIG) : "",
    ...readDirs(project.toReversed()),
    ...readDirs([...project, env.HOME].map((dir) => dir && join(dir, ".opencode"))),
    ...readDirs([env.OPENCODE_CONFIG_DIR]),
    env.OPENCODE_CONFIG_CONTENT ?? "",
    ...readDirs(MANAGED_DIRS),
    `{ "permission": ${env.OPENCODE_PERMISSION || "{}"} }`,
  ];
}

/** The working folder and those above it, as far as the repository's top, or else the root. */
export function upToRepository(request: SetUp, dir: string = request.workDir): string[] {
  const isTop = dirname(dir) === dir || [".git", ".git/HEAD"].some((name) => request.readFile?.(join(dir, name)));
  return isTop ? [dir] : [dir, ...upToRepository(request, dirname(dir))];
}
