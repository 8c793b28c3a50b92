// An order, in the library's words.

import { join } from "node:path";
import type { SandboxRuntimeConfig } from "@anthropic-ai/sandbox-runtime";
import { quote, split } from "shlex";
import { isWithin } from "../../system/folders.ts";
import type { PathRule } from "../paths.ts";
import type { Order } from "../wrap.ts";

/** True, or why not. */
export type Ask = (host: string, port: number | undefined) => Promise<true | string>;

export interface Means {
  /** The agent's temporary folder. */
  tmpDir: string;
  /** Entries for the helper's own ports. */
  ownHosts: string[];
  /** Without this, no process inside may open a Unix socket. */
  hasUnixSockets: boolean;
  ask: Ask;
}

export function configFor(order: Order, { tmpDir, ownHosts, hasUnixSockets, ask }: Means): SandboxRuntimeConfig {
  const { paths, secrets, vendorDir } = order;
  const hosts = (level: string): string[] => order.hosts.flatMap(({ host, access }) => (access === level ? host : []));
  const literal = (rules: Pick<PathRule, "path">[]): { path: string; literal: true }[] =>
    rules.map(({ path }) => ({ path, literal: true }));
  const having = (level: string): PathRule[] => paths.filter(({ access, path }) => access === level && path !== "/");
  const writable = [...having("write"), { path: tmpDir }];
  // To the library, a read-only folder has nothing writable in it.
  const locked = having("read").filter(
    ({ path }) =>
      writable.some((other) => isWithin(path, other.path)) && !writable.some((other) => isWithin(other.path, path)),
  );
  return {
    filesystem: {
      denyRead: literal(having("hidden")),
      allowRead: literal([...having("read"), ...writable, { path: vendorDir }]),
      allowWrite: literal(writable),
      denyWrite: literal(locked),
    },
    network: {
      allowedDomains: [...hosts("full"), ...ownHosts],
      deniedDomains: [],
      allowRead: hosts("read"),
      ruleCallbacks: { ask: ({ host, port }) => ask(host, port) },
      ...((secrets.length > 0 || hosts("read").length > 0) && { tlsTerminate: {} }),
      // On Linux the user's sockets are hidden with their folders. macOS goes by a list, and has only one loopback.
      allowAllUnixSockets: hasUnixSockets && process.platform === "linux",
      allowUnixSockets: writable.map(({ path }) => path),
      allowLocalBinding: true,
    },
    credentials: {
      envVars: secrets.flatMap(({ name, hosts: injectHosts, standIn }) =>
        standIn ? [] : { name, mode: "mask", injectHosts },
      ),
      allowPlaintextInject: order.swapsInClear,
    },
    allowPty: true,
    seccomp: { applyPath: join(vendorDir, process.arch, "apply-seccomp") },
    javaAgentJarPath: join(vendorDir, "srt-proxy-agent.jar"),
  };
}

/** Many programs write there whatever TMPDIR says, and inside it is the sandbox's own. */
const SCRATCH = "/tmp";
const AFTER_MOUNTS = " --dev /dev ";

/** A hidden folder is an empty one in memory, where a write would succeed and be lost. This makes it fail. */
export function refuseLostWrites(command: string, hidden: string[]): string {
  const at = command.lastIndexOf(AFTER_MOUNTS);
  const words = split(command);
  const mounted = hidden.filter(
    (path) => path !== SCRATCH && words.some((word, at) => word === path && words[at - 1] === "--tmpfs"),
  );
  return at < 0
    ? command
    : command.slice(0, at) + mounted.map((path) => ` --remount-ro ${quote(path)}`).join("") + command.slice(at);
}
