import { join } from "node:path";
import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { refuseSharedBot } from "../../../chamber/channels/setup.ts";
import type { Paths } from "../../../chamber/paths.ts";
import { readEnvFile } from "../../../chamber/settings/env-file.ts";
import { ENV_FILE } from "../../../chamber/settings/sources.ts";
import type { Variables } from "../../../channels/dispatcher.ts";
import type { Channel } from "../../../channels/registry.ts";
import { CryoError } from "../../../core/errors.ts";
import { throughLink } from "../../../system/files.ts";
import { replaceFile } from "../../../system/safe-write.ts";
import { print, write } from "../../output.ts";

/** The tokens of one `cryo NAME init`: found or asked for, and written only once the set-up has worked. */
export class Tokens {
  readonly #paths: Paths;
  readonly #channel: Channel;
  readonly #env: Variables;
  readonly #used: Record<string, string> = {};
  /** Lines that were piped in together, for the questions still to come. */
  readonly #typed: string[] = [];

  constructor(paths: Paths, channel: Channel, env: Variables) {
    this.#paths = paths;
    this.#channel = channel;
    this.#env = env;
  }

  get env(): Variables {
    return { ...this.#env, ...this.#used };
  }

  async get(variable: string, question: string): Promise<string> {
    const token = this.#env[variable]?.trim() || (await this.#ask(question));
    if (!token)
      throw new CryoError("bad_request", `No token was given. Type it, or add the line ${variable}=… to ${ENV_FILE}.`);
    if (!/^[\w:.-]+$/.test(token))
      throw new CryoError("bad_request", `${variable} holds a character that no token has. Copy the token alone.`);
    this.#used[variable] = token;
    refuseSharedBot(this.#paths, this.#channel, this.env);
    return token;
  }

  /** Adds those that `text`, the chamber's `.cryo/env`, lacks. A daemon has not got this shell's variables. */
  save(text: string): void {
    const known = readEnvFile(text, {});
    const added = Object.entries(this.#used).filter(([variable]) => !known[variable]?.trim());
    if (added.length === 0) return;
    const lines = [text.trimEnd(), ...added.map(([variable, token]) => `${variable}=${token}`)].filter(Boolean);
    replaceFile(throughLink(join(this.#paths.dir, ENV_FILE)), `${lines.join("\n")}\n`, 0o600);
    print(`Saved ${added.map(([variable]) => variable).join(" and ")} in ${ENV_FILE}.`);
  }

  /** What is typed is not shown. */
  async #ask(question: string): Promise<string> {
    const { stdin } = process;
    write(2, `${question} `);
    if (this.#typed.length === 0 && !stdin.readableEnded) {
      const output = new Writable({ write: (_chunk, _encoding, done) => done() });
      const lines = createInterface({ input: stdin, output, terminal: stdin.isTTY });
      await new Promise((resolve) => {
        lines.on("close", resolve).on("line", (line) => {
          if (line.trim()) resolve(this.#typed.push(line.trim().replace(/^(["'])(.*)\1$/, "$2")));
        });
      });
      lines.close();
    }
    write(2, "\n");
    return this.#typed.shift() ?? "";
  }
}
