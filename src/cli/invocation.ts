import { existsSync } from "node:fs";
import * as v from "valibot";
import { caller } from "../app/call.ts";
import { findChamber, type Paths } from "../chamber/paths.ts";
import { commandLine } from "../chamber/settings/values.ts";
import { CryoError } from "../core/errors.ts";
import type { Call } from "../protocol/requests.ts";
import { print, printJson } from "./output.ts";

/** One run of a command: its arguments, its flags and its chamber. */
export class Invocation {
  readonly args: string[];
  readonly #options: Record<string, unknown>;
  #paths: Paths | undefined;

  /** Options go by their camelCase names, as commander gives them. */
  constructor(args: string[], options: Record<string, unknown>) {
    // Some commands go to the files directly, and so past the request table.
    if (process.env.CRYO_UNTRUSTED)
      throw new CryoError(
        "not_allowed",
        "This session works on a stranger's mail and is untrusted, so it may not use `cryo`. Use `cryo-agent`.",
      );
    this.args = args;
    this.#options = options;
  }

  /** The folder named by `-C`, or the current one. */
  get folder(): string {
    return this.text("chamber") ?? process.cwd();
  }

  get paths(): Paths {
    this.#paths ??= findChamber(this.folder);
    return this.#paths;
  }

  get call(): Call {
    return caller(this.paths);
  }

  /** A flag such as `--no-service` is true unless it was given. */
  flag(name: string): boolean {
    return this.#options[name] === true;
  }

  text(name: string): string | undefined {
    const value = this.#options[name];
    return typeof value === "string" ? value : undefined;
  }

  /** Every value of an option declared with "...". */
  list(name: string): string[] | undefined {
    const value = this.#options[name];
    return Array.isArray(value) ? value.map(String) : undefined;
  }

  count(name: string): number | undefined {
    const value = this.text(name);
    if (value === undefined || /^\d{1,15}$/.test(value)) return value === undefined ? undefined : Number(value);
    throw new CryoError(
      "bad_request",
      `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)} takes a whole number, not "${value}".`,
    );
  }

  /** Prints `data` with `--json`, and otherwise the text. */
  show(data: unknown, text: () => string): void {
    if (this.flag("json")) printJson(data);
    else print(text());
  }
}

/** The folder that the value of `-C` means. A path that exists wins over a name, and costs no look at the other chambers. */
export async function folderOf(value: string): Promise<string> {
  if (value === "" || looksLikePath(value) || existsSync(value)) return value;
  return (await (await import("../app/chambers.ts")).chamberNamed(value)).dir;
}

export function looksLikePath(value: string): boolean {
  return /^(\/|~|\.\.?(\/|$))/.test(value);
}

/** The value of `--agent`, held to the same rule as the setting. */
export function agentFlag(invocation: Invocation): string | undefined {
  const agent = invocation.text("agent");
  if (agent === undefined || v.safeParse(commandLine, agent).success) return agent;
  throw new CryoError(
    "bad_request",
    `--agent takes a command line with its quotes closed, such as "claude", not "${agent}".`,
  );
}

/** The number in a command's `[session]` argument, or null if it was left out. */
export function sessionNamed({ args: [word] }: Invocation): number | null {
  if (word === undefined) return null;
  if (/^#?\d{1,15}$/.test(word)) return Number(word.replace("#", ""));
  throw new CryoError("bad_request", `"${word}" is not a session's number. \`cryo history\` lists them.`);
}
