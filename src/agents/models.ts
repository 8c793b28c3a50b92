import type { Model, Variables } from "./adapter.ts";

/** `movedBy` has the variables that give it another address. */
const PROVIDERS: { keys: string[]; hosts: string[]; movedBy?: string[] }[] = [
  {
    keys: ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
    hosts: ["api.anthropic.com"],
    movedBy: ["ANTHROPIC_BASE_URL"],
  },
  { keys: ["OPENAI_API_KEY", "CODEX_API_KEY"], hosts: ["api.openai.com"], movedBy: ["OPENAI_BASE_URL"] },
  {
    keys: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    hosts: ["generativelanguage.googleapis.com"],
    movedBy: ["GOOGLE_GEMINI_BASE_URL"],
  },
  { keys: ["OPENROUTER_API_KEY"], hosts: ["openrouter.ai"] },
  { keys: ["OPENCODE_API_KEY"], hosts: ["opencode.ai"] },
];

/** The well-known providers that one of these variables is a key to, or the address of. */
export function modelsFor(names: string[], env: Variables): Model[] {
  return PROVIDERS.flatMap(({ keys, hosts, movedBy = [] }) => {
    if (![...keys, ...movedBy].some((name) => names.includes(name))) return [];
    const moved = movedBy.flatMap((name) => env[name] || []);
    const addresses = moved.length > 0 ? moved : hosts.map((host) => `https://${host}`);
    return [{ addresses, keys: keys.filter((key) => names.includes(key)) }];
  });
}

export function addressVariables(): string[] {
  return PROVIDERS.flatMap(({ movedBy = [] }) => movedBy);
}
