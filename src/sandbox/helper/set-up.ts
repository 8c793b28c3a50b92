// The helper's part of a CLI's set-up.

import { dirname } from "node:path";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { stripDomainPatternPort } from "@anthropic-ai/sandbox-runtime/dist/sandbox/domain-pattern.js";
import { quote } from "shlex";
import type { Order } from "../wrap.ts";

/** Returns the shell lines that make its links. */
export function beginSetUp({ secrets, links }: Order): string[] {
  const registry = SandboxManager.getSentinelRegistry();
  for (const { standIn, value, hosts } of secrets)
    if (standIn) registry.registerWithSentinel(standIn, standIn, value, hosts.map(stripDomainPatternPort));
  // Only in headers. In a body, a stand-in that `env` had printed would reach the model as the key, to be read back.
  registry.sentinelsForHost = () => [];
  return links.map((link) => {
    const [path, target] = [quote(link.path), quote(link.target)];
    const make = `mkdir -p ${quote(dirname(link.path))}; rm -rf ${path}; ln -sfn ${target} ${path}`;
    return `[ ${path} -ef ${target} ] || { ${make}; }`;
  });
}
