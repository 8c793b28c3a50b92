import { homedir } from "node:os";
import { basename, dirname, join, relative, resolve } from "node:path";
import picomatch from "picomatch";
import type { OutputItem } from "../core/vocabulary.ts";

const SHELL_TOOL = /bash|shell/i;
const FILE_TOOL = /^(?!.*todo).*(write|edit|patch|replace|create|delete|move|rename)/i;
/** These change no file but by a redirection, so `cat plan.md` does not make the plan the session's. */
const READS = new RegExp(
  "^(cat|head|tail|less|ls|tree|stat|file|du|wc|[ef]?grep|rg|diff|cmp|cut|nl|jq|echo|printf|test|\\[|mkdir|cryo(-agent)?|pytest" +
    "|git (add|commit|diff|log|show|status|blame|grep|ls-files|push)|(sed|awk|sort)(?!.* (-[a-zA-Z]*[io]|--in-place))" +
    "|find(?!.* -(delete|exec)))( |$)",
  "s",
);
const RUNS_SCRIPT = /^(python[\d.]*|node|bash|sh|ruby|source|\.)$/;
const NO_PROGRAM = /^(\w+=.*|if|then|else|do|while|until|!|\{|sudo|env|time)$/s;
const HEREDOC = /<<-?[ \t]*['"\\]?(\w+)['"]?([^\n]*)\n(.*?)(?:^\s*\1$|$(?!.))/gms;
const TOKEN = /\d*>&[\d-]|&>>?|\d*>[>|]?|<|[;&|()\n]|(?:[^\s;&|()<>'"\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+/gs;
const PATCHED_FILE = /^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm;

/** The files that a session's tool calls may have written. Paths are from the chamber's folder. */
export class Calls {
  readonly #dir: string;
  /** With the text that was put in each, or null where a call doesn't show that. A move or removal puts "". */
  readonly #written = new Map<string, string[] | null>();
  readonly #globs = new Map<string, (path: string) => boolean>();
  /** Some CLIs keep the shell's folder from one call to the next. */
  #lastFolder: string;
  /** A file tool was used outside the chamber. */
  wroteOutside = false;

  constructor(dir: string, items: OutputItem[], memoryFile: string | undefined) {
    this.#dir = dir;
    this.#lastFolder = dir;
    for (const item of items) {
      if (item.kind !== "tool_call") continue;
      const { name, text, input = "" } = item;
      if (SHELL_TOOL.test(name)) this.#readCommand(text, /^(?:workdir|dir_path): (.+)$/m.exec(input)?.[1]);
      else if (FILE_TOOL.test(name)) this.#readEdit(text, input);
      if (memoryFile && SHELL_TOOL.test(name) && /cryo-agent\s+remember/.test(text)) this.#add(dir, memoryFile);
    }
  }

  names(path: string): boolean {
    return this.#written.has(path) || this.#matches(path);
  }

  /**
   * All that the calls put in a file that they know by these paths, if they show it. One that they moved may hold what
   * was put in any other.
   */
  textFor(paths: string[]): { text: string; isMoved: boolean } | null {
    const own = paths.map((path) => (this.#matches(path) ? null : this.#written.get(path)));
    if (own.includes(null)) return null;
    const isMoved = own.some((texts) => texts?.includes(""));
    return { text: (isMoved ? [...this.#written.values()] : own).flat().join("\n"), isMoved };
  }

  #matches(path: string): boolean {
    return [...this.#globs.values()].some((matches) => matches(path));
  }

  #readEdit(text: string, input: string): void {
    const patched = [...text.matchAll(PATCHED_FILE)].map(([, path = ""]) => path);
    const notebook = /\bnotebook_path=(.+?\.ipynb)/.exec(text)?.[1];
    // Codex gives several paths in one text.
    const paths = patched.length > 0 ? patched : notebook ? [notebook] : text.split(/ (?=\/)/);
    const shown = patched.length > 0 ? text : input;
    for (const path of paths) {
      this.#add(this.#dir, path, shown && !shown.includes("[masked]") ? shown : null);
      this.wroteOutside ||= relative(this.#dir, resolve(this.#dir, path)).startsWith("../");
    }
  }

  #readCommand(command: string, workdir: string | undefined): void {
    const bodies: string[] = [];
    const script = command.replace(HEREDOC, (_all, _end, rest: string, body: string) => {
      return ` < ${bodies.push(body) - 1} ${rest}`;
    });
    let folders = workdir ? [resolve(this.#dir, workdir)] : [this.#lastFolder, this.#dir];
    let words: string[] = [];
    let body = "";
    let previous = "";
    for (const token of [...(script.match(TOKEN) ?? []), ";"]) {
      if (/^[;&|()\n]$/.test(token)) {
        const [program, target = "."] = words;
        const text = /^(git )?(mv|rm) /.test(words.join(" ")) ? "" : null;
        if (program === "cd") folders = folders.map((folder) => resolve(folder, target));
        else
          for (const path of writtenBy(words, body)) for (const folder of folders) this.#addPattern(folder, path, text);
        [words, body] = [[], ""];
      } else if (previous === "<") body = bodies[Number(token)] ?? "";
      else if (/^[\d&]*>[>|]?$/.test(previous)) for (const folder of folders) this.#add(folder, unquoted(token));
      else if (!/^[\d&]*[<>]/.test(token) && (words.length > 0 || !NO_PROGRAM.test(token))) words.push(unquoted(token));
      previous = token;
    }
    this.#lastFolder = folders[0] ?? this.#dir;
  }

  #addPattern(folder: string, word: string, text: string | null): void {
    this.#add(folder, word, text);
    if (!/^[^\s()]{1,200}$/.test(word) || !/[*?]|\{.*,/.test(word)) return;
    const glob = relative(this.#dir, resolve(folder, word));
    if (glob) this.#globs.set(glob, picomatch(glob, { nonegate: true }));
  }

  #add(folder: string, word: string, text: string | null = null): void {
    const spelled = word.replace(/^(~|\$HOME)(?=\/)/, homedir).replace(/^\$PWD(?=\/)/, ".");
    const path = relative(this.#dir, resolve(folder, spelled));
    const earlier = this.#written.get(path);
    this.#written.set(path, text === null || earlier === null ? null : [...(earlier ?? []), text]);
  }
}

/** `body` is the command's here-document. */
function writtenBy([program = "", ...args]: string[], body: string): string[] {
  const name = basename(program);
  if (READS.test([name, ...args].join(" "))) return [];
  const operands = args.filter((word) => !word.startsWith("-"));
  if (name === "cp" || name === "mv") {
    const target = operands.pop() ?? "";
    const copies = operands.map((source) => join(target, basename(source)));
    return [target, ...copies, ...(name === "mv" ? operands : [])];
  }
  // The script that it runs is only read.
  const words = RUNS_SCRIPT.test(name) && args[0] === operands[0] ? args.slice(1) : args;
  const packed = /^(gzip|bzip2|xz|zstd)$/.test(name) ? operands.map((path) => `${path}.{gz,bz2,xz,zst}`) : [];
  const unpacked = operands.map((path) => join(dirname(path), basename(path).replace(/\.(gz|bz2|xz|zst)$/, "")));
  // A program given inline names files in its own syntax.
  const inner = [...words, body].flatMap((word) => word.match(/[\p{L}\p{N}_./@+-]+/gu) ?? []);
  return [...words, ...inner, ...packed, ...(/^(gunzip|bunzip2|unxz|unzstd)$/.test(name) ? unpacked : [])];
}

function unquoted(token: string): string {
  return token.replace(/\\(.)|'([^']*)'|"((?:[^"\\]|\\.)*)"/gs, (_all, one, single, double) => one ?? single ?? double);
}
