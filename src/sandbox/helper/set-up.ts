// The helper's part of a CLI's set-up.

import { dirname } from "node:path";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { quote } from "shlex";
import { watchLogins } from "../logins.ts";
import type { Order } from "../wrap.ts";

/** Returns the shell lines that make its links. */
export function beginSetUp({ secrets, logins, links }: Order): string[] {
  const registry = SandboxManager.getSentinelRegistry();
  for (const { standIn, value, hosts } of secrets)
    if (standIn) registry.registerWithSentinel(standIn, standIn, value, hosts);
  // Only in headers. In a body, a stand-in that `env` had printed would reach the model as the key, to be read back.
  registry.sentinelsForHost = () => [];
  if (logins.length > 0) process.on("exit", watchLogins(logins));
  return links.map((link) => {
    const [path, target] = [quote(link.path), quote(link.target)];
    const make = `mkdir -p ${quote(dirname(link.path))}; rm -rf ${path}; ln -sfn ${target} ${path}`;
    return `[ ${path} -ef ${target} ] || { ${make}; }`;
  });
}
