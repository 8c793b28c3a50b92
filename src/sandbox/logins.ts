// A subscription's refresh token works once, so a renewal on either side of the sandbox must reach the other.
// The two files are never bound together: a CLI saves by renaming, and the user's file holds more than the tokens.

import { spawnSync } from "node:child_process";
import { hash } from "node:crypto";
import { renameSync, writeFileSync } from "node:fs";
import { userInfo } from "node:os";
import { dirname } from "node:path";
import type { Login } from "../agents/adapter.ts";
import { type Fields, fields, parseFields } from "../agents/reading/json.ts";
import { MIB } from "../chamber/size-limits.ts";
import { readConfigFile, readOwnFile, statOf, throughLink } from "../system/files.ts";
import { replaceFile } from "../system/safe-write.ts";

export interface SharedLogin extends Omit<Login, "file"> {
  /** The user's file. */
  outside: string;
  /** It lies directly in a folder of the agent's. */
  inside: string;
}

/** No sign by which a CLI would take it for a command, a variable or an address. */
const TOKEN = /^[\w.~+/=-]{1,16384}$|^[\d:.TZ+-]{10,40}$/;
const isToken = (value: unknown): boolean => typeof value === "string" && TOKEN.test(value);
const isPlain = (value: unknown): boolean => isToken(value) || typeof value === "number" || (value ?? null) === null;
const LOOK_EVERY_MS = 500;
const KEYCHAIN_EVERY_MS = 3000;

/** For as long as a sandbox lives. Returns the way to take a last look. */
export function watchLogins(logins: SharedLogin[]): () => void {
  const look = (): void => {
    for (const login of logins) {
      try {
        shareLogin(login);
      } catch {
        // The next look tries again, and the next start says why it can't.
      }
    }
  };
  setInterval(look, logins.some(({ keychain }) => keychain) ? KEYCHAIN_EVERY_MS : LOOK_EVERY_MS).unref();
  return look;
}

/**
 * Carries each account's tokens from the side that has renewed them to the other. If both have, the user's hold.
 * `fresh` takes the place of all else in the file inside.
 */
export function shareLogin(login: SharedLogin, fresh?: Fields): void {
  // What both sides last had is kept out of the agent's reach, so that a renewal outlives a killed helper.
  const recordPath = `${dirname(login.inside)}.agreed`;
  const agreed = parseFields(readOwnFile(recordPath) ?? "") ?? {};
  const outsideText = (login.keychain ? readKeychain(login.keychain) : readConfigFile(login.outside)) ?? "";
  const [outside, inside] = [parseFields(outsideText.trim()), readInside(login.inside)];
  const next = fresh ?? inside;
  const before = [outside, inside, agreed].map((one) => JSON.stringify(one));

  for (const account of login.accounts) {
    const places = login.fields.map((name) => [...account, ...name.split(".")]);
    const [users, agents] = [outside, inside].map((side) => places.map((place) => valueAt(side, place)));
    if (!users?.[0] || !agents) continue;
    const isUsers = agreed[account.join()] !== hash("sha256", String(users[0]));
    const isRenewed = !isUsers && agents[0] !== users[0] && isToken(agents[0]) && agents.every(isPlain);
    const tokens = isRenewed ? agents : users;
    for (const [at, place] of places.entries()) {
      if (isRenewed) setAt(outside, place, tokens[at]);
      if (isUsers || fresh) setAt(next, place, tokens[at]);
    }
    // A file that is being written may be empty for a moment.
    if (next) agreed[account.join()] = hash("sha256", String(tokens[0]));
  }

  if (JSON.stringify(outside) !== before[0]) writeOutside(login, outside);
  if (next && JSON.stringify(next) !== before[1]) placeFile(login.inside, JSON.stringify(next));
  if (JSON.stringify(agreed) !== before[2]) replaceFile(recordPath, JSON.stringify(agreed), 0o600);
}

/** Puts a file directly into a folder of the agent's, which may be at work there. A rename follows no link. */
export function placeFile(path: string, text: string): void {
  const staged = `${dirname(path)}.${process.pid}`;
  writeFileSync(staged, text, { mode: 0o600 });
  clearFolderAt(path);
  renameSync(staged, path);
}

/** To delete it would mean to walk where the agent can put a link. */
export function clearFolderAt(path: string): void {
  if (statOf(path)?.isDirectory()) renameSync(path, `${path}.${crypto.randomUUID()}`);
}

function readInside(path: string): Fields | null {
  const stats = statOf(path);
  return stats?.isFile() && stats.size < MIB ? parseFields(readOwnFile(path) ?? "") : null;
}

function writeOutside({ outside, keychain }: SharedLogin, login: Fields | null): void {
  if (keychain) writeKeychain(keychain, JSON.stringify(login));
  else replaceFile(throughLink(outside), JSON.stringify(login, null, 2), 0o600);
}

function valueAt(all: unknown, place: string[]): unknown {
  return place.reduce((value, key) => fields(value)[key], all);
}

function setAt(all: Fields | null, place: string[], value: unknown): void {
  fields(valueAt(all, place.slice(0, -1)))[place.at(-1) ?? ""] = value;
}

const SECURITY = "/usr/bin/security";
/** It cuts a longer line on its stdin. */
const SECURITY_LINE = 4000;

export function readKeychain(service: string): string | null {
  if (process.platform !== "darwin") return null;
  const argv = ["find-generic-password", "-a", userInfo().username, "-s", service, "-w"];
  const { status, stdout } = spawnSync(SECURITY, argv, { encoding: "utf8", timeout: 5000 });
  return status === 0 ? stdout : null;
}

function writeKeychain(service: string, text: string): void {
  const hex = Buffer.from(text).toString("hex");
  const argv = ["add-generic-password", "-U", "-a", userInfo().username, "-s", service, "-X", hex];
  // On stdin, `ps` doesn't show it.
  const input = `${argv.map((word) => `"${word}"`).join(" ")}\n`;
  const fits = input.length < SECURITY_LINE;
  const { status } = spawnSync(SECURITY, fits ? ["-i"] : argv, { input: fits ? input : "", timeout: 5000 });
  if (status !== 0) throw new Error(`The renewed login could not be saved as "${service}". Unlock your keychain.`);
}
