import { existsSync, readFileSync, statSync } from "node:fs";
import { join, relative, resolve } from "node:path";
import type { Paths } from "../../chamber/paths.ts";
import type { Config } from "../../chamber/settings/config.ts";
import { isSecret, knownSecrets } from "../../chamber/settings/secrets.ts";
import { ENV_FILE, SETTINGS_FILE } from "../../chamber/settings/sources.ts";
import { KEY_FILES } from "../../channels/registry.ts";
import { expandHome } from "../../system/folders.ts";
import { tryGit } from "../../system/git.ts";
import { type Finding, fault, ok, warning } from "./finding.ts";
import { workingConfig } from "./settings.ts";

const REVOKE = "If it was ever pushed, replace the key.";

/** Names files and settings, and never a value. */
export async function checkKeys(paths: Paths): Promise<Finding[]> {
  const config = workingConfig(paths);
  const secretFiles = keyFiles(paths).map((path) => relative(paths.dir, path));
  const inside = secretFiles.filter((name) => !name.startsWith("../"));
  const tracked = await trackedAmong(paths, [...inside, SETTINGS_FILE, "plan.md", "loops", "cryo-agent.log"]);
  const findings = tracked.flatMap((name): Finding[] => {
    if (secretFiles.includes(name))
      return [fault(`${name} holds keys, and git tracks it. Run \`git rm --cached ${name}\` and ignore it. ${REVOKE}`)];
    if (name === "cryo-agent.log")
      return [warning(`git tracks ${name}, which holds all that the agent printed. Run \`git rm --cached ${name}\`.`)];
    return (config ? keysIn(paths, name, config) : []).map((what) =>
      fault(`git tracks ${name}, which holds ${what}. Keep it in ${ENV_FILE}, and write \${NAME} for it. ${REVOKE}`),
    );
  });
  return findings.length > 0 ? findings : [ok("No key was found in a settings file or plan that git tracks.")];
}

/** The files that exist to hold keys. */
export function keyFiles(paths: Paths): string[] {
  const envFiles = workingConfig(paths)?.file.providers.flatMap(({ env_file }) => env_file ?? []) ?? [];
  const names = [ENV_FILE, ...KEY_FILES, ...envFiles];
  return [...new Set(names.map((name) => resolve(paths.dir, expandHome(name))))];
}

async function trackedAmong({ dir }: Paths, names: string[]): Promise<string[]> {
  const { exitCode, stdout } = await tryGit(["--literal-pathspecs", "ls-files", "-z", "--", ...names], { cwd: dir });
  return exitCode === 0 ? stdout.split("\0").filter(Boolean) : [];
}

function keysIn({ dir }: Paths, name: string, config: Config): string[] {
  const { providers, notify } = config.file;
  const isSpelledOut = (value: string | undefined): boolean => value !== undefined && !value.includes("${");
  const written = [
    ...providers.flatMap((provider) =>
      Object.entries(provider.env).flatMap(([key, value]) =>
        isSecret(key, value) && isSpelledOut(value) ? `the ${key} of provider ${provider.name}` : [],
      ),
    ),
    ...(isSpelledOut(notify.webhook) ? ["the address of notify.webhook, with which anyone can post"] : []),
  ];
  if (name === SETTINGS_FILE && written.length > 0) return written;
  const path = join(dir, name);
  const text = existsSync(path) && statSync(path).isFile() ? readFileSync(path, "utf8") : "";
  return knownSecrets(config, process.env).areIn(text) ? ["the value of one of your keys"] : [];
}
