import { webAddress } from "../core/web-address.ts";
import type { Account, Model, Variables } from "./adapter.ts";

interface Provider {
  /** As OpenCode and pi call it. */
  names: string;
  keys: string;
  hosts: string;
  /** A subscription needs these too. */
  loginHosts?: string;
  /** Where the CLIs renew one. */
  renewsAt?: string;
  /** The variable that gives it another address. */
  movedBy?: string;
}

const PROVIDERS: Provider[] = [
  {
    names: "anthropic",
    keys: "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN ANTHROPIC_OAUTH_TOKEN CLAUDE_CODE_OAUTH_TOKEN",
    hosts: "api.anthropic.com",
    loginHosts: "platform.claude.com console.anthropic.com",
    renewsAt: "platform.claude.com/v1/oauth/token console.anthropic.com/v1/oauth/token",
    movedBy: "ANTHROPIC_BASE_URL",
  },
  {
    names: "openai openai-codex",
    keys: "OPENAI_API_KEY CODEX_API_KEY",
    hosts: "api.openai.com",
    loginHosts: "chatgpt.com auth.openai.com",
    renewsAt: "auth.openai.com/oauth/token auth.openai.com/api/accounts/oauth/token",
    movedBy: "OPENAI_BASE_URL",
  },
  {
    names: "google google-ai-ultra",
    keys: "GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_GENERATIVE_AI_API_KEY",
    hosts: "generativelanguage.googleapis.com",
    loginHosts: "oauth2.googleapis.com cloudcode-pa.googleapis.com",
    renewsAt: "oauth2.googleapis.com/token",
    movedBy: "GOOGLE_GEMINI_BASE_URL",
  },
  {
    names: "github-copilot",
    keys: "COPILOT_GITHUB_TOKEN",
    hosts:
      "api.githubcopilot.com api.individual.githubcopilot.com api.business.githubcopilot.com api.enterprise.githubcopilot.com",
    renewsAt: "api.github.com/copilot_internal/v2/token",
  },
  { names: "openrouter", keys: "OPENROUTER_API_KEY", hosts: "openrouter.ai" },
  { names: "opencode opencode-go", keys: "OPENCODE_API_KEY", hosts: "opencode.ai" },
  { names: "xai", keys: "XAI_API_KEY", hosts: "api.x.ai", loginHosts: "auth.x.ai", renewsAt: "auth.x.ai/oauth2/token" },
  { names: "deepseek", keys: "DEEPSEEK_API_KEY", hosts: "api.deepseek.com" },
  { names: "groq", keys: "GROQ_API_KEY", hosts: "api.groq.com" },
  { names: "mistral", keys: "MISTRAL_API_KEY", hosts: "api.mistral.ai" },
  { names: "cerebras", keys: "CEREBRAS_API_KEY", hosts: "api.cerebras.ai" },
  { names: "fireworks fireworks-ai", keys: "FIREWORKS_API_KEY", hosts: "api.fireworks.ai" },
  { names: "moonshotai", keys: "MOONSHOT_API_KEY", hosts: "api.moonshot.ai" },
  {
    names: "kimi-coding kimi-for-coding",
    keys: "KIMI_API_KEY",
    hosts: "api.kimi.com",
    loginHosts: "auth.kimi.com",
    renewsAt: "auth.kimi.com/api/oauth/token",
  },
  { names: "minimax", keys: "MINIMAX_API_KEY", hosts: "api.minimax.io" },
  { names: "zai zai-coding-plan", keys: "ZAI_API_KEY", hosts: "api.z.ai" },
  { names: "vercel vercel-ai-gateway", keys: "AI_GATEWAY_API_KEY", hosts: "ai-gateway.vercel.sh" },
];

const words = (text: string = ""): string[] => text.split(" ").filter(Boolean);
const secure = (hosts?: string): string[] => words(hosts).map((host) => `https://${host}`);
const providerNamed = (name: string): Provider | undefined =>
  PROVIDERS.find(({ names }) => words(names).includes(name));

/** What a CLI's own files say of a provider. */
export interface Choices {
  addresses?: string[];
  /** Variables that they name for its key. */
  keys?: string[];
  stored?: unknown[];
  hasLogin?: boolean;
}

/** One that is not well known has only the addresses that are chosen for it. */
export function modelOf(name: string, env: Variables, choices: Choices = {}): Model[] {
  const known = providerNamed(name);
  const { addresses = [], keys = [], stored = [], hasLogin } = choices;
  const chosen = addresses.filter(Boolean);
  const moved = env[known?.movedBy ?? ""];
  const usual = moved ? [moved] : secure(known?.hosts);
  return [
    {
      addresses: chosen.length > 0 ? chosen : usual,
      keys: [...words(known?.keys), ...keys],
      stored: stored.filter(Boolean),
    },
    ...(hasLogin ? [{ addresses: secure(known?.loginHosts), keys: [] }] : []),
  ];
}

/** A subscription with that provider, whose tokens lie `at` that place in the CLI's file, and go to these models. */
export function accountOf(name: string, at: string[], models: Model[]): Account {
  const addresses = models.flatMap((model) => model.addresses).filter(webAddress);
  return {
    at,
    addresses: [...new Set(addresses.map((address) => new URL(address).origin))],
    renewsAt: secure(providerNamed(name)?.renewsAt),
    isBearer: name === "github-copilot",
  };
}

export function isProvidersHost(host: string): boolean {
  return PROVIDERS.some(({ hosts, loginHosts }) => [...words(hosts), ...words(loginHosts)].includes(host));
}

/** The well-known providers that one of these variables is a key to, or the address of. */
export function providersOf(variables: string[]): string[] {
  return PROVIDERS.flatMap(({ names, keys, movedBy }) =>
    [...words(keys), ...words(movedBy)].some((name) => variables.includes(name)) ? words(names).slice(0, 1) : [],
  );
}

/** Those providers, with just these variables as their keys. */
export function modelsFor(variables: string[], env: Variables): Model[] {
  return providersOf(variables)
    .flatMap((name) => modelOf(name, env))
    .map((model) => ({ ...model, keys: model.keys.filter((key) => variables.includes(key)) }));
}

export function addressVariables(): string[] {
  return PROVIDERS.flatMap(({ movedBy }) => words(movedBy));
}
