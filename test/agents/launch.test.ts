import { parse } from "smol-toml";
import { describe, expect, test } from "vitest";
import { denialOf } from "../../src/agents/grants.ts";
import { ADAPTERS, adapterFor } from "../../src/agents/registry.ts";

const PLACES = { chamberDir: "/chamber", workDir: "/chamber", scratchDir: "/scratch" };

function launch(command, changes = {}) {
  const argv = command.split(" ");
  const request = { argv, permissions: "workspace", tools: [], budgetUsd: null, env: {}, ...PLACES, ...changes };
  const result = adapterFor(argv).launch(request);
  return { ...result, line: result.argv.join(" "), ...adapterFor(argv).advise(request, request.env) };
}

test("an agent is known by its program's base name", () => {
  expect(adapterFor(["/opt/bin/claude", "--model", "x"]).name).toBe("claude");
  expect([["claude-wrapper"], ["sh", "claude"], []].map(adapterFor)).toEqual([null, null, null]);
});

test.each(ADAPTERS.map(({ name }) => name))("%s doubles no flag that the user wrote", (name) => {
  for (const permissions of ["workspace", "full"]) {
    const { argv } = launch(name, { permissions, budgetUsd: 2 });
    const again = launch(name, { argv, permissions, budgetUsd: 1 }).argv;
    // Each use of --policy or --extension adds a file to the user's own.
    const flags = (words) => words.filter((word) => /^-(?!-policy|-extension)|^(exec|run)$/.test(word));
    expect(flags(again)).toEqual(flags(argv));
  }
});

describe("claude", () => {
  test("may edit, and run cryo-agent and its tools", () => {
    const { argv, env, restrictions } = launch("claude --model x", { tools: ["git", "mcp__docs__find"] });
    expect(argv).toEqual([
      ..."claude --model x -p --output-format stream-json --verbose --permission-mode acceptEdits".split(" "),
      ...["--allowedTools", "Bash(cryo-agent *)", "Bash(git *)", "mcp__docs__find"],
      ...["--disallowedTools", "ScheduleWakeup,CronCreate,CronDelete,CronList,Monitor,RemoteTrigger"],
    ]);
    expect(env).toStrictEqual({ CLAUDECODE: undefined, CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: "1" });
    expect(restrictions[0]).toContain("run cryo-agent, git.");
  });

  test("keeps the user's mode, format and list, with cryo-agent added", () => {
    const own = "claude --print --permission-mode=plan --output-format json --allowed-tools=Read";
    const { line, warnings } = launch(own, { permissions: "full" });
    expect(line).toContain("--output-format json --allowed-tools Bash(cryo-agent *) Read --disallowedTools");
    expect(line).not.toMatch(/skip-permissions|--verbose| -p /);
    expect(warnings).toEqual([expect.stringContaining("win over")]);
  });

  test("gets what is left of the budget, unless the user set one", () => {
    expect(launch("claude", { budgetUsd: 1.5 }).line).toContain("--max-budget-usd 1.5 ");
    expect(launch("claude", { budgetUsd: 0.001 }).line).toContain("--max-budget-usd 0.01");
    expect(launch("claude --max-budget-usd 9", { budgetUsd: 1.5 }).line).not.toContain("1.5");
  });

  test("warns of a key that overrides a subscription, without printing it, and of root", () => {
    const { warnings } = launch("claude", { permissions: "full", env: { ANTHROPIC_API_KEY: "sk-1", USER: "root" } });
    expect(warnings).toEqual([expect.stringContaining("subscription"), expect.stringContaining("as root")]);
    expect(warnings.join()).not.toContain("sk-1");
  });
});

describe("codex", () => {
  test.each([
    ["codex -m x", "codex exec --json --skip-git-repo-check -s workspace-write -c allow_login_shell=false -m x -"],
    ["codex e -s read-only", "codex e --json --skip-git-repo-check -c allow_login_shell=false -s read-only -"],
    [
      "codex exec resume --last",
      "codex exec --json --skip-git-repo-check -s workspace-write -c allow_login_shell=false resume --last -",
    ],
  ])("%s", (command, expected) => {
    expect(launch(command).line).toBe(expected);
  });

  test("can reach the chamber's requests from a worktree", () => {
    expect(launch("codex", { workDir: "/tree" }).line).toContain("--add-dir /chamber/.cryo/requests");
  });

  test("says that it can't honour tools", () => {
    expect(launch("codex", { tools: ["git"] }).warnings).toEqual([expect.stringContaining("tools changes nothing")]);
  });
});

describe("opencode", () => {
  test("adds its rules to the user's configuration", () => {
    const own = JSON.stringify({ model: "a/b", permission: { bash: { "git push *": "deny" } } });
    const { env, line } = launch("opencode", { tools: ["git"], env: { OPENCODE_CONFIG_CONTENT: own } });
    const { model, permission, experimental } = JSON.parse(env.OPENCODE_CONFIG_CONTENT);
    expect([model, permission.edit, env.PWD]).toEqual(["a/b", "allow", "/chamber"]);
    expect(Object.entries(permission.bash).join(" ")).toBe("*,deny cryo-agent *,allow git *,allow git push *,deny");
    expect(experimental).toEqual({ continue_loop_on_deny: true });
    expect(line).toBe("opencode run --format json --print-logs --log-level ERROR --dir /chamber");
  });

  const denying = (pattern) => JSON.stringify({ permission: { bash: { "*": "allow", [pattern]: "deny" } } });
  /** The user's own rules, which come after cryo's and so win. */
  const lastRules = (files, env = {}) => {
    const request = {
      tools: ["git"],
      workDir: "/repo/job",
      env: { HOME: "/me", ...env },
      readFile: (path) => files[path] ?? null,
    };
    const { permission } = JSON.parse(launch("opencode", request).env.OPENCODE_CONFIG_CONTENT);
    return Object.entries(permission)
      .slice(2)
      .filter(([key]) => /^(bas|edi)/.test(key));
  };

  test.each([
    "/repo/job/opencode.json",
    "/repo/opencode.jsonc",
    "/repo/job/.opencode/opencode.json",
    "/me/.config/opencode/opencode.json",
    "/me/.opencode/opencode.json",
    "/repo/job/named.json",
  ])("lets a denial in %s stand", (path) => {
    const rules = lastRules({ [path]: `// Mine\n${denying("git push *")}` }, { OPENCODE_CONFIG: "named.json" });
    expect(rules).toEqual([["bas?", { "git push *": "deny" }]]);
  });

  test("keeps the user's rules in their order, and takes none from above the repository", () => {
    const files = {
      "/me/.config/opencode/opencode.json": denying("git push *"),
      "/repo/job/opencode.json": '{ "permission": { "edit": "deny", "bash": { "git push fork *": "allow", } } }',
      "/repo/.git/HEAD": "ref: refs/heads/main",
      "/opencode.json": denying("git *"),
    };
    expect(JSON.stringify(lastRules(files))).toBe(
      '[["bas?",{"git push *":"deny","git push fork *":"allow"}],["edi?",{"*":"deny"}]]',
    );
  });

  test("leaves alone a configuration that it can't read, and says so", () => {
    const { env, warnings } = launch("opencode", { env: { OPENCODE_CONFIG_CONTENT: "{ // mine" } });
    expect(env).toEqual({ PWD: "/chamber" });
    expect(warnings).toEqual([expect.stringContaining("may run anything")]);
  });
});

describe("gemini", () => {
  test("gets its rules in a file that the agent can't edit, beside the user's own", () => {
    const { files, line } = launch("gemini", { tools: ['a"b', "mcp__docs__find"], env: { HOME: "/me" } });
    expect(line).toContain("auto_edit --policy /me/.gemini/policies --policy /scratch/gemini-policy.toml");
    expect(parse(files[0].text).rule).toMatchObject([
      { argsPattern: expect.stringContaining("EOF"), decision: "deny" },
      { commandPrefix: "cryo-agent", decision: "allow" },
      { commandRegex: expect.stringContaining("<<"), allowRedirection: true, decision: "allow" },
      { commandPrefix: 'a"b', decision: "allow" },
      { commandRegex: expect.stringContaining("<<"), allowRedirection: true, decision: "allow" },
      { mcpName: "docs", toolName: "find", decision: "allow" },
      { toolName: "web_fetch", decision: "deny" },
      { toolName: "google_web_search", decision: "deny" },
    ]);
  });

  test.each(["gemini -y", "gemini --approval-mode=yolo"])("gets no rules as %s", (command) => {
    expect(launch(command)).toMatchObject({ line: `${command} -o stream-json`, files: [] });
  });
});

describe("pi", () => {
  test("warns that it can't be restricted", () => {
    expect(launch("pi").warnings).toEqual([expect.stringContaining("any command")]);
    expect(launch("pi", { permissions: "full" }).warnings).toEqual([]);
  });

  test("loads the extension that names a long wait, unless the user wants none", () => {
    const { line, files } = launch("pi");
    expect(line).toBe(`pi -p --mode json --extension ${files[0].path}`);
    expect(launch("pi --no-extensions").line).toBe("pi --no-extensions -p --mode json");
  });
});

test.each([
  ["claude", "--dangerously-skip-permissions"],
  ["codex", "--dangerously-bypass-approvals-and-sandbox"],
  ["opencode", "--auto"],
  ["gemini", "--yolo"],
])("full permissions lift the checks of %s", (name, flag) => {
  expect(launch(name).argv).not.toContain(flag);
  expect(launch(name, { permissions: "full" })).toMatchObject({
    argv: expect.arrayContaining([flag]),
    restrictions: [],
  });
});

test.each([
  ["cd x && CI=1 npm test | tee 'a;b'", 'add "npm", "tee" to tools'],
  ['cryo-agent reply "$5; rm x"', "quoted heredoc"],
])("a denied %j names its fix", (command, fix) => {
  expect(denialOf("Bash", command, command).fix).toContain(fix);
});

test.each([
  ["claude", " --resume c-1 ", "claude --continue"],
  ["codex -m x -", " -m x resume c-1 -", "codex exec resume --last"],
  ["opencode", " --session c-1", "opencode run -c"],
  ["gemini", " --resume c-1 ", "gemini -r latest"],
  ["pi", " --session c-1 ", "pi --continue"],
])("%s resumes by id, unless the user's command chooses a conversation", (agent, words, own) => {
  expect(launch(agent, { resumes: "c-1" }).line).toContain(words);
  expect(launch(own, { resumes: "c-1" }).line).not.toContain("c-1");
});

test.each([
  ["codex", "--image=/a/--yolo.png"],
  ["opencode", "--file=/a/--yolo.png"],
  ["pi", "@/a/--yolo.png"],
])("%s gets a picture in a word that can't be another flag", (cli, word) => {
  expect(launch(cli, { images: ["/a/--yolo.png"] }).argv).toContain(word);
});

test.each([
  ["claude --model x", true, true],
  ["claude", false, false],
  ["claude --input-format text", true, false],
  ["claude --input-format=stream-json", false, true],
  ["claude --output-format json", true, false],
  ["claude -p hello", true, false],
])("%j, when mail may come is %s, keeps stdin open: %s", (agent, takesMail, isOpen) => {
  const { argv, encodeInput } = launch(agent, { takesMail });
  expect([argv.includes("--replay-user-messages"), encodeInput !== undefined]).toEqual([isOpen, isOpen]);
});
