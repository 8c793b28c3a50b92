import { quote } from "shlex";
import type { CliCommand, LaunchRequest } from "../adapter.ts";

export const GUARD_EXIT = 126;
export const GUARD_REFUSAL = "cryo's rules deny this command, because ";

/**
 * A shell for OpenCode, whose rules see only the commands in a line. They see neither a variable that is set on the way,
 * which can make any allowed command run anything, nor where a redirection leads. A plugin could do the same, but with one
 * OpenCode waits for the npm registry at each start.
 */
export function guardedShell(request: LaunchRequest): { shell: string; files: CliCommand["files"] } {
  const { scratchDir, workDir, folders = [], tools } = request;
  const [shell, guard] = [`${scratchDir}/bash`, `${scratchDir}/opencode-guard.cjs`];
  const script = `#!/bin/sh
NODE_OPTIONS= ${quote(process.execPath)} ${quote(guard)} "$@" || exit ${GUARD_EXIT}
exec "$(command -v bash || echo /bin/sh)" "$@"
`;
  const files = [
    { path: shell, text: script, mode: 0o700 },
    { path: guard, text: guardText([workDir, ...folders], tools) },
  ];
  return { shell, files };
}

function guardText(folders: string[], commands: string[]): string {
  return String.raw`const { resolve } = require("node:path");
const [FOLDERS, COMMANDS, REFUSAL] = ${JSON.stringify([folders, commands, GUARD_REFUSAL])};
const TEXT = /<<-? *(['"]?)(\w+)\1(.*)\n[^]*?^\t*\2$|'([^']*)'|"((?:\\[^]|[^"\\])*)"|\\([^])|(?<!\S)#.*/gm;
const SETTER = /^(?:(export|declare|typeset|readonly|local|unset)\b|(?:\w+(?:\[.*\])?\+?=\S*\s*)+$|(?:for|select)\s+[A-Z])/;

// Leaves the shell's own signs, and makes plain words of quoted text.
function withoutText(command) {
  return command.replace(TEXT, (_, _quote, _end, afterHeredoc, single, double, escaped) => {
    if (afterHeredoc !== undefined) return withoutText(afterHeredoc);
    return double?.includes("$(") ? withoutText(double) : plain(single ?? double ?? escaped ?? "");
  });
}

function plain(text) {
  return text.replace(/[\s;&|<>(){}=]/g, "_");
}

function objection(command, cwd) {
  const line = withoutText(command);
  const parts = line.replace(/\d*[<>]+[&|]?\s*[^\s;&|()]*/g, "").split(/[;&|(){}\n\x60]/);
  for (const part of parts) {
    const setter = SETTER.exec(part.replace(/^(?:\s|!|(?:if|then|elif|else|while|until|do|time)\s)+/, ""));
    if (setter && !COMMANDS.includes(setter[1])) return "it sets a variable";
  }
  for (const [, target] of line.matchAll(/(?:>[>|&]?|(?<!<)<(?![<&]))\s*([^\s;&|<>()]+)/g)) {
    const path = resolve(plain(cwd), target);
    const folder = FOLDERS.map((one) => plain(one) + "/").find((one) => path.startsWith(one));
    const isInside = folder && !/^~|[$*?[\x60]/.test(target) && !/(?:^|\/)\.(?:cryo|git)\//.test(path.slice(folder.length));
    if (!isInside && !/^\/dev\/(?:null|stdout|stderr)$/.test(path)) return "it redirects outside the folders that the agent may use";
  }
}

const why = objection(process.argv.at(-1), process.cwd());
if (why) console.log(REFUSAL + why + ".");
process.exitCode = why ? 1 : 0;
`;
}
