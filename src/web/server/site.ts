import { randomBytes } from "node:crypto";
import { mkdirSync } from "node:fs";
import { isIPv6 } from "node:net";
import { hostname, networkInterfaces } from "node:os";
import { join } from "node:path";
import * as v from "valibot";
import { chamberId, homeOf } from "../../chamber/home.ts";
import type { Paths } from "../../chamber/paths.ts";
import { readOwnFile } from "../../system/files.ts";
import { stateHome } from "../../system/folders.ts";
import { currentOwner, type Owner } from "../../system/ownership.ts";
import { removeFile, replaceFile } from "../../system/safe-write.ts";

export const ALL = "all";

/** What one server serves: a chamber, or all of the user's. */
export type Site = Paths | typeof ALL;

/** Safe in the name of a service. A chamber's ends in a hash, so it is never "all". */
export function siteId(site: Site): string {
  return site === ALL ? ALL : chamberId(site);
}

/** Where its token and its server's record are kept. */
function webFolder(site: Site): string {
  return join(site === ALL ? stateHome() : homeOf(site), "web");
}

export function commandOf(site: Site): string {
  return site === ALL ? "cryo web --all" : "cryo web";
}

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];
const EVERY_INTERFACE = ["0.0.0.0", "[::]"];

/** Whether a Host header names this server. Its port is not compared, since a tunnel may change that. */
export function isOwnHost(header: string, boundHost: string, allowedHosts: string[]): boolean {
  const name = /^(\[[^\]]+\]|[^:@/]+)(:\d+)?$/.exec(header.toLowerCase())?.[1] ?? "";
  if ([...LOOPBACK, ...[boundHost, ...allowedHosts].map(inUrl)].includes(name)) return true;
  if (isLoopback(boundHost)) return false;
  const addresses = Object.values(networkInterfaces()).flatMap((list = []) => list.map(({ address }) => address));
  return [hostname(), `${hostname()}.local`, ...addresses].map(inUrl).includes(name);
}

export function linkTo({ host, port }: { host: string; port: number }, token: string): string {
  return `http://${EVERY_INTERFACE.includes(inUrl(host)) ? "localhost" : inUrl(host)}:${port}/?token=${token}`;
}

export function isLoopback(host: string): boolean {
  return LOOPBACK.includes(inUrl(host)) || /^127(\.\d+){3}$/.test(host);
}

function inUrl(host: string): string {
  return (isIPv6(host) ? `[${host}]` : host).toLowerCase();
}

const TOKEN = /^[0-9a-f]{48}$/;
const RecordSchema = v.object({
  pid: v.number(),
  birth: v.string(),
  host: v.string(),
  port: v.number(),
  allowed_hosts: v.array(v.string()),
  /** The setting as it was then. */
  web_port: v.optional(v.number()),
});

export type ServerRecord = v.InferOutput<typeof RecordSchema>;

/** The site's server, once it listens. A record that has outlived its process counts for nothing. */
export async function runningServer(site: Site): Promise<ServerRecord | null> {
  const owner = await serverProcess(site);
  const record = lastServer(site);
  return record && record.pid === owner?.pid && record.birth === owner.birth ? record : null;
}

/** The server that ran last, whether or not it still does. */
export function lastServer(site: Site): ServerRecord | null {
  try {
    return v.parse(RecordSchema, JSON.parse(readOwnFile(webFile(site, "server.json")) ?? ""));
  } catch {
    return null;
  }
}

export function serverProcess(site: Site): Promise<Owner | null> {
  return currentOwner(webFolder(site));
}

export function writeServerRecord(site: Site, record: ServerRecord): void {
  replaceFile(webFile(site, "server.json"), `${JSON.stringify(record, null, 2)}\n`, 0o600);
}

export function readToken(site: Site): string | null {
  return TOKEN.exec(readOwnFile(webFile(site, "token"))?.trim() ?? "")?.[0] ?? null;
}

/** The token outlasts the server, so that an open page and a script go on working after a restart. */
export function ensureToken(site: Site): string {
  const token = readToken(site) ?? randomBytes(24).toString("hex");
  replaceFile(webFile(site, "token"), `${token}\n`, 0o600);
  return token;
}

export function forgetToken(site: Site): void {
  removeFile(webFile(site, "token"));
}

export function ensureWebFolder(site: Site): string {
  mkdirSync(webFolder(site), { recursive: true, mode: 0o700 });
  return webFolder(site);
}

/** Where a detached server prints. */
export function outputPathOf(site: Site): string {
  return join(ensureWebFolder(site), "output.log");
}

function webFile(site: Site, name: string): string {
  return join(webFolder(site), name);
}
