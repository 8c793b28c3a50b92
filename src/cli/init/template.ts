import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { stringify } from "smol-toml";
import { ADAPTERS, adapterFor } from "../../agents/registry.ts";
import { SETTINGS_FILE } from "../../chamber/settings/sources.ts";
import { CryoError } from "../../core/errors.ts";
import { listDirectory } from "../../system/files.ts";
import { packagePath } from "../../system/installation.ts";
import { findProgram } from "../../system/programs.ts";

export interface TemplateFile {
  /** Its path in the chamber. */
  name: string;
  text: string;
}

export interface Template {
  folder: string;
  files: TemplateFile[];
  /** What an example does and needs: the comment that opens its cryo.toml. */
  intro: string | null;
}

const AGENT_LINE = /^agent = "(.*)"$/m;

/** The files of a new chamber, with its agent filled in. */
export function readTemplate(example: string | undefined, agent: string | undefined, cwd: string): Template {
  const folder = example === undefined ? packagePath("templates", "chamber") : exampleFolder(example);
  const files = readdirSync(folder, { recursive: true, encoding: "utf8" })
    .filter((name) => statSync(join(folder, name)).isFile())
    .sort()
    .map((name): TemplateFile => {
      const text = readFileSync(join(folder, name), "utf8");
      return { name, text: name === SETTINGS_FILE ? withAgent(text, agent, cwd) : text };
    });
  return { folder, files, intro: example === undefined ? null : introOf(example) };
}

function exampleFolder(name: string): string {
  const names = listDirectory(packagePath("examples")).sort();
  if (names.includes(name)) return packagePath("examples", name);
  const width = Math.max(...names.map(({ length }) => length));
  const lines = names.map((known) => `  ${known.padEnd(width)}  ${introOf(known).split("\n")[0]}`);
  throw new CryoError("bad_request", `There is no example "${name}". The examples are:\n${lines.join("\n")}`);
}

function introOf(example: string): string {
  const [comment = ""] = readFileSync(packagePath("examples", example, SETTINGS_FILE), "utf8").split("\n\n");
  return comment.replace(/^# ?/gm, "");
}

/** An example that brings a script of its own keeps it. Any other gets an installed CLI, found without running it. */
function withAgent(settings: string, chosen: string | undefined, cwd: string): string {
  return settings.replace(AGENT_LINE, (_line, usual: string) => {
    const installed = adapterFor([usual]) && ADAPTERS.find(({ name }) => findProgram(name, process.env.PATH, cwd));
    return stringify({ agent: chosen ?? installed?.name ?? usual }).trimEnd();
  });
}
