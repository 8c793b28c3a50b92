import type { Adapter, Advice, CliCommand, Grant, LaunchRequest, Variables } from "../adapter.ts";
import { flagValues, hasFlag, unlessGiven, withFlags, withListed, withoutFlags } from "../flags.ts";
import { allowedCommands, allowedMcpTools, allowedOwnTools, commandRestriction, ownFlagsWarning } from "../grants.ts";
import { readRules } from "../rules.ts";
import { inputLine, streamsInput } from "./input.ts";
import { needs } from "./needs.ts";
import { createClaudeReader, RESUME_FLAGS } from "./reader.ts";

export const claude: Adapter = {
  name: "claude",
  reportsCost: true,
  keyVariables: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
  // It leaves an email address alone.
  mentions: { breakAt: /(?<![A-Za-z0-9])(?=@)/g, where: "before @" },
  launch,
  needs,
  isolate,
  modelSettings: ({ env }) =>
    Object.keys(env)
      .filter(
        (name) =>
          (env.CLAUDE_CODE_USE_BEDROCK && name.startsWith("AWS_")) ||
          /^ANTHROPIC_(CUSTOM_HEADERS|FOUNDRY_API_KEY)$|^CLOUD_ML_REGION$/.test(name),
      )
      .join(" "),
  createReader: createClaudeReader,
  advise,
};

const SKIP_CHECKS = "--dangerously-skip-permissions";
/** These keep the CLI alive after its result, waiting for a wake of its own, or schedule work that no limit of cryo's counts. */
const SCHEDULING_TOOLS = "ScheduleWakeup,CronCreate,CronDelete,CronList,Monitor,RemoteTrigger";

function launch({
  argv,
  permissions,
  tools,
  rules = [],
  folders = [],
  keyFiles = [],
  budgetUsd,
  resumes,
  takesMail = false,
}: LaunchRequest): CliCommand {
  const format = flagValues(argv, "--output-format").at(-1) ?? "stream-json";
  const isStreamed = streamsInput(argv, format, takesMail);
  const mode = permissions === "full" ? [SKIP_CHECKS] : ["--permission-mode", "acceptEdits"];
  const flagged = withFlags(argv, [
    ...unlessGiven(argv, ["-p"], "--print"),
    ...unlessGiven(argv, ["--output-format", format]),
    ...(format === "stream-json" ? unlessGiven(argv, ["--verbose"]) : []),
    ...(isStreamed ? unlessGiven(argv, ["--input-format", "stream-json"]) : []),
    ...(isStreamed ? unlessGiven(argv, ["--replay-user-messages"]) : []),
    ...(resumes ? unlessGiven(argv, ["--resume", resumes], ...RESUME_FLAGS, "--session-id") : []),
    ...(hasOwnMode(argv) ? [] : mode),
    // Rounded up to a cent, so that a session which spends it has reached the limit, and no second one starts.
    ...(budgetUsd === null
      ? []
      : unlessGiven(argv, ["--max-budget-usd", String(Math.max(1, Math.ceil(budgetUsd * 100 - 1e-6)) / 100)])),
  ]);
  const granted = readRules(rules);
  const allowed = withListed(
    withListed(flagged, ["--add-dir"], folders),
    ["--allowedTools", "--allowed-tools"],
    [
      ...allowedCommands(tools).map((command) => `Bash(${command} *)`),
      ...allowedMcpTools(tools),
      ...allowedOwnTools(tools).filter((tool) => /^[A-Z]/.test(tool)),
      ...granted.commands.map((command) => `Bash(${command})`),
      ...granted.tools.filter((tool) => tool !== "web_fetch"),
    ],
  );
  const unread = keyFiles.map((file) => `Read(//**/${file.replace(/[^\w./-]/g, "*")})`);
  return {
    argv: withListed(allowed, ["--disallowedTools", "--disallowed-tools"], [SCHEDULING_TOOLS, ...unread]),
    env: { CLAUDECODE: undefined, CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1" },
    files: [],
    ...(isStreamed && { encodeInput: inputLine }),
  };
}

function isolate({ argv, chamberDir }: LaunchRequest): { argv: string[]; env: Variables } {
  const bare = withoutFlags(argv, ["--mcp-config", "--session-id", "--chrome", ...RESUME_FLAGS]);
  const flagged = withFlags(bare, ["--strict-mcp-config", "--no-session-persistence"]);
  const unwritten = ["messages/**", "timer.json"].map(
    (name) => `Edit(/${chamberDir.replace(/[^\w./-]/g, "*")}/${name})`,
  );
  return {
    argv: withListed(flagged, ["--disallowedTools", "--disallowed-tools"], ["mcp__*", ...unwritten]),
    // Its own memory is read into every later session in the folder.
    env: { ENABLE_CLAUDEAI_MCP_SERVERS: "false", CLAUDE_CODE_DISABLE_AUTO_MEMORY: "1" },
  };
}

function advise({ argv, permissions, tools }: Grant, env: Variables): Advice {
  const isOurs = !hasOwnMode(argv);
  const skipsChecks = isOurs ? permissions === "full" : hasFlag(argv, SKIP_CHECKS);
  const warnings = isOurs ? [] : [ownFlagsWarning("claude")];
  if (env.ANTHROPIC_API_KEY) {
    warnings.push("ANTHROPIC_API_KEY is set, so claude bills that key even if you have a subscription.");
  }
  if (skipsChecks && (env.USER ?? env.LOGNAME) === "root" && !env.IS_SANDBOX) {
    warnings.push(
      'claude refuses full permissions as root. Run cryo as another user, or set permissions = "workspace".',
    );
  }
  return { restrictions: isOurs && !skipsChecks ? [commandRestriction("claude", tools)] : [], warnings };
}

function hasOwnMode(argv: string[]): boolean {
  return hasFlag(argv, "--permission-mode", SKIP_CHECKS);
}
