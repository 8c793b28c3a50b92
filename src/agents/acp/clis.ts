// What differs for the CLIs that cryo also knows by name. They keep the rules of their adapters, since an agent asks only
// about what it chooses to, and OpenCode by itself asks about nothing.

import type { Adapter, CliCommand, LaunchRequest } from "../adapter.ts";
import { flagValues, unlessGiven, withFlags, withoutFlags } from "../flags.ts";
import { fields, parseFields, text } from "../reading/json.ts";
import type { Call } from "./calls.ts";

export function launchOverAcp(adapter: Adapter | null, request: LaunchRequest): CliCommand {
  const { argv } = request;
  if (adapter?.name !== "gemini" && adapter?.name !== "opencode") return { argv, env: {}, files: [] };
  const own = adapter.launch({ ...request, resumes: null, images: [] });
  if (adapter.name === "gemini") return { ...own, argv: withoutFlags(own.argv, ["-o"]) };

  // While it waits out a provider's error, only its log says why.
  const logging = [...unlessGiven(argv, ["--print-logs"]), ...unlessGiven(argv, ["--log-level", "ERROR"])];
  const config = parseFields(own.env.OPENCODE_CONFIG_CONTENT ?? "");
  // A command that is not listed is asked about, so that it becomes a request.
  if (config) fields(fields(config.permission).bash)["*"] = "ask";
  // `opencode acp` has no flag for the model.
  const model = flagValues(argv, "--model", "-m").at(-1);
  const content = model ? { ...(config ?? parseFields(request.env.OPENCODE_CONFIG_CONTENT ?? "")), model } : config;
  const env = { ...own.env, ...(content && { OPENCODE_CONFIG_CONTENT: JSON.stringify(content) }) };
  return { argv: withFlags(withoutFlags(argv, ["--model", "-m"]), logging), env, files: own.files };
}

/** A title is for people, and may leave things out. Gemini's is the whole command, which it gives nowhere else. */
export function commandOf(adapter: Adapter | null, { input, title }: Call): string {
  return text(input.command) || (adapter?.name === "gemini" ? title : "");
}
