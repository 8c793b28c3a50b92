// An order, in the library's words.

import { statSync } from "node:fs";
import { join } from "node:path";
import type { SandboxRuntimeConfig } from "@anthropic-ai/sandbox-runtime";
import { stripDomainPatternPort } from "@anthropic-ai/sandbox-runtime/dist/sandbox/domain-pattern.js";
import { quote, split } from "shlex";
import { isWithin } from "../../system/folders.ts";
import type { PathAccess, PathRule } from "../paths.ts";
import type { Order } from "../wrap.ts";
import { swapperFor } from "./swap.ts";

type Rule = Pick<PathRule, "path" | "access"> & { place?: string };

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
  const { paths, secrets, logins, inClear, vendorDir } = order;
  const swaps = secrets.length > 0 || logins.length > 0;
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
      // A wildcard among those would hold these to reads too.
      allowWrite: hosts("read").length > 0 ? hosts("full") : [],
      ruleCallbacks: { ask: ({ host, port }) => ask(host, port) },
      // Only `read_hosts` judge a path, and they refuse an ambiguous one by themselves.
      ...(swaps && { filterRequest: swapperFor(order), ambiguousRequestTarget: "asSpelled" }),
      allowPlaintextHeaderSet: inClear.length > 0,
      // The library's bundle is also how the machine's own authorities get inside.
      ...((swaps || hosts("read").length > 0 || process.env.NODE_EXTRA_CA_CERTS) && { tlsTerminate: {} }),
      // On Linux the user's sockets are hidden with their folders. macOS goes by a list, and has only one loopback.
      allowAllUnixSockets: hasUnixSockets && process.platform === "linux",
      allowUnixSockets: writable.map(({ path }) => path),
      allowLocalBinding: true,
    },
    credentials: {
      envVars: secrets.flatMap(({ name, hosts: to, standIn }) =>
        standIn ? [] : { name, mode: "mask", injectHosts: to.map(stripDomainPatternPort) },
      ),
      allowPlaintextInject: inClear.length > 0,
    },
    allowPty: true,
    seccomp: { applyPath: join(vendorDir, process.arch, "apply-seccomp") },
    javaAgentJarPath: join(vendorDir, "srt-proxy-agent.jar"),
  };
}

/** Many programs write there whatever TMPDIR says, and inside it is the sandbox's own. */
const SCRATCH = "/tmp";
const AFTER_MOUNTS = " --dev /dev ";

/** Adds to bubblewrap's command line what the library's own mounts leave wrong. */
export function finishMounts(command: string, rules: Rule[]): string {
  const at = command.lastIndexOf(AFTER_MOUNTS);
  if (at < 0) return command;
  // It mounts a readable folder over the writable ones in it, or leaves it writable, so those are laid again in order.
  const holdsWritable = (path: string): boolean =>
    rules.some((rule) => rule.access === "write" && isWithin(rule.path, path));
  const tops = rules.filter(({ path, access }) =>
    access === "write"
      ? liesIn(rules, "read", path)
      : access === "read" && liesIn(rules, "write", path) && holdsWritable(path),
  );
  const mounts = rulesFrom(tops, rules).flatMap(({ path, access }) => {
    if (access !== "hidden") return [access === "write" ? "--bind" : "--ro-bind", path, path];
    return statSync(path).isDirectory() ? ["--tmpfs", path] : ["--ro-bind", "/dev/null", path];
  });
  // A hidden folder is an empty one in memory, where a write would succeed and be lost. This makes it fail.
  const words = [...split(command.slice(0, at)), ...mounts];
  const emptied = new Set(words.filter((_, index) => words[index - 1] === "--tmpfs"));
  const locks = rules.flatMap(({ path, access }) =>
    access === "hidden" && path !== SCRATCH && emptied.has(path) ? ["--remount-ro", path] : [],
  );
  // Git takes a file that is missing for deleted, and passes over one that it may not look at.
  const shut = rules.flatMap(({ path, place }) => {
    if (place !== "neighbours" || !emptied.has(path)) return [];
    return rules.some((rule) => rule.path.startsWith(`${path}/`)) ? [] : ["--chmod", "0000", path];
  });
  return [command.slice(0, at), ...[...mounts, ...shut, ...locks].map(quote)].join(" ") + command.slice(at);
}

/** The library's wildcard for writing doesn't undo its own rules for two kinds of it. */
const WRITING = "file-write* file-write-unlink file-write-create";

/** On macOS the library leaves a hidden folder writable, if it lies in one that is. The last rule that fits decides. */
export function finishProfile(command: string, rules: Rule[]): string {
  const tops = rules.filter(({ path, access }) => access !== "write" && liesIn(rules, "write", path));
  const added = rulesFrom(tops, rules).flatMap(({ path, access }) => [
    `(${access === "hidden" ? "deny" : "allow"} file-read* (subpath ${JSON.stringify(path)}))`,
    `(${access === "write" ? "allow" : "deny"} ${WRITING} (subpath ${JSON.stringify(path)}))`,
  ]);
  const words = split(command).map((word) => (word.startsWith("(version 1)") ? [word, ...added].join("\n") : word));
  return words.map(quote).join(" ");
}

function liesIn(rules: Rule[], level: PathAccess, path: string): boolean {
  return rules.some((rule) => rule.access === level && ![path, "/"].includes(rule.path) && isWithin(path, rule.path));
}

/** Those rules and all below them, the outer ones first. */
function rulesFrom(tops: Rule[], rules: Rule[]): Rule[] {
  return rules
    .filter(({ path }) => tops.some((top) => isWithin(path, top.path)))
    .sort((a, b) => a.path.length - b.path.length);
}
