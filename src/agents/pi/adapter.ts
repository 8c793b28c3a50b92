import type { Adapter, Advice, CliCommand, Grant, LaunchRequest } from "../adapter.ts";
import { hasFlag, unlessGiven, withFlags, withoutFlags } from "../flags.ts";
import { needs } from "./needs.ts";
import { createPiReader } from "./reader.ts";
import { WAIT_NOTICE_EXTENSION } from "./wait-notice.ts";

export const pi: Adapter = {
  name: "pi",
  reportsCost: true,
  keyVariables: ["ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY", "GEMINI_API_KEY"],
  mentions: null,
  launch,
  needs,
  isolate,
  modelSettings: ({ env, readFile }) =>
    readFile?.(`${env.PI_CODING_AGENT_DIR || `${env.HOME}/.pi/agent`}/models.json`) ?? "",
  createReader: createPiReader,
  advise,
};

const OWN_SESSION = ["--continue", "-c", "--resume", "-r", "--session-id", "--fork", "--no-session"];

function launch({ argv, scratchDir, resumes, images = [] }: LaunchRequest): CliCommand {
  const flags = [
    ...unlessGiven(argv, ["-p"], "--print"),
    ...unlessGiven(argv, ["--mode", "json"]),
    ...(resumes ? unlessGiven(argv, ["--session", resumes], ...OWN_SESSION) : []),
    ...images.map((path) => `@${path}`),
  ];
  const extension = { path: `${scratchDir}/pi-wait-notice.js`, text: WAIT_NOTICE_EXTENSION };
  if (hasFlag(argv, "--no-extensions", "-ne")) return { argv: withFlags(argv, flags), env: {}, files: [] };
  return { argv: withFlags(argv, [...flags, "--extension", extension.path]), env: {}, files: [extension] };
}

function isolate({ argv }: LaunchRequest): { argv: string[] } {
  return { argv: withFlags(withoutFlags(argv, ["--session", ...OWN_SESSION]), ["--no-mcp", "--no-session"]) };
}

function advise({ permissions }: Grant): Advice {
  const warning =
    "pi has no permission system, so it may run any command and edit any file that you can. " +
    'Run it in a container, or set permissions = "full" to accept that.';
  return { restrictions: [], warnings: permissions === "full" ? [] : [warning] };
}
