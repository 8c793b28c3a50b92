import type { Rest } from "./state/state.ts";
import type { Cause } from "./vocabulary.ts";

/** How cryo talks to an agent: by the Agent Client Protocol, or by its command line and what it prints. */
export const PROTOCOLS = ["acp", "cli"] as const;
export type Protocol = (typeof PROTOCOLS)[number];

/** The CLIs that cryo has an adapter for. Any other agent is a script, unless it speaks ACP. */
const KNOWN_AGENTS = ["claude", "codex", "opencode", "gemini", "pi"] as const;
export type KnownAgent = (typeof KNOWN_AGENTS)[number];

/** Goes by the base name of the command line's first word, so that `/opt/bin/claude --model x` is known. */
export function knownAgentOf(agent: string | null): KnownAgent | null {
  const [, , quoted, bare] = /^\s*(?:(["'])(.*?)\1|(\S+))/.exec(agent ?? "") ?? [];
  const name = (quoted ?? bare)?.split("/").at(-1);
  return KNOWN_AGENTS.find((known) => known === name) ?? null;
}

/** A known CLI is one program whatever its flags. `sh a.sh` and `sh b.sh` are two. */
export function programOf(agent: string): string {
  return knownAgentOf(agent) ?? agent;
}

/** The one place where a program's name decides what its session can do. */
export function abilitiesOf({ agent, protocol }: { agent: string; protocol?: Protocol }): {
  isKnown: boolean;
  isAcp: boolean;
  capsCost: boolean;
} {
  const known = knownAgentOf(agent);
  // A known CLI's command line says it, so a fallback to `codex` doesn't inherit the chamber's protocol.
  const [, ...words] = agent
    .replace(/(["']).*?\1/g, "_")
    .trim()
    .split(/\s+/);
  const saysAcp = (word: string, index: number): boolean =>
    /^--(?:experimental-)?acp$/.test(word) || (word === "acp" && (index === 0 || protocol === "acp"));
  const isAcp = known ? words.some(saysAcp) : protocol === "acp";
  return { isKnown: isAcp || known !== null, isAcp, capsCost: known === "claude" && !isAcp };
}

/** Whether the setting `model` holds for an agent. A flag in its own command line wins. */
export function takesModel(access: { agent: string; protocol?: Protocol }): boolean {
  // Another program's `-m` may mean anything, as Python's does.
  const flag = knownAgentOf(access.agent)
    ? /\s(?:--model[\s=]|-m|(?:-c|--config)[\s=]*["']?model\s*=)/
    : /\s--model[\s=]/;
  return abilitiesOf(access).isKnown && !flag.test(beforeOperands(access.agent));
}

function beforeOperands(agent: string): string {
  return agent.split(/\s--(?:\s|$)/, 1)[0] ?? "";
}

/** A known CLI's command line with the model as a flag, unless it names one itself. So its rests and its sandbox follow the model. */
export function withModel(agent: string, model: string | undefined): string {
  if (!model || !takesModel({ agent })) return agent;
  const flags = beforeOperands(agent);
  const word = /^[\w./:@-]+$/.test(model) ? model : `'${model.replaceAll("'", `'"'"'`)}'`;
  return `${flags} --model ${word}${agent.slice(flags.length)}`;
}

/** A key or a quota is the program's. A model is named by its flags. */
export function restedProgram(cause: Cause, agent: string): string {
  return cause === "model" ? agent : programOf(agent);
}

export function holdsAgent(rest: Rest, provider: string, agent: string): boolean {
  return rest.provider === provider && (rest.program === null || rest.program === restedProgram(rest.cause, agent));
}
