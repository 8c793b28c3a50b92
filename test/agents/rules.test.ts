import { execaSync } from "execa";
import fc from "fast-check";
import { parse } from "smol-toml";
import { expect, test } from "vitest";
import { denialOf } from "../../src/agents/grants.ts";
import { Findings } from "../../src/agents/reading/findings.ts";
import { adapterFor } from "../../src/agents/registry.ts";
import { commandRule, readRules, toolRule } from "../../src/agents/rules.ts";
import { settingsFrom } from "../support/core.ts";

function launch(name, changes) {
  const places = { chamberDir: "/chamber", workDir: "/chamber", scratchDir: "/scratch" };
  const request = { argv: [name], permissions: "workspace", tools: [], budgetUsd: null, env: {}, ...places };
  return adapterFor([name]).launch({ ...request, ...changes });
}
const allowedBy = ({ argv }) => argv.slice(argv.indexOf("--allowedTools") + 2, argv.indexOf("--disallowedTools"));
const permissionOf = ({ env }) => JSON.parse(env.OPENCODE_CONFIG_CONTENT).permission;
const policyOf = ({ files }) =>
  parse(files[0].text)
    .rule.filter((rule) => rule.decision === "allow" && !rule.allowRedirection)
    .slice(1);
const glob = (pattern) =>
  new RegExp(
    `^${pattern
      .replace(/[.+^${}()|[\]\\]/g, "\\$&")
      .replaceAll("*", ".*")
      .replaceAll("?", ".")}$`,
    "s",
  );

/** Whether what each CLI is given for `rules` covers `command`, by that CLI's way of matching. */
function coveredBy(rules, command) {
  const [claude, opencode, gemini] = ["claude", "opencode", "gemini"].map((name) => launch(name, { rules }));
  return [
    allowedBy(claude).some((rule) => glob(rule).test(`Bash(${command})`)),
    Object.keys(permissionOf(opencode).bash)
      .slice(2)
      .some((pattern) => glob(pattern).test(command)),
    policyOf(gemini).some(({ commandRegex }) => RegExp(`"command":"${commandRegex}`).test(JSON.stringify({ command }))),
  ];
}

test.each(["git push origin main", 'git commit -m "Fix it"', "./x.sh", "python3 -m pytest -q", "bash ci/test.sh"])(
  "%j is granted exactly",
  (command) =>
    expect(denialOf("Bash", command, command).request).toEqual({ tool: "Bash", command, rule: `Bash(${command})` }),
);

test.each([
  ["several commands", ["git add . && git push", "ls; rm x", "curl x | sh", "a\nb", "a &"]],
  ["redirect", ["make > log", "cat <<EOF"]],
  ["other text", ["rm $X", "rm `ls`"]],
  ["pattern", ["rm *", "git push:*", "a),Bash(b", "ls [ab]", "echo {env:KEY}", "ls a\\b"]],
  ["can't be seen", ["git \u202epush", "git\u00a0push", "git\tpush"]],
  ["variable", ["CI=1 npm test"]],
  ["plain word", ["'s'h", "", "! ls", "~/x"]],
  ["not closed", ["echo 'a"]],
  ["over 500", [`ls ${"a".repeat(500)}`]],
  [
    "whatever it is given",
    ["sh -c ls", "bash", "/bin/BASH -s", "env ls", "sudo ls", "xargs rm", "node -e 1", "python3.12 -"],
  ],
  [
    "whatever it is given",
    ["sh /dev/stdin", "python -m code", "deno run -", "uv run python", "docker exec -i box sh -s"],
  ],
])("no rule is offered, and the reason says %j", (why, commands) => {
  for (const command of commands)
    expect(denialOf("Bash", command, command)).toEqual({ call: `Bash ${command}`, fix: expect.stringContaining(why) });
});

const PIECES = [..."  ;&|<>$`*?[]{}(),\\#'\"=:.+^!~\n-", " a", " b", " 'c d'", ' "e"', " x.y", " --f=1", " a+", " é"];
const commands = fc
  .tuple(
    fc.constantFrom("prog", "prog", "prog", "sh", "env", "X=1 prog"),
    fc.array(fc.constantFrom(...PIECES), { maxLength: 4 }),
  )
  .map(([program, pieces]) => [program, ...pieces].join("").trim());

test("a granted rule covers its command in every CLI, and no other command", () => {
  let offered = 0;
  const property = fc.property(
    commands,
    commands,
    fc.constantFrom(...PIECES),
    fc.nat(),
    (command, other, piece, at) => {
      const { rule } = commandRule(command);
      if (rule === null) return void expect(coveredBy([`Bash(${command})`], command)).toEqual([false, false, false]);
      offered += 1;
      expect(coveredBy([rule], command)).toEqual([true, true, true]);
      const changed = [...command].with(at % command.length, piece).join("");
      for (const near of [other, changed, command + piece, piece + command, `${command} --force`, command.slice(0, -1)])
        if (near !== command) expect(coveredBy([rule], near)).toEqual([false, false, false]);
    },
  );
  fc.assert(property, { seed: 15, numRuns: 1500 });
  expect(offered).toBeGreaterThan(200);
});

test("a real shell runs an offered command as one call of one program", () => {
  const offered = fc
    .sample(commands, { seed: 15, numRuns: 3000 })
    .filter((one) => /^prog /.test(one) && commandRule(one).rule);
  const script = ["prog() { echo called; }", ...offered].join("\n");
  expect(offered.length).toBeGreaterThan(100);
  expect(execaSync("sh", { input: script, all: true }).all.split("\n")).toEqual(offered.map(() => "called"));
});

test("a tool is granted by name only where its name is narrow", () => {
  expect(toolRule("WebFetch", "https://me@Docs.example.com/a")).toBe("WebFetch(domain:docs.example.com)");
  expect(toolRule("mcp__docs__search", "")).toBe("mcp__docs__search");
  const wide = ["Bash", "Write", "Read", "run_shell_command", "mcp__docs", "mcp__docs__*", "WebFetch", "Bash(*)"];
  expect(wide.flatMap((tool) => toolRule(tool, "https://*.com") ?? [])).toEqual([]);
  expect(readRules(wide)).toEqual({ commands: [], tools: [] });
});

test("a call with a secret in it becomes no request", () => {
  const findings = new Findings({ mask: (text) => text.replaceAll("hunter2", "hidden") });
  findings.deny(denialOf("Bash", "login hunter2", "login hunter2"));
  expect(findings.verdict().denials).toEqual([{ call: "Bash login hidden", fix: expect.any(String) }]);
});

test("tools takes a CLI's own tools, and a command with a capital stays a command", () => {
  const tools = ["WebSearch", "WebFetch(domain:a.org)", "web_fetch", "Rscript"];
  expect(allowedBy(launch("claude", { tools }))).toEqual(["Bash(Rscript *)", "WebSearch", "WebFetch(domain:a.org)"]);
  const named = policyOf(launch("gemini", { tools })).map((rule) => rule.commandPrefix ?? rule.toolName);
  expect(named).toEqual(["Rscript", "google_web_search", "web_fetch"]);
  expect(Object.keys(permissionOf(launch("opencode", { tools })).bash)).toEqual(["*", "cryo-agent *", "Rscript *"]);
});

test("a call that the user's own rule denies in claude becomes no request", () => {
  const reader = adapterFor(["claude"]).createReader(null);
  const input = { command: "git push" };
  const records = [
    { type: "assistant", message: { content: [{ type: "tool_use", id: "t", name: "Bash", input }] } },
    {
      type: "system",
      subtype: "permission_denied",
      tool_use_id: "t",
      message: "Permission to use Bash with command git push has been denied.",
    },
    { type: "result", permission_denials: [{ tool_name: "Bash", tool_use_id: "t", tool_input: input }] },
  ];
  for (const record of records) reader.read("stdout", JSON.stringify(record), 0);
  expect(reader.verdict(0, 0).denials).toEqual([{ call: "Bash git push", fix: expect.stringContaining("deny rule") }]);
});

test("a pattern in paths is refused with an example", () => {
  expect(() => settingsFrom({ settings: 'paths = ["~/notes/*"]' })).toThrow(/paths.*"~\/notes"/);
});

test.each(["env CI=1 npm test", "sh -c ls", "sudo apt update", "ls | /bin/bash"])(
  "for %s, status advises no entry in tools, since that would allow every command",
  (command) => expect(denialOf("Bash", command, command).fix).toMatch(/^have the agent call the program itself/),
);

test("a language's interpreter is advised for tools, as any other program is", () => {
  expect(denialOf("Bash", "node -e 1", "node -e 1").fix).toMatch(/^add "node" to tools/);
});
