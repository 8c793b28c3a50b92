// Which folders a program on PATH needs. They are found by name, since a toolchain's folder may also hold its logins.

import { readdirSync } from "node:fs";
import { homedir } from "node:os";
import { basename, delimiter, dirname, isAbsolute, join } from "node:path";
import type { Variables } from "../agents/adapter.ts";
import { statOf, unless } from "../system/files.ts";
import { realPathOf } from "../system/folders.ts";

/** What lies beside a `bin` folder and belongs to its programs. */
const BESIDE_BIN = `lib lib64 libexec include share ssl conf jmods release pyvenv.cfg versions version installs
  plugins shims tools pyenv.d rbenv.d`.split(/\s+/);

/** Go, conda and Homebrew need all of their folder, and are known by these. */
const WHOLE = ["go.env", "conda-meta", "Cellar"];

/** Version managers look for their toolchains in the home folder, which is another one inside. */
const MANAGERS: Record<string, string> = {
  RUSTUP_HOME: ".rustup",
  VOLTA_HOME: ".volta",
  PYENV_ROOT: ".pyenv",
  RBENV_ROOT: ".rbenv",
  ASDF_DATA_DIR: ".asdf",
  MISE_DATA_DIR: ".local/share/mise",
  JAVA_HOME: "",
  GOROOT: "",
};
/** A project's virtual environment links to these. */
const INTERPRETERS = [".local/share/uv/python"];
const IN_SYSTEM = /^\/(usr|s?bin)(\/|$)/;

export function managerVariables(env: Variables): Record<string, string> {
  const entries = Object.entries(MANAGERS).flatMap(([name, usual]) => {
    const named = env[name] || (usual && join(homedir(), usual));
    const folder = isAbsolute(named) && realPathOf(named);
    return folder ? [[name, folder]] : [];
  });
  return Object.fromEntries(entries);
}

/** A link to a folder may itself be hidden, so each is named by where it really is. */
export function realSearchPath(env: Variables): string {
  const folders = (env.PATH ?? "")
    .split(delimiter)
    .map((folder) => (isAbsolute(folder) && realPathOf(folder)) || folder);
  return [...new Set(folders)].join(delimiter);
}

/** Nothing that the agent can write is looked into: a link there could lead anywhere. */
export function toolchainsOf(env: Variables, [agent = ""]: string[], isWritable: (path: string) => boolean): string[] {
  const found = new Set([
    ...Object.values(managerVariables(env)),
    ...INTERPRETERS.map((name) => join(homedir(), name)),
  ]);
  const realOf = (path: string): string | null => {
    const real = isAbsolute(path) && !isWritable(path) ? realPathOf(path) : null;
    return real === null || isWritable(real) ? null : real;
  };
  const addFolder = (named: string): void => {
    const folder = realOf(named);
    if (folder === null || found.has(folder) || folder === realPathOf(homedir())) return;
    found.add(folder);
    for (const path of besideBin(folder)) found.add(path);
    // Thousands of links there lead to the system's own files. The few that a user adds are in /usr/local.
    if (IN_SYSTEM.test(folder) && !folder.startsWith("/usr/local/")) return;
    for (const entry of unless(["ENOTDIR", "EACCES"], () => readdirSync(folder, { withFileTypes: true })) ?? [])
      if (entry.isSymbolicLink()) addProgram(join(folder, entry.name));
  };
  const addProgram = (named: string): void => {
    const program = realOf(named);
    if (program === null || IN_SYSTEM.test(program) || !statOf(program)?.isFile()) return;
    const modules = /^.*?\/node_modules(?=\/)/.exec(program)?.[0];
    if (!modules && basename(dirname(program)) === "bin") addFolder(dirname(program));
    else found.add(modules ?? program);
  };
  for (const folder of (env.PATH ?? "").split(delimiter)) addFolder(folder);
  for (const program of [agent, process.execPath]) addProgram(program);
  if (realOf(agent) && statOf(agent)?.isSymbolicLink()) addFolder(dirname(agent));
  return [...found].filter((path) => realOf(path) !== null);
}

function besideBin(folder: string): string[] {
  const prefix = dirname(folder);
  if (!/^(s?bin|shims)$/.test(basename(folder)) || prefix === realPathOf(homedir())) return [];
  if (WHOLE.some((name) => statOf(join(prefix, name)))) return [prefix];
  // `~/.local/share` has the data of every program that the user runs.
  return (basename(prefix) === ".local" ? ["lib"] : BESIDE_BIN).map((name) => join(prefix, name));
}
