import type { Model, Needs } from "../agents/adapter.ts";
import { modelsFor } from "../agents/models.ts";
import { hostOfRule } from "../core/sandbox.ts";
import { isLoopback, webAddress } from "../core/web-address.ts";
import type { Subject } from "./subject.ts";

export interface HostRule {
  /** May have a port, and may begin with `*.`. */
  host: string;
  /** `read` is GET and HEAD. `quiet` is refused without a request. */
  access: "full" | "read" | "quiet";
  source: "model" | "hosts" | "secrets" | "read_hosts" | "cli";
}

export interface Secret {
  name: string;
  value: string;
  /** Those that get the real value. One with a port gets it there alone. */
  hosts: string[];
  /** For a key from one of the CLI's files, what stands in the copy. Otherwise `name` is a variable. */
  standIn?: string;
}

/** A port of the machine's loopback that appears on the sandbox's own. */
export interface Forward {
  host: string;
  port: number;
  /** The proxy must see each request, to swap a key that is sent by plain HTTP or to let only reads through. */
  isInspected: boolean;
}

export interface Network {
  hosts: HostRule[];
  secrets: Secret[];
  forwards: Forward[];
  /** The origins that begin with http://, of models that have a key or a login. */
  inClear: string[];
}

export function networkFor({ access, config, env, ownNames, secrets, untrusted }: Subject, needs: Needs): Network {
  // A key in the chamber's own files is there for the work, as for tests that call a model.
  const isScript = needs.folders.length === 0;
  const models = [...needs.models, ...(untrusted && !isScript ? [] : modelsFor(ownNames, env))];
  const addresses = (model: Pick<Model, "addresses">): URL[] =>
    model.addresses.flatMap((text) => (webAddress(text) ? new URL(text) : []));
  const named = Object.entries(untrusted ? {} : access.secrets);
  const rules = (hosts: string[], level: HostRule["access"], source: HostRule["source"]): HostRule[] =>
    [...new Set(hosts)].map((host) => ({ host, access: level, source }));
  const full = [
    ...rules(models.flatMap(addresses).map(hostWithPort), "full", "model"),
    ...rules(access.hosts, "full", "hosts"),
    ...rules(
      named.flatMap(([, hosts]) => hosts),
      "full",
      "secrets",
    ),
  ];
  const read = rules(access.readHosts, "read", "read_hosts").filter(
    ({ host }) => !full.some((rule) => rule.host === host),
  );

  const targets = new Map<string, Secret>();
  const swap = (name: string, value: string | undefined, hosts: string[]): void => {
    const all = [...(targets.get(name)?.hosts ?? []), ...hosts];
    if (value) targets.set(name, { name, value, hosts: [...new Set(all)] });
  };
  for (const model of models) for (const key of model.keys) swap(key, env[key], addresses(model).map(hostWithPort));
  for (const [name, hosts] of named) swap(name, secrets[name], hosts);

  const inClear = [
    ...models.filter(({ keys, stored = [] }) => stored.length > 0 || keys.some((key) => env[key])),
    ...needs.folders.flatMap(({ login }) => login?.accounts ?? []),
  ]
    .flatMap(addresses)
    .filter(({ protocol }) => protocol === "http:");
  const granted = untrusted ? [] : config.settings.grants.flatMap(({ rule }) => hostOfRule(rule) ?? []);
  const forwards = [...full, ...read]
    .map(({ host }) => host)
    .concat(granted)
    .flatMap((entry): Forward[] => {
      const { host, port } = splitPort(entry);
      const isInspected = inClear.map(hostWithPort).includes(entry) || read.some((rule) => rule.host === entry);
      return port !== null && isLoopback(host) ? [{ host, port, isInspected }] : [];
    });
  return {
    hosts: [...full, ...read, ...rules(needs.quietHosts, "quiet", "cli")],
    secrets: [...targets.values()],
    forwards: forwards.filter(({ port }, index) => forwards.findIndex((other) => other.port === port) === index),
    inClear: inClear.map(({ origin }) => origin),
  };
}

export function hostWithPort({ hostname, port, protocol }: URL): string {
  if (port) return `${hostname}:${port}`;
  return isLoopback(hostname) ? `${hostname}:${protocol === "http:" ? 80 : 443}` : hostname;
}

function splitPort(entry: string): { host: string; port: number | null } {
  const [, host = entry, port] = /^(.*):(\d+)$/.exec(entry) ?? [];
  return { host, port: port ? Number(port) : null };
}
