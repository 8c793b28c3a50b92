import { caller } from "../app/call.ts";
import { findChamber, type Paths } from "../chamber/paths.ts";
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
