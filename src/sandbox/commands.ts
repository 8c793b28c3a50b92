// The files that the user's own commands run. Those commands stay outside the sandbox, so the agent must not write them.

import { basename, resolve } from "node:path";
import { split } from "shlex";
import { agentArgv, INTERPRETER } from "../agents/command.ts";
import type { Config } from "../chamber/settings/config.ts";
import { accessFor } from "../core/settings.ts";
import { statOf } from "../system/files.ts";
import { expandHome, realPathOf } from "../system/folders.ts";

const SCRIPT = /\.(?:sh|bash|zsh|py|[cm]?[jt]s|rb|pl|php|lua|awk|r|mk|jar)$/i;
const DATA = /\.(?:md|txt|csv|tsv|jsonl?|log|html|xml|pdf|png|jpe?g|svg|db|sqlite)$/i;
/** These run none of the files that they are given. */
const HANDLES_DATA =
  /^(?:\[\[?|test|cat|cp|mv|rm|ls|ln|mkdir|touch|tee|echo|printf|head|tail|wc|sort|diff|cmp|grep|jq|stat|git|gh|rsync|scp|curl|tar|zip)$/;
/** The program comes after these. */
const LEADS_IN =
  /^(?:if|then|else|elif|while|until|do|!|\{|exec|env|time|timeout|nice|nohup|command|\w+=.*|\d+[smh]?|-.*)$/s;
const WORD = /(?:"(?:[^"\\`$]|\\.|\$(?!\())*"|'[^']*'|\\.|[^\s;&|()<>`"'\\])+|>+|[;&|()`\n]/gs;

/** Absolute paths, for commands that start in `dir`. Some may not exist yet. */
export function filesOfCommands({ settings, file }: Config, chamberDir: string, dir: string): string[] {
  const commands = settings.loops.flatMap(({ action, when, publish }) => [
    action.kind === "run" ? action.command : null,
    when,
    publish,
  ]);
  const agents = [null, ...settings.loops]
    .flatMap((loop) => settings.providers.map((provider) => accessFor(settings, provider, loop)))
    .filter(({ permissions }) => permissions !== "sandbox");
  return [
    ...new Set([
      ...[...commands, file.notify.command].flatMap((command) => filesOfCommand(command ?? "", chamberDir, dir)),
      ...agents.flatMap(({ agent }) => filesOfWords(agentArgv(agent, chamberDir, dir), chamberDir, dir)),
    ]),
  ];
}

export function filesOfCommand(command: string, chamberDir: string, startDir: string): string[] {
  const simple: string[][] = [[]];
  let isOutput = false;
  for (const [word] of command.matchAll(WORD)) {
    if (/^[;&|()`\n]$/.test(word)) simple.push([]);
    else if (!isOutput && !word.startsWith(">")) simple.at(-1)?.push(split(word).join(""));
    isOutput = word.startsWith(">");
  }
  let dir = startDir;
  return simple.flatMap((words) => {
    if (words[0] !== "cd") return filesOfWords(words, chamberDir, dir);
    dir = pathOf(words[1] ?? "~", chamberDir, dir);
    return [];
  });
}

function filesOfWords(words: string[], chamberDir: string, dir: string): string[] {
  const start = words.findIndex((word) => !LEADS_IN.test(word));
  if (start < 0) return [];
  const [program = "", ...args] = words.slice(start);
  const first = INTERPRETER.test(basename(program)) ? args.findIndex((word) => !word.startsWith("-")) : -1;
  const named = args.flatMap((arg, index) => {
    if (index === first && /^-\w*c$/.test(args[index - 1] ?? "")) return filesOfCommand(arg, chamberDir, dir);
    const path = pathOf(arg.replace(/^--?[\w-]+=/, ""), chamberDir, dir);
    const stats = statOf(realPathOf(path) ?? "");
    const isCode = SCRIPT.test(arg) || (index === first && (stats?.isFile() || /^[\w.-]*\/\S+$/.test(arg)));
    if (isCode) return stats?.isDirectory() ? [] : path;
    return stats?.isFile() && !DATA.test(arg) && !HANDLES_DATA.test(program) ? path : [];
  });
  return [...(program.includes("/") ? [pathOf(program, chamberDir, dir)] : []), ...named].filter(
    (path) => !/[\n\0]|[^/]{200}/.test(path),
  );
}

function pathOf(word: string, chamberDir: string, dir: string): string {
  const known: Record<string, string> = { CRYO_DIR: chamberDir, PWD: dir, HOME: "~" };
  return resolve(dir, expandHome(word.replace(/^\$\{?(CRYO_DIR|PWD|HOME)\b\}?/, (_, name) => known[name] ?? "")));
}
