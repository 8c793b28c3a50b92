// A subscription's tokens never enter the sandbox. The CLI there has stand-ins, each of which means whatever token the
// user's own login has at that moment. So there is one login, and nothing to carry between the two sides.

import { spawnSync } from "node:child_process";
import { hash } from "node:crypto";
import { userInfo } from "node:os";
import type { Account, Login } from "../agents/adapter.ts";
import { type Fields, fields, parseFields, text } from "../agents/reading/json.ts";
import { readConfigFile, throughLink } from "../system/files.ts";
import { replaceFile } from "../system/safe-write.ts";

/** One account of the user's. This holds no token. */
export interface UserLogin extends Account, Pick<Login, "keychain" | "names"> {
  /** The user's file. */
  file: string;
  /** The folder by which to take turns at renewing. */
  lock: string;
}

export type TokenKind = "access" | "refresh" | "id";
const KINDS: TokenKind[] = ["access", "refresh", "id"];

/** What CLIs read from a token, none of it secret: a JWT without its signature, Anthropic's prefix, Copilot's address. */
const PUBLIC_PART = /^eyJ[\w-]+\.eyJ[\w-]+\.(?=[\w-]+$)|^sk-ant-[a-z]{3}\d\d-|(?<=;)proxy-ep=[\w.-]+;/;

/** Every stand-in for that token has this in it. */
export function markOf({ file, at }: UserLogin, kind: TokenKind): string {
  return `fake_login_${hash("sha256", JSON.stringify([file, at, kind])).slice(0, 17)}`;
}

/** Tells the stand-ins from before a renewal from those after it. */
export function versionOf(login: UserLogin, saved: Fields): string {
  return hash("sha256", tokenIn(login, saved, "access")).slice(0, 12);
}

/** Undefined where the login has no such token. */
export function standInFor(login: UserLogin, saved: Fields, kind: TokenKind): string | undefined {
  const token = tokenIn(login, saved, kind);
  return token ? `${PUBLIC_PART.exec(token)?.[0] ?? ""}${markOf(login, kind)}${versionOf(login, saved)}` : undefined;
}

export function withStandIns(login: UserLogin, saved: Fields): Fields {
  return withValues(
    login,
    saved,
    KINDS.map((kind) => [login.names[kind], standInFor(login, saved, kind)]),
  );
}

export function tokenIn(login: UserLogin, saved: Fields, kind: TokenKind): string {
  return text(valueIn(login, saved, login.names[kind]));
}

export function valueIn({ at }: UserLogin, saved: Fields, name: string = ""): unknown {
  return valueAt(saved, [...at, ...name.split(".")]);
}

/** A copy with these values in the account, where both the name and the value are known. */
export function withValues({ at }: UserLogin, saved: Fields, values: [string | undefined, unknown][]): Fields {
  const copy = structuredClone(saved);
  for (const [name, value] of values) {
    if (!name || !value) continue;
    const place = [...at, ...name.split(".")];
    fields(valueAt(copy, place.slice(0, -1)))[place.at(-1) ?? ""] = value;
  }
  return copy;
}

function valueAt(all: unknown, place: string[]): unknown {
  return place.reduce((value, key) => fields(value)[key], all);
}

const lastRead = new Map<string, Fields>();

/** All of the user's file. While a CLI is half-way through writing it, or the keychain is locked, it is as last seen. */
export function readLogin({ file, keychain }: UserLogin): Fields {
  const content = keychain ? readKeychain(keychain) : (readConfigFile(file) ?? "{}");
  const saved = parseFields(content?.trim() ?? "") ?? lastRead.get(file) ?? {};
  lastRead.set(file, saved);
  return saved;
}

export function saveLogin({ file, keychain }: UserLogin, saved: Fields): void {
  if (keychain) writeKeychain(keychain, JSON.stringify(saved));
  else replaceFile(throughLink(file), JSON.stringify(saved, null, 2), 0o600);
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

function writeKeychain(service: string, content: string): void {
  const hex = Buffer.from(content).toString("hex");
  const argv = ["add-generic-password", "-U", "-a", userInfo().username, "-s", service, "-X", hex];
  // On stdin, `ps` doesn't show it.
  const input = `${argv.map((word) => `"${word}"`).join(" ")}\n`;
  const fits = input.length < SECURITY_LINE;
  const { status } = spawnSync(SECURITY, fits ? ["-i"] : argv, { input: fits ? input : "", timeout: 5000 });
  if (status !== 0) throw new Error(`The renewed login could not be saved as "${service}". Unlock your keychain.`);
}
