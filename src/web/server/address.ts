import { isIPv6 } from "node:net";
import { hostname, networkInterfaces } from "node:os";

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
