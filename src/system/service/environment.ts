import { homedir } from "node:os";
import { delimiter, dirname, isAbsolute } from "node:path";

type Inherited = Record<string, string | undefined>;

/** Where things are, and how they are spelled. A service file is readable by others, so only names known to hold no secret. */
const SAVED =
  /^(USER|LOGNAME|SHELL|TZ|LANG|LANGUAGE|LC_[A-Z]+|XDG_(STATE|CONFIG|DATA|CACHE)_HOME|NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|CLAUDE_CONFIG_DIR|CODEX_HOME|GH_HOST|GH_CONFIG_DIR)$/;
const PROXY = /^(https?|all|no)_proxy$/i;

/** What a service keeps of a shell's environment. */
export function savedEnvironment(shell: Inherited): Record<string, string> {
  const saved = Object.entries(shell).flatMap(([name, value]) =>
    value && (SAVED.test(name) || (PROXY.test(name) && !value.includes("@"))) ? [[name, value]] : [],
  );
  // A relative entry would mean the chamber, where the agent can put any program.
  const folders = [...(shell.PATH ?? "").split(delimiter), dirname(process.execPath)].filter(isAbsolute);
  return { PATH: [...new Set(folders)].join(delimiter), HOME: homedir(), ...Object.fromEntries(saved) };
}

/** Proxies whose address holds a login, and so is not saved. */
export function secretProxies(shell: Inherited): string[] {
  return Object.keys(shell).filter((name) => PROXY.test(name) && shell[name]?.includes("@"));
}
