import type { KnownAgent } from "./agent-program.ts";

/**
 * The files and folders of a project from which a CLI takes its permissions, or code to run. They are settings, which
 * only a person may change. Each CLI guards at most its own, and any CLI may be the next to run in the folder.
 * Prose such as `AGENTS.md` gives no rights, and neither do the caches and conversations that lie beside these.
 */
export const CLI_FILES: Record<KnownAgent, string[]> = {
  claude: [
    ".mcp.json",
    ...below(".claude", "settings.json settings.local.json hooks agents commands skills workflows"),
  ],
  codex: [
    ...below(".codex", "config.toml hooks.json hooks rules agents skills"),
    ...below(".agents", "skills plugins"),
  ],
  opencode: [
    "opencode.json",
    "opencode.jsonc",
    ...below(".opencode", "opencode.json opencode.jsonc agent agents command commands mode modes"),
    ...below(".opencode", "plugin plugins skill skills tool tools"),
  ],
  gemini: below(".gemini", "settings.json .env policies hooks agents commands skills extensions sandbox.Dockerfile"),
  pi: below(".pi", "settings.json mcp.json extensions skills"),
};

/** Gemini takes variables such as `NODE_OPTIONS` from it. Where Gemini doesn't run, it is only the project's own file. */
export const DOTENV = ".env";

export function cliFiles(usesGemini: boolean): string[] {
  return [...Object.values(CLI_FILES).flat(), ...(usesGemini ? [DOTENV] : [])];
}

/** Whether a path of a repository is or lies in one of `names`, in any folder, or takes the place of a folder that holds one. */
export function isAmong(names: string[], path: string): boolean {
  const whole = `/${path}/`.toLowerCase();
  return names.some((name) => whole.includes(`/${name.toLowerCase()}/`) || name.startsWith(whole.slice(1)));
}

/** A session's changes to such files, which have been put back. */
export interface SetAside {
  names: string[];
  diff: string;
  /** The file in which they wait. */
  record: string;
}

function below(folder: string, names: string): string[] {
  return names.split(" ").map((name) => `${folder}/${name}`);
}

/** Changes to the files that instruct later sessions, which have been taken back. */
export type PutBack = { names: string[]; diff: string } | { problem: string };
