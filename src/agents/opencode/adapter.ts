import { join, relative } from "node:path";
import { parse } from "jsonc-parser/lib/esm/main.js";
import { cliFiles } from "../../core/cli-files.ts";
import type { Adapter, Advice, CliCommand, Grant, LaunchRequest, Variables } from "../adapter.ts";
import { hasFlag, unlessGiven, withFlags, withoutFlags, withSubcommand } from "../flags.ts";
import { allowedCommands, allowedWeb, commandRestriction } from "../grants.ts";
import { type Fields, fields, parseFields } from "../reading/json.ts";
import { readRules } from "../rules.ts";
import { needs } from "./needs.ts";
import { createOpenCodeReader } from "./reader.ts";
import { guardedShell } from "./shell-guard.ts";
import { readConfigs, restatedRules, upToRepository } from "./user-rules.ts";

export const opencode: Adapter = {
  name: "opencode",
  reportsCost: true,
  keyVariables: ["OPENCODE_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY", "GEMINI_API_KEY"],
  mentions: null,
  cannotRead: { longLines: true },
  launch,
  needs,
  isolate,
  modelSettings: (setUp) => JSON.stringify(readConfigs(setUp).map(({ provider }) => provider)),
  createReader: createOpenCodeReader,
  advise,
};

const APPROVE_ALL = ["--auto", "--yolo", "--dangerously-skip-permissions"];

function launch(request: LaunchRequest): CliCommand {
  const { argv, permissions, workDir, env, resumes, images = [] } = request;
  const flags = [
    ...unlessGiven(argv, ["--format", "json"]),
    // While it waits out a provider's error, only its log says why.
    ...unlessGiven(argv, ["--print-logs"]),
    ...unlessGiven(argv, ["--log-level", "ERROR"]),
    ...unlessGiven(argv, ["--dir", workDir]),
    ...(permissions === "full" ? unlessGiven(argv, ["--auto"], ...APPROVE_ALL) : []),
    ...(resumes ? unlessGiven(argv, ["--session", resumes], "-s", "--continue", "-c") : []),
    ...images.map((path) => `--file=${path}`),
  ];
  const own = ownConfig(env);
  const isRestricted = permissions === "workspace" && !hasFlag(argv, ...APPROVE_ALL) && own !== null;
  const { shell, files } = guardedShell(request);
  const config = isRestricted && { OPENCODE_CONFIG_CONTENT: JSON.stringify(restricted(own, request, shell)) };
  return {
    argv: withFlags(withSubcommand(argv, "run"), flags),
    // It trusts an inherited PWD over the real folder.
    env: { PWD: workDir, ...config },
    files: config ? files : [],
  };
}

function isolate(request: LaunchRequest): { argv: string[]; env: Variables } {
  const names = readConfigs(request).flatMap(({ mcp }) => Object.keys(fields(mcp)));
  const mcp = Object.fromEntries(names.map((name) => [name, { enabled: false }]));
  return {
    argv: withoutFlags(request.argv, ["--session", "-s", "--continue", "-c", "--attach"]),
    env: {
      OPENCODE_CONFIG_CONTENT: JSON.stringify({ ...fields(parse(request.env.OPENCODE_CONFIG_CONTENT ?? "")), mcp }),
    },
  };
}

function advise({ argv, permissions, tools }: Grant, env: Variables): Advice {
  if (permissions === "full") return { restrictions: [], warnings: [] };
  if (hasFlag(argv, ...APPROVE_ALL)) {
    return { restrictions: [], warnings: ["The agent command approves every prompt, so opencode may run anything."] };
  }
  if (ownConfig(env) === null) {
    const warning =
      "OPENCODE_CONFIG_CONTENT is not plain JSON, so cryo can't add its rules and opencode may run anything.";
    return { restrictions: [], warnings: [warning] };
  }
  return { restrictions: [commandRestriction("opencode", tools)], warnings: [] };
}

function ruling(action: "allow" | "deny", patterns: string[]): Fields {
  return Object.fromEntries(patterns.map((pattern) => [pattern, action]));
}

function ownConfig(env: Variables): Fields | null {
  return parseFields(env.OPENCODE_CONFIG_CONTENT || "{}");
}

/** The last matching rule wins, so the user's own come after the general refusal. */
function restricted(config: Fields, request: LaunchRequest, shell: string): Fields {
  if (typeof config.permission === "string") return config;
  const own = fields(config.permission);
  const ownBash = typeof own.bash === "string" ? { "*": own.bash } : fields(own.bash);
  const { tools, rules = [], folders = [] } = request;
  const allowed = ruling("allow", [
    ...allowedCommands(tools).map((command) => `${command} *`),
    ...readRules(rules).commands,
  ]);
  const outside = folders.length > 0 && {
    external_directory: ruling(
      "allow",
      folders.map((folder) => `${folder}/*`),
    ),
  };
  return {
    ...config,
    permission: {
      edit: "allow",
      ...outside,
      ...own,
      bash: { "*": "deny", ...allowed, ...ownBash },
      ...restatedRules(request),
      ...lastRules(request),
    },
    shell,
    // Otherwise one refused prompt, such as for a path outside the chamber, ends the run before it can hibernate.
    experimental: { continue_loop_on_deny: true, ...fields(config.experimental) },
  };
}

/** The keys are patterns that no file of the user's has, so they are read last. A tool that asks stays on offer, and is refused. */
function lastRules(request: LaunchRequest): Fields {
  const { tools, rules = [], keyFiles = [] } = request;
  const web = allowedWeb(tools, rules);
  // It may write anywhere in the repository, and names a file by its path from there. cryo watches only the working folder.
  const dirs = upToRepository(request);
  const above = dirs.at(-1) === "/" ? [] : dirs.slice(1);
  const settings = above.flatMap((dir) => cliFiles(true).map((name) => join(relative(above.at(-1) ?? dir, dir), name)));
  const anywhere = (name: string): string[] => [name, `*/${name}`];
  // Every CLI runs git, and git runs what its own folder names.
  const guarded = [
    ...settings,
    ...anywhere(".git"),
    ...(request.untrusted ? ["messages/inbox", "timer.json"].flatMap(anywhere) : []),
  ].flatMap((name) => [name, `${name}/*`]);
  const keys = keyFiles.flatMap(anywhere);
  return {
    ...(!web.fetch && { "webfetc?": "ask" }),
    ...(!web.search && { "websearc?": "ask" }),
    "rea?": ruling("deny", keys),
    "ed?t": ruling("deny", [...guarded, ...keys]),
  };
}
