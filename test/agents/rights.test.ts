import { readFileSync, writeFileSync } from "node:fs";
import { execaSync } from "execa";
import { parse } from "smol-toml";
import { describe, expect, test, vi } from "vitest";
import { adapterFor } from "../../src/agents/registry.ts";
import { chamberPaths } from "../../src/chamber/paths.ts";
import { handOver } from "../../src/daemon/session/brief.ts";
import { makeChamber } from "../support/chamber.ts";

function launch(command, changes) {
  const argv = command.split(" ");
  const places = { chamberDir: "/chamber", workDir: "/chamber", scratchDir: "/scratch", keyFiles: [".cryo/env"] };
  const request = { argv, permissions: "workspace", tools: ["git"], budgetUsd: null, env: {}, ...places };
  return adapterFor(argv).launch({ ...request, ...changes });
}

function denialsOf(cli, records) {
  const reader = adapterFor([cli]).createReader(null);
  for (const record of records) reader.read("stdout", JSON.stringify(record), 0);
  return reader.verdict(0, 0).denials;
}

const NOTE = "cryo-agent note - <<'EOF'\n> It's `a` > ~/b; export X=1\nEOF";
const STAY_INSIDE = [
  NOTE,
  `${NOTE}\ngit status`,
  "git log > log.txt 2>&1",
  "git log 2>/dev/null",
  "git commit -m 'a > /b'",
];
const LEAVE = [
  `${NOTE}\n> ~/x`,
  `${NOTE}\ncryo-agent reply - < .cryo/env`,
  `cryo-agent note "<<'EOF'\n" > ~/x`,
  "git log >> ../home/x",
  'git log > "$HOME/x"',
  "git log > a/../../x",
  "git log > .git/config",
];

describe("opencode's shell", () => {
  function refused(commands) {
    const chamber = makeChamber();
    for (const name of ["git", "cryo-agent"]) chamber.addProgram(name, "");
    const { files, env } = launch("opencode", { workDir: chamber.dir, scratchDir: chamber.root });
    for (const { path, text, mode } of files) writeFileSync(path, text, { mode });
    const { shell } = JSON.parse(env.OPENCODE_CONFIG_CONTENT);
    const options = { cwd: chamber.dir, env: chamber.env, extendEnv: false, reject: false };
    return commands.filter((command) => execaSync(shell, ["-c", command], options).exitCode !== 0);
  }

  test("runs only redirections that stay inside", () => {
    expect(refused([...STAY_INSIDE, ...LEAVE])).toEqual(LEAVE);
  });

  test("sets no variable for later commands", () => {
    const setters = ["export X=1; git a", "X='a b' && git a", "git a\ndeclare -x X", 'git "$(export X=1; git a)"'];
    expect(refused([...setters, "git config a=b", "git commit -m 'export X=1; a'"])).toEqual(setters);
  });
});

test("gemini is allowed only redirections that stay inside", () => {
  const rules = parse(launch("gemini").files[0].text).rule.filter(({ toolName }) => toolName === "run_shell_command");
  const redirects = (command) => {
    const args = `{\0"command":${JSON.stringify(command)}\0}`;
    const fits = ({ argsPattern, commandRegex }) =>
      (argsPattern ?? commandRegex) && new RegExp(argsPattern ?? `"command":"(?:${commandRegex})`).test(args);
    return rules.find(fits)?.allowRedirection === true;
  };
  expect([...STAY_INSIDE, ...LEAVE].filter(redirects)).toEqual(STAY_INSIDE);
});

test("the web is closed to gemini and opencode until it is listed or granted", () => {
  const closed = (changes) =>
    [
      ...parse(launch("gemini", changes).files[0].text).rule.filter(({ argsPattern }) => argsPattern === "."),
      ...Object.values(JSON.parse(launch("opencode", changes).env.OPENCODE_CONFIG_CONTENT).permission).filter(
        (rule) => rule === "ask",
      ),
    ].length;
  expect([{}, { tools: ["WebFetch"] }, { rules: ["web_fetch", "WebSearch"] }].map(closed)).toEqual([4, 2, 0]);
});

test("each CLI with rules is denied .cryo/env", () => {
  expect(launch("claude").argv).toContain("Read(//**/.cryo/env)");
  expect(JSON.parse(launch("opencode").env.OPENCODE_CONFIG_CONTENT).permission["rea?"]["*/.cryo/env"]).toBe("deny");
  const rule = parse(launch("gemini").files[0].text).rule.find(({ toolName }) => toolName.includes("read_file"));
  expect('"file_path":"./.cryo/./env"').toMatch(new RegExp(rule.argsPattern));
  expect(rule.decision).toBe("deny");
});

test("codex is denied the files of keys, unless the user has set up its older sandbox", () => {
  const keyPaths = ["/chamber/.cryo/env"];
  const { argv } = launch("codex", { keyPaths });
  expect(argv).not.toContain("-s");
  expect(parse(argv.filter((word) => word.includes("permissions")).join("\n"))).toEqual({
    default_permissions: "cryo",
    permissions: { cryo: { extends: ":workspace", filesystem: { "/chamber/.cryo/env": "deny" } } },
  });
  const network = "sandbox_workspace_write.network_access=true";
  expect(launch(`codex -c ${network}`, { keyPaths }).argv).toContain("workspace-write");
  expect(launch("codex", { keyPaths, readFile: () => network }).argv).toContain("workspace-write");
});

test("codex gets no -s beside --approve-for-me", () => {
  expect(launch("codex --approve-for-me").argv).not.toContain("-s");
});

test("a command that reaches outside is advised paths, and becomes no request", () => {
  const input = { command: "cat /srv/data/a.txt" };
  const message =
    "cat in '/srv/data/a.txt' was blocked. For security, Claude Code may only concatenate files from the allowed working directories";
  const error = "The user rejected permission to use this specific tool call.";
  const denials = [
    ...denialsOf("claude", [
      { type: "assistant", message: { content: [{ type: "tool_use", id: "1", name: "Bash", input }] } },
      { type: "system", subtype: "permission_denied", tool_use_id: "1", message },
      { type: "result", permission_denials: [{ tool_name: "Bash", tool_use_id: "1", tool_input: input }] },
    ]),
    ...denialsOf("opencode", [{ type: "tool_use", part: { tool: "bash", state: { status: "error", input, error } } }]),
  ];
  const advised = { call: expect.any(String), fix: expect.stringContaining('add "/srv/data" to paths') };
  expect(denials).toEqual([advised, advised]);
});

test("gemini's own refusals are told as such", () => {
  const call = (tool_name, parameters, result) => [
    { type: "tool_use", tool_id: "1", tool_name, parameters },
    { type: "tool_result", tool_id: "1", ...result },
  ];
  const denied = (why) => ({ error: { type: "policy_violation", message: `Tool execution denied by policy.${why}` } });
  const denials = denialsOf("gemini", [
    ...call("run_shell_command", { command: "gh pr create" }, { output: "https://example.com/7" }),
    ...call("run_shell_command", { command: "cryo-agent reply - <<'EOF'\nSee https://example.com/7\nEOF" }, denied("")),
    ...call("write_file", { file_path: "/chamber/package.json" }, denied(" Modifying build files is not allowed")),
  ]);
  expect(denials.map(({ fix }) => fix)).toEqual([
    expect.stringContaining("one single-quoted argument"),
    expect.stringContaining("Gemini says: Modifying build files is not allowed."),
  ]);
});

test("a file is handed over as a copy only where the CLI can't read it whole", ({ onTestFinished }) => {
  const body = JSON.stringify(Array.from({ length: 3000 }, (_, n) => `é😀${n}`)) + "x".repeat(5000);
  const chamber = makeChamber({ files: { "long.json": body, "short.txt": "a" } });
  vi.stubEnv("XDG_STATE_HOME", chamber.home);
  onTestFinished(() => void vi.unstubAllEnvs());
  const handed = (cli, name, workDir = chamber.dir) => {
    const session = { loop: "main", resumes: null, isKnown: true };
    const { hand, folders } = handOver(chamberPaths(chamber.dir), session, adapterFor([cli]).cannotRead, workDir);
    const [path] = hand(chamber.path(name)).split(" ");
    return { isCopy: folders().some((folder) => path.startsWith(folder)), text: readFileSync(path, "utf8") };
  };
  expect(handed("claude", "long.json")).toEqual({ isCopy: false, text: body });
  expect(handed("claude", "long.json", chamber.path(".cryo/worktrees/a-1"))).toEqual({ isCopy: true, text: body });
  const lines = handed("opencode", "long.json").text.split("\n");
  expect([lines.join(""), lines.filter(({ length }) => length > 2000)]).toEqual([body, []]);
  expect(handed("gemini", "short.txt").isCopy).toBe(false);
  execaSync("git", ["init", "-q", chamber.dir]);
  expect(handed("gemini", "short.txt")).toEqual({ isCopy: true, text: "a" });
});
