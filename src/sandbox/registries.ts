// Where the user's package managers fetch from. That holds inside too, without the logins that the same files have.

import { homedir } from "node:os";
import { join } from "node:path";
import { parse, stringify, TomlError } from "smol-toml";
import type { Variables } from "../agents/adapter.ts";
import { readConfigFile } from "../system/files.ts";
import { xdgFolder } from "../system/folders.ts";

const VARIABLES =
  /^(npm_config_(registry|@.+:registry)|(YARN|COREPACK_NPM|BUN_CONFIG)_REGISTRY|YARN_NPM_REGISTRY_SERVER|(PIP|UV)_(EXTRA_)?INDEX_URL|PIP_TRUSTED_HOST|UV_(DEFAULT_)?INDEX|GO(NO)?(PROXY|SUMDB)|GOPRIVATE|CARGO_REGISTRIES_\w+_INDEX|RUSTUP_DIST_SERVER)$/i;

const NPM_LINES = /^[ \t]*"?(@[^:\s]+:)?registry\b.*/gm;
/** A value goes on in the lines that are indented. */
const PIP_LINES = /^(\[.+\]|(index[-_]url|extra[-_]index[-_]url|trusted[-_]host)\b.*(\n[ \t]+\S.*)*)/gm;
const GO_LINES = /^GO((NO)?(PROXY|SUMDB)|PRIVATE)=.*/gm;

export function registryVariables(env: Variables): Variables {
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) =>
      value && VARIABLES.test(name) ? [[name, withoutLogin(value)]] : [],
    ),
  );
}

/** By their names in the agent's home, where a project's own settings still come first. One that the user lacks is empty. */
export function registryFiles(env: Variables): Record<string, string> {
  const home = (name: string): string => join(homedir(), name);
  const config = (name: string): string => join(xdgFolder("XDG_CONFIG_HOME", ".config"), name);
  const cargo = env.CARGO_HOME || home(".cargo");
  return {
    ".npmrc": lines(NPM_LINES, env.npm_config_userconfig ?? env.NPM_CONFIG_USERCONFIG, home(".npmrc")),
    ".yarnrc": lines(NPM_LINES, home(".yarnrc")),
    ".yarnrc.yml": lines(/^npmRegistryServer:.*/gm, home(".yarnrc.yml")),
    ".pip/pip.conf": lines(PIP_LINES, home(".pip/pip.conf"), "/etc/pip.conf"),
    ".config/pip/pip.conf": lines(PIP_LINES, env.PIP_CONFIG_FILE, config("pip/pip.conf")),
    ".config/uv/uv.toml": keys(["index", "index-url", "extra-index-url"], config("uv/uv.toml")),
    ".config/go/env": lines(GO_LINES, config("go/env")),
    ".cargo/config.toml": keys(["source", "registries"], join(cargo, "config.toml"), join(cargo, "config")),
  };
}

function lines(kept: RegExp, ...paths: (string | undefined)[]): string {
  return withoutLogin(firstOf(paths).match(kept)?.join("\n") ?? "");
}

function keys(kept: string[], ...paths: string[]): string {
  try {
    const entries = Object.entries(parse(firstOf(paths))).filter(([key]) => kept.includes(key));
    const text = stringify(Object.fromEntries(entries)).replace(/^(token|secret-key|credential-provider) =.*/gm, "");
    return withoutLogin(text.trim());
  } catch (error) {
    // Its own tool can't read it either.
    if (error instanceof TomlError) return "";
    throw error;
  }
}

function firstOf(paths: (string | undefined)[]): string {
  const [text = ""] = paths.flatMap((path) => (path ? (readConfigFile(path) ?? []) : []));
  return text.replace(/^\uFEFF|\r/g, "");
}

function withoutLogin(text: string): string {
  return text.replace(/:\/\/[^/\s]*@/g, "://");
}
