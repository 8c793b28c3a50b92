// A sandbox in words for a person. Nothing here has a secret's value.

import { escapeLine } from "../core/text.ts";
import type { HostRule } from "./network.ts";
import { type PathAccess, type PathRule, PLACES } from "./paths.ts";
import type { Sandbox } from "./sandbox.ts";

/** What `cryo sandbox --json` prints. */
export interface Description {
  work_dir: string;
  paths: PathRule[];
  hosts: { host: string; access: HostRule["access"]; source: HostRule["source"] | "grant" }[];
  secrets: { name: string; hosts: string[] }[];
  variables: string[];
}

export const ACCESS_WORDS: Record<PathAccess, string> = { write: "Writable", read: "Read-only", hidden: "Hidden" };

const HOST_HEADINGS: Record<HostRule["access"], string> = {
  full: "Reaches",
  read: "Reaches with GET and HEAD only",
  quiet: "Refused without a request",
};

export function describeSandbox(
  { workDir, paths, hosts, secrets, logins, env }: Sandbox,
  granted: string[],
): Description {
  return {
    work_dir: workDir,
    paths: paths.map(({ path, access, place }) => ({ path, access, place })),
    hosts: [
      ...hosts.map(({ host, access, source }) => ({ host, access, source })),
      ...granted.map((host) => ({ host, access: "full", source: "grant" }) as const),
    ],
    secrets: [
      ...secrets.map(({ name, hosts: to }) => ({ name, hosts: to })),
      ...logins.map(({ at, keychain, file, addresses, renewsAt }) => ({
        name: `${[...at, "login"].join(" ")} in ${keychain ?? file}`,
        hosts: [...new Set([...addresses, ...renewsAt].map((address) => new URL(address).host))],
      })),
    ],
    variables: Object.keys(env).sort(),
  };
}

export function renderDescription({ paths, hosts, secrets, variables }: Description): string {
  const block = (heading: string, lines: string[]): string[] =>
    lines.length > 0 ? [[heading, ...lines.map((line) => `  ${escapeLine(line)}`)].join("\n")] : [];
  const placesWith = (level: string): string[] =>
    Object.entries(PLACES).flatMap(([name, { about }]) => {
      const own = paths.filter(({ place, access }) => place === name && access === level);
      return own.length > 0 ? [about, ...own.map(({ path }) => `  ${path}`)] : [];
    });
  const hostsWith = (level: string): string[] =>
    hosts.flatMap(({ host, access, source }) => (access === level ? `${host}  (${source})` : []));
  return [
    ...Object.entries(ACCESS_WORDS).flatMap(([level, heading]) => block(heading, placesWith(level))),
    ...Object.entries(HOST_HEADINGS).flatMap(([level, heading]) => block(heading, hostsWith(level))),
    ...block(
      "Sees a stand-in for",
      secrets.map(({ name, hosts: to }) => `${name}, whose real value goes only to ${to.join(", ")}`),
    ),
    ...block("Other variables", [variables.join(" ")]),
    "Where paths overlap, the longest decides. Any other host is refused, and you are asked about it.",
  ].join("\n\n");
}
