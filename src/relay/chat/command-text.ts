const NAMES = [
  "status",
  "pause",
  "resume",
  "wake",
  "stop",
  "approve",
  "reject",
  "allow",
  "deny",
  "task",
  "help",
] as const;
const COMMAND = new RegExp(`^[/!](${NAMES.join("|")})(?:@\\w+)?[.!?]?(?:\\s+|$)`, "i");

export interface ChatCommand {
  name: (typeof NAMES)[number];
  /** What follows the name. */
  rest: string;
}

/** Null for any other text, such as one that begins with a path. */
export function parseCommand(text: string): ChatCommand | null {
  const trimmed = text.trim();
  const [whole, typed] = COMMAND.exec(trimmed) ?? [];
  const name = NAMES.find((candidate) => candidate === typed?.toLowerCase());
  return whole && name ? { name, rest: trimmed.slice(whole.length) } : null;
}

/** Whether the words after a command are for the agent, as in "/stop and use the other branch". */
export function hasMail({ name, rest }: ChatCommand): boolean {
  return rest !== "" && !["approve", "reject", "allow", "deny", "task"].includes(name) && !isForced({ name, rest });
}

export function isForced({ name, rest }: ChatCommand): boolean {
  return name === "wake" && /^[-–—]*force$/i.test(rest);
}

/** A second `/wake` or `/stop` would start or end another session, and a second `/task` might say or try a thing twice. Any other finds its work done. */
export function isRepeatable({ name }: ChatCommand): boolean {
  return name !== "wake" && name !== "stop" && name !== "task";
}

export function helpText(mark: string): string {
  const lines = [
    ["status", "what the chamber is doing, and what waits for you"],
    ["pause", "start no more sessions"],
    ["resume", "go on, also after the breaker has tripped"],
    ["wake", "start a session now"],
    ["stop", "end the running session"],
    ["approve ID", "approve a proposal"],
    ["reject ID [REASON]", "reject it"],
    ["allow ID [once]", "allow a tool"],
    ["deny ID [REASON]", "deny it"],
    ["task approve|retry|drop ID", "decide on a task"],
    ["task send ID TEXT", "write to its agent"],
  ];
  return `${lines.map(([usage, does]) => `- \`${mark}${usage}\`: ${does}`).join("\n")}\n\nAnything else goes to the agent.`;
}
