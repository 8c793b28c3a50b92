import { readFileSync } from "node:fs";
import { basename, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { sessionAround } from "../../app/call.ts";
import { Chamber } from "../../app/chamber.ts";
import { readableKept, readFolderConfig } from "../../app/settings/load.ts";
import { channelAccess, claimBot, readSyncFile, refuseSharedBot } from "../../chamber/channels/setup.ts";
import { decodeText } from "../../chamber/decode.ts";
import { ensureHidden } from "../../chamber/layout.ts";
import type { Paths } from "../../chamber/paths.ts";
import { isCursorKey, notSetUp } from "../../chamber/settings/channels.ts";
import { readEnvFile } from "../../chamber/settings/env-file.ts";
import { ENV_FILE } from "../../chamber/settings/sources.ts";
import { EVERYONE, nobodyAllowed, type SetupResult, syncFile } from "../../channels/channel.ts";
import type { Variables } from "../../channels/dispatcher.ts";
import type { Channel } from "../../channels/registry.ts";
import type { SyncFields } from "../../channels/target.ts";
import { CryoError } from "../../core/errors.ts";
import { formatDuration, parseDuration, SECOND_MS } from "../../core/time/duration.ts";
import { throughLink, unless } from "../../system/files.ts";
import { replaceFile } from "../../system/safe-write.ts";
import type { Invocation } from "../invocation.ts";
import { print, warn, write } from "../output.ts";
import { showLoaded } from "./control.ts";

export async function init(invocation: Invocation, channel: Channel): Promise<void> {
  const { paths } = invocation;
  // The request would be refused too, but only after the service has been called and a key written.
  if (sessionAround(paths) !== null)
    throw new CryoError(
      "not_allowed",
      "Setting up a channel is a person's decision, so it is refused inside a session.",
    );
  const allow = allowedBy(invocation, channel);
  const chamber = new Chamber(paths);
  // Without the sync file, so that init can replace a damaged one.
  const config = readFolderConfig(chamber, readableKept(chamber), null, { file: syncFile(channel), text: null });
  const { setUp } = await channel.load();
  const access = channelAccess(channel, paths, config);
  const tokens = new Tokens(paths, channel, access.env);
  const result = await setUp({
    ...access,
    token: (variable, question) => tokens.get(variable, question),
    say: print,
    flags: invocation,
    allow,
    earlier: chamber.config.targets[channel.name],
    readText: (path) => unless(["ENOENT", "EISDIR"], () => decodeText(readFileSync(path))) ?? undefined,
    warn,
  });
  ensureHidden(paths);
  claimBot(paths, channel, tokens.env);
  tokens.save(config.sources.files[ENV_FILE] ?? "");
  await save(invocation, channel, result);
}

/** Run again for the same place, as for a new key, init keeps the cursor, so that no post is passed over. */
async function save(invocation: Invocation, channel: Channel, result: SetupResult): Promise<void> {
  const { paths } = invocation;
  for (const [name, text] of Object.entries(result.keys)) replaceFile(throughLink(join(paths.dir, name)), text, 0o600);
  const earlier = readSyncFile(paths, channel);
  const isSamePlace = earlier !== null && channel.placeOf(earlier) === channel.placeOf(result.fields);
  const found = Object.entries(result.fields).filter(([key]) => !isSamePlace || !isCursorKey(channel, key));
  const sync = channel.init.turnsSyncOn ?? earlier?.sync === true;
  const fields = { ...Object.fromEntries(found), sync };
  const { message, data } = await invocation.call("channel.set", { channel: channel.name, fields });
  showLoaded(data);
  print(`${result.summary}\n${sync ? message : `Run \`cryo ${channel.name} sync\` to turn it on.`}`);
}

/** The tokens of one `cryo NAME init`: found or asked for, and written only once the set-up has worked. */
class Tokens {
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

/** The names given to `--allow`, with spaces or commas between them. */
function allowedBy(invocation: Invocation, channel: Channel): string[] | undefined {
  const names = invocation
    .list("allow")
    ?.flatMap((value) => value.split(",").map((name) => name.trim().replace(/^@/, "")));
  const { pattern, expected } = channel.allow;
  const wrong = names?.find((name) => name !== EVERYONE && !pattern.test(name));
  if (wrong !== undefined)
    throw new CryoError(
      "bad_request",
      `--allow takes ${expected}, not "${wrong}". A display name won't do, since anyone can take it.`,
    );
  if (names?.includes(EVERYONE))
    warn("--allow everyone: whoever can post there can command the agent, and run anything that it can.");
  return names;
}

export async function sync(invocation: Invocation, channel: Channel): Promise<void> {
  const interval = invocation.text("interval");
  const intervalMs = interval === undefined ? undefined : parseDuration(interval);
  if (intervalMs !== undefined && intervalMs < 100)
    throw new CryoError("bad_request", "--interval must be at least 0.1 s.");
  const { paths } = invocation;
  if (channel.identity) refuseSharedBot(paths, channel, channelAccess(channel, paths, new Chamber(paths).config).env);
  const names = allowedBy(invocation, channel);
  const allow = names && (await completed(invocation, channel, names));
  await change(invocation, channel, {
    sync: true,
    ...(allow && { allow }),
    ...(intervalMs && { poll_interval: intervalMs / SECOND_MS }),
  });
}

export function unsync(invocation: Invocation, channel: Channel): Promise<void> {
  return change(invocation, channel, { sync: false });
}

export async function pull(invocation: Invocation, channel: Channel): Promise<void> {
  const { message, data } = await invocation.call("channel.pull", { channel: channel.name });
  invocation.show(data, () => message);
}

export async function push(invocation: Invocation, channel: Channel): Promise<void> {
  const { message, data } = await invocation.call("channel.push", { channel: channel.name });
  invocation.show(data, () => message);
}

export async function status(invocation: Invocation, channel: Channel): Promise<void> {
  const config = new Chamber(invocation.paths).requireSettings();
  const target = config.targets[channel.name];
  if (!target) throw notSetUp(channel);
  const { running, channels } = (await invocation.call("status")).data;
  const { waiting = 0, error = null, retry_at = null } = channels.find(({ name }) => name === channel.name) ?? {};
  const pollMs = target.poll_interval ?? config.file[`${channel.name}_poll_interval`];
  const { byDefault } = channel.allow;
  const settings = {
    ...target,
    sync: target.sync ?? false,
    allow: target.allow ?? byDefault?.names(target) ?? [],
    poll_interval: pollMs / SECOND_MS,
  };
  const cursor = readSyncFile(invocation.paths, channel);
  invocation.show({ ...cursor, ...settings, running, waiting, error, retry_at }, () =>
    [
      `${channel.title}: ${channel.describe(target)}`,
      `Sync: ${target.sync ? `on, every ${formatDuration(pollMs)}${running ? "" : ", but the daemon is stopped"}` : "off"}`,
      `Allowed: ${settings.allow.join(", ") || (byDefault?.description ?? `nobody. ${nobodyAllowed(channel)}`)}`,
      `Waiting to be posted: ${waiting}`,
      `Last pushed session: ${cursor?.last_pushed_session ?? "none"}`,
      ...(error ? [`Failing: ${error}`] : []),
    ].join("\n"),
  );
}

async function change(invocation: Invocation, channel: Channel, fields: SyncFields): Promise<void> {
  if (!readSyncFile(invocation.paths, channel)) throw notSetUp(channel);
  const { message, data } = await invocation.call("channel.set", { channel: channel.name, fields });
  showLoaded(data);
  print(message);
}

async function completed({ paths }: Invocation, channel: Channel, names: string[]): Promise<string[]> {
  const { completeAllowed } = await channel.load();
  return completeAllowed?.(names, channelAccess(channel, paths, new Chamber(paths).config), warn) ?? names;
}

export async function printExtra({ folder }: Invocation, text: (name: string) => Promise<string>): Promise<void> {
  print(await text(basename(resolve(folder))));
}

export async function notifyTest(invocation: Invocation): Promise<void> {
  // The test is of the settings in use, and whoever has just edited the file expects otherwise.
  const { attention } = (await invocation.call("status")).data;
  for (const { kind, text } of attention) if (kind === "settings") warn(text);
  const { message, data } = await invocation.call("notify.test");
  invocation.show(data, () => message);
  if (data.some(({ error }) => error !== null)) process.exitCode = 1;
}
