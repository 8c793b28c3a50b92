import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import MarkdownIt from "markdown-it";
import { expect, test } from "vitest";
import { parseConfig } from "../../src/chamber/settings/config.ts";
import { checkTable, parseTable } from "../../src/chamber/settings/toml.ts";
import { SharedSchema } from "../../src/chamber/shared/config.ts";
import { AGENT_COMMANDS } from "../../src/cli/agent/commands.ts";
import { parseLine } from "../../src/cli/agent/program.ts";
import { parser } from "../../src/cli/program.ts";
import { NO_OVERRIDES } from "../../src/core/state/state.ts";
import { ROOT } from "../support/chamber.ts";

const MANUAL = readdirSync(join(ROOT, "docs"), { recursive: true })
  .filter((name) => name.endsWith(".md"))
  .map((name) => `docs/${name}`);

const SHELLS = ["sh", "bash", "console", "crontab", "dockerfile", "yaml", ""];
const QUOTED = String.raw`"(?:[^"\\]|\\.)*"|'[^']*'`;
/** Where a shell would start a command, or cron or `kubectl exec` would. */
const START = String.raw`(?:^|[|;&(]|\s--|\* |\b(?:if|then|else|do|exec|docker exec \S+) |\b[A-Z_]+=\S* )[ \t]*`;
const COMMAND = new RegExp(
  String.raw`${START}(cryo(?:-agent)? (?:${QUOTED}|<[\w.|/ -]+>|(?! \d?>| #)[^\n|;&<)"'])+)`,
  "gm",
);
const WORD = new RegExp(String.raw`(?:${QUOTED}|\S)+`, "g");
/** As in `cryo COMMAND --help`. */
const ANY_COMMAND = /^(?:[A-Z]+|…|\*)$/;
/** The author of a task's commits. */
const NO_COMMAND = "cryo agent";

function commandsIn(text) {
  return [...text.replaceAll("\\\n", " ").matchAll(COMMAND)]
    .map(([, line]) => line.trim())
    .filter((line) => line !== NO_COMMAND);
}

/** The real parser, which prints nothing and runs nothing. */
function disarmed(command) {
  command.configureOutput({ writeOut() {}, writeErr() {} });
  for (const subcommand of command.commands) disarmed(subcommand);
  return command.commands.length > 0 ? command : command.action(() => {});
}

const CRYO = disarmed(parser());

function parseCryo(argv) {
  try {
    CRYO.parse(argv, { from: "user" });
  } catch (error) {
    // A group, such as `cryo task`, answers with its help.
    if (!["commander.help", "commander.version"].includes(error.code)) throw error;
  }
}

function parseAgent(argv) {
  if (AGENT_COMMANDS.some(({ name }) => name.startsWith(`${argv.join(" ")} `))) return;
  const line = parseLine(argv);
  if (!line) throw new Error("there is no such command");
  const flag = line.input.words.find((word) => /^--\w/.test(word));
  if (flag) throw new Error(`${flag} would be taken for text`);
}

function problemOf(check) {
  try {
    check();
    return null;
  } catch (error) {
    return error.message;
  }
}

/** A sentence may name a command without the arguments that it needs, but a block must give them. */
function commandProblem(line, isWhole) {
  const [program, ...words] = line.replace(/\[(--[\w-]+)\]/g, "$1").match(WORD);
  // Asking for help would hide a command that doesn't exist.
  const asksHelp = words[0] === "help" || words.includes("--help");
  const argv = asksHelp ? words.filter((word) => !["help", "--help", "--all"].includes(word)) : words;
  if (argv.length === 0 || ANY_COMMAND.test(argv[0])) return null;
  const parse = program === "cryo" ? parseCryo : parseAgent;
  const missing = isWhole && !asksHelp ? [0] : [0, 1, 2, 3];
  const problems = missing.map((count) => problemOf(() => parse([...argv, ...Array(count).fill("X")])));
  return problems.includes(null) ? null : problems[0];
}

/** A block is for the file that its first line names. With none, it is for `cryo.toml` or one that its introduction mentions. */
function tomlProblem(text, intro) {
  const named = /^#.*?(loops\/[\w-]+\.toml|config\.toml|cryo\.toml)/.exec(text)?.[1];
  if (named) return problemOf(() => checkToml(named, text));
  const asLoop = /^(prompt|prompt_file|run) =/m.test(text) ? text : `run = "true"\n${text}`;
  if (/config\.toml/.test(intro) && !problemOf(() => checkToml("config.toml", text))) return null;
  if (/\bloop/.test(intro) && !problemOf(() => checkToml("loops/a.toml", asLoop))) return null;
  return problemOf(() => checkToml("cryo.toml", text));
}

function checkToml(file, text) {
  const remarks = { warnings: [], misplaced: [], unknown: [] };
  if (file === "config.toml") checkTable(file, parseTable(file, text), SharedSchema, remarks);
  else {
    const chained = [...text.matchAll(/^on_(?:success|failure) = "(.*?)"/gm)];
    const others = Object.fromEntries(chained.map(([, name]) => [`loops/${name}.toml`, 'run = "true"']));
    const files = { "cryo.toml": "", ...others, [file]: text };
    Object.assign(remarks, parseConfig({ files, hasPlan: true, overrides: NO_OVERRIDES, loadedAt: 0 }, []));
  }
  if (remarks.warnings.length > 0) throw new Error(remarks.warnings.join(" "));
}

function mistakesIn(page) {
  const tokens = new MarkdownIt().parse(page, {}).flatMap((token) => [token, ...(token.children ?? [])]);
  const results = tokens.flatMap(({ type, info, content }, index) => {
    if (type === "code_inline") return commandsIn(content).map((line) => [line, commandProblem(line, false)]);
    if (type !== "fence") return [];
    const intro = tokens.slice(0, index).findLast((token) => token.type === "inline")?.content ?? "";
    if (info === "toml") return [[content, tomlProblem(content, intro)]];
    // The rest of a console's lines are output.
    const typed = info === "console" ? (content.match(/(?<=^\$ )(?:\\\n|.)*/gm) ?? []).join("\n") : content;
    return SHELLS.includes(info) ? commandsIn(typed).map((line) => [line, commandProblem(line, true)]) : [];
  });
  return results.filter(([, problem]) => problem !== null).map(([shown, problem]) => `${shown}: ${problem}`);
}

test.each(["README.md", ...MANUAL])("the parsers accept each command and each toml block in %s", (page) => {
  expect(mistakesIn(readFileSync(join(ROOT, page), "utf8"))).toEqual([]);
});

const block = (language, text) => `\`\`\`${language}\n${text}\n\`\`\``;

test.each([
  ["Run `cryo statsu`.", "unknown command 'statsu'"],
  ["Run `cryo help statsu`.", "unknown command 'statsu'"],
  ["| a |\n|---|\n| `cryo loop ad` |", "unknown command 'ad'"],
  ["Run `cryo send --wiat --from`.", "--wiat"],
  ["Run `cryo-agent todo ad`.", "no such command"],
  ["Run `cryo-agent reply --questoin`.", "taken for text"],
  [block("sh", 'cd a && cryo send "a; b # c" \\\n  --wiat # why'), "unknown option '--wiat'"],
  [block("sh", "if true; then cryo-agent hibernate --wak +1h; fi"), "has no flag --wak"],
  [block("console", "$ cryo answer q1\ncryo says no"), "missing required argument"],
  [block("crontab", "*/5 * * * * cryo -C /job tock >/dev/null"), "unknown command 'tock'"],
  [block("toml", "limits.cost_per_dya = 5"), "cost_per_dya"],
  [block("toml", "cost_per_day = 5"), "cryo.toml"],
  [block("toml", 'max_retries = "many"'), "cryo.toml: max_retries: expected"],
  [block("toml", '# loops/a.toml\nrun = "true"\ncron = "daily"'), "loops/a.toml: cron: expected"],
  [block("toml", '# ~/.config/cryo/config.toml\nagent = "claude"'), "config.toml"],
])("the mistake in %j is found", (page, words) => {
  expect(mistakesIn(page)).toEqual([expect.stringContaining(words)]);
});
