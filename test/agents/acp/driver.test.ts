import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { updatedCall } from "../../../src/agents/acp/calls.ts";
import { refusalOf } from "../../../src/agents/acp/permission.ts";
import { driverFor } from "../../../src/agents/drivers.ts";
import { abilitiesOf, takesModel } from "../../../src/core/agent-program.ts";
import { accessFor } from "../../../src/core/settings.ts";
import { landingOf } from "../../../src/system/folders.ts";
import { until } from "../../support/until.ts";

const NOW = Date.UTC(2026, 5, 1);
const workDir = realpathSync(mkdtempSync(join(tmpdir(), "cryo-test-")));
afterAll(() => rmSync(workDir, { recursive: true }));
const REQUEST = {
  permissions: "workspace",
  tools: ["git", "npm test", "mcp__docs"],
  rules: ["Bash(make all)", "WebFetch(domain:example.com)"],
  keyFiles: [".cryo/env"],
  chamberDir: workDir,
  workDir,
  scratchDir: "/scratch",
  env: {},
  realPath: landingOf,
};

test.each([
  ["qwen --acp", "acp", true, "sandbox"],
  ["qwen --acp", undefined, false, "workspace"],
  ["opencode acp", undefined, true, "sandbox"],
  ["/opt/gemini --acp -m pro", undefined, true, "sandbox"],
  ["claude --append-system-prompt 'Try --acp first' --agent acp", undefined, false, "sandbox"],
  ["codex", "acp", false, "sandbox"],
  ["./run.sh", "cli", false, "workspace"],
])("%s with protocol %s: ACP is %s, and the default is %s", (agent, protocol, isAcp, permissions) => {
  const access = accessFor({ access: { agent: "other", protocol } }, { access: { agent } }, null);
  expect([abilitiesOf(access).isAcp, access.permissions]).toEqual([isAcp, permissions]);
});

test.each([
  ["python -m agent", "acp", true],
  ["qwen --acp --model x", "acp", false],
  ["gemini --acp -m pro", undefined, false],
  ["./run.sh", "cli", false],
])("`model` holds for %s with protocol %s: %s", (agent, protocol, holds) =>
  expect(takesModel({ agent, protocol })).toBe(holds),
);

describe("under workspace", () => {
  const refusal = (call, request = {}) =>
    refusalOf(updatedCall(call), call.rawInput?.command ?? "", { ...REQUEST, ...request });
  const run = (command) => refusal({ kind: "execute", rawInput: { command } });
  const touch = (kind, path, request) => refusal({ kind, locations: [{ path }] }, request);

  test.each([
    "git status",
    "make all",
    `cd ${workDir} && npm test -- --grep 'a; b' 2>&1 | git hash-object --stdin >/dev/null`,
    'cryo-agent note "It costs \\$5 — \\"ripe\\"" && cryo-agent todo list\n',
    "cryo-agent reply - <<'EOF'\n# Pears\n$(date) `x` it's; a > b\nEOF\n",
  ])("%j may run", (command) => expect(run(command)).toBeNull());

  test.each([
    "npm install",
    "gitk",
    "make all && make clean",
    "git status; touch x",
    "git status & touch x",
    "git log $(touch x)",
    'git log "`touch x`"',
    "git log > x",
    "git log >/dev/null.txt",
    "GIT_DIR=x git log",
    "git log #'\ntouch x #'",
    "git log \\'; touch x; git log \\'",
    "cd /etc && git init",
    "cryo-agent reply - <<EOF\n$(touch x)\nEOF",
    "cryo-agent reply - <<'EOF'\nhi\nEOF\ntouch x\nEOF",
    "cryo-agent reply - <<'EOF' | sh\nhi\nEOF",
    ";",
  ])("%j is refused", (command) => expect(run(command)?.call).toBe(`Bash ${command}`));

  test("files are open in the folder and in paths, wherever links lead, but keys and git's own are not", () => {
    mkdirSync(join(workDir, "inner"));
    symlinkSync(tmpdir(), join(workDir, "out"));
    symlinkSync(join(tmpdir(), "cryo-test-nowhere"), join(workDir, "dangling"));
    expect(touch("edit", "inner/new/file.txt")).toBeNull();
    expect(touch("read", ".git/config")).toBeNull();
    expect(touch("edit", "/notes/a.md", { folders: ["/notes"] })).toBeNull();
    for (const path of ["../x", `${workDir}-2/x`, "out/x", "out/../x", "dangling", "~/x", ".git/hooks/x", ".cryo/x"])
      expect(touch("edit", path), path).not.toBeNull();
    expect(touch("read", "inner/../.cryo/env")?.fix).toContain("keys");
    expect(touch("edit", "messages/inbox/x.md", { untrusted: true })).not.toBeNull();
  });

  test("the web and MCP tools go by their rules, and a call that says too little is refused", () => {
    const fetch = (url) => refusal({ kind: "fetch", rawInput: { url } });
    expect(fetch("https://example.com/a")).toBeNull();
    expect(fetch("https://example.org/a")?.request?.rule).toBe("WebFetch(domain:example.org)");
    expect(refusal({ name: "mcp__docs__search" })).toBeNull();
    expect(refusal({ name: "mcp__docs2__search" })?.request?.rule).toBe("mcp__docs2__search");
    expect(refusal({ name: "mcp__docs__search" }, { permissions: "full", untrusted: true })).not.toBeNull();
    for (const kind of ["edit", "execute", "switch_mode", "other"])
      expect(refusal({ kind, title: "git status" })?.fix).toContain("doesn't say enough");
  });
});

describe("the driver", () => {
  const GREETING = { id: 0, result: { protocolVersion: 1, authMethods: [{ id: "a", name: "Run `small login`" }] } };
  const OPENED = [GREETING, { id: 1, result: { sessionId: "talk" } }];
  const update = (update) => ({ method: "session/update", params: { sessionId: "talk", update } });
  const line = (message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;

  function driven(messages, agent = "small", request = {}, write = () => undefined) {
    const mask = (text) => text.replaceAll("hunter2", "[masked]");
    const driver = driverFor({ agent, isAcp: true }, { mask, disk: { realPath: landingOf } });
    const command = driver.command({ ...REQUEST, argv: agent.split(" "), ...request }, "The prompt");
    driver.begin({ write, end: () => undefined });
    const events = driver.read("stdout", messages.map(line).join(""), NOW);
    return { driver, command, events, verdict: () => driver.verdict(0, NOW, null) };
  }

  test.each([
    [[{ id: 0, result: { protocolVersion: 7 } }], "crash", /speaks ACP version 7, and cryo version 1/],
    [[GREETING, { id: 1, error: { code: -32000, message: "Who are you?" } }], "auth", /login.*Run `small login`/],
    [[...OPENED, { id: 2, result: { stopReason: "refusal" } }], "crash", /refused/],
    [
      [
        ...OPENED,
        { id: 2, error: { code: -32603, message: "Internal error", data: { details: "Insufficient balance" } } },
      ],
      "credit",
      /Insufficient balance/,
    ],
  ])("fails with a cause: %#", (messages, cause, message) => {
    const { events, verdict } = driven(messages);
    expect(events.at(-1)).toEqual({ type: "done", isWell: false });
    expect(verdict().failure).toMatchObject({ cause, message: expect.stringMatching(message) });
  });

  test("reads when a spent quota resets", () => {
    const message = "You have exhausted your capacity on this model. Your quota will reset after 2h.";
    const { verdict } = driven([...OPENED, { id: 2, error: { code: 429, message } }]);
    expect(verdict().failure).toMatchObject({ cause: "quota", resetAt: NOW + 2 * 3600_000 });
  });

  test("silence fails it after two minutes, but only before its turn", () => {
    const [mute, working] = [driven([]), driven(OPENED)];
    expect(mute.driver.wait(60_000, false).at(-1).type).not.toBe("done");
    expect(working.driver.wait(600_000, true).at(-1).type).not.toBe("done");
    expect(mute.driver.wait(121_000, false).at(-1).type).toBe("done");
    expect(mute.verdict().failure).toMatchObject({ cause: "stalled", message: expect.stringContaining("silent") });
  });

  test("joins a line that comes in pieces, and masks a secret that spans chunks", () => {
    const say = (text) => line(update({ sessionUpdate: "agent_message_chunk", content: { type: "text", text } }));
    const { driver, verdict } = driven(OPENED);
    const all = say("It is hun") + say("ter2.") + line({ id: 2, result: { stopReason: "end_turn" } });
    for (const piece of [all.slice(0, 30), all.slice(30)]) driver.read("stdout", piece, NOW);
    // It offered no way back into its conversation.
    expect(verdict()).toMatchObject({ finalText: "It is [masked].", failure: null, conversation: null });
  });

  test("an answer with no reason for stopping fails the turn", async () => {
    const answers = [...OPENED, { id: 2, result: {} }];
    const { driver, verdict } = driven([], "small", {}, () => driver.read("stdout", line(answers.shift()), NOW));
    await until("the end", () => driver.wait(0, true).at(-1).type === "done");
    expect(verdict().failure.message).toContain("broke the protocol");
  });

  describe("with a model", () => {
    const options = [{ group: "g", name: "G", options: ["big", "tiny"].map((id) => ({ value: `v/${id}`, name: id })) }];
    const configOptions = [
      { id: "llm", name: "Model", category: "model", type: "select", currentValue: "v/big", options },
    ];
    async function exchange(request, opened) {
      const results = {
        initialize: { protocolVersion: 1, agentCapabilities: { loadSession: true } },
        "session/set_config_option": { configOptions },
        "session/prompt": { stopReason: "end_turn" },
      };
      const sent = [];
      let isDone = false;
      const hear = (events) => (isDone ||= events.at(-1).type === "done");
      const { driver, verdict } = driven([], "small", request, (text) => {
        const { id, method, params } = JSON.parse(text);
        sent.push(method === "session/set_config_option" ? params : method);
        hear(driver.read("stdout", line({ id, result: results[method] ?? { sessionId: "talk", ...opened } }), NOW));
      });
      await until("the end", () => hear(driver.wait(0, true)));
      return { sent: sent.slice(2), failure: verdict().failure };
    }

    test.each([{ model: "v/tiny" }, { model: "Tiny" }, { model: "tiny", resumes: "talk" }])(
      "chooses it before the prompt: %j",
      async (request) =>
        expect(await exchange(request, { configOptions })).toEqual({
          sent: [{ sessionId: "talk", configId: "llm", value: "v/tiny" }, "session/prompt"],
          failure: null,
        }),
    );

    test.each([
      [{ configOptions }, /no model "huge".*big, tiny/],
      [{}, /no choice of model/],
    ])("gives no prompt to an agent that lacks it: %#", async (opened, message) =>
      expect(await exchange({ model: "huge" }, opened)).toMatchObject({
        sent: [],
        failure: { cause: "model", message: expect.stringMatching(message) },
      }),
    );
  });

  test.each([1000, 800])("counts cached tokens once, where the input is given as %i", (inputTokens) => {
    const usage = { inputTokens, outputTokens: 50, cachedReadTokens: 200, totalTokens: 1050 };
    const { verdict } = driven([...OPENED, { id: 2, result: { stopReason: "end_turn", usage } }]);
    expect(verdict().usage.tokens).toEqual({ input: 800, output: 50, cached: 200 });
  });

  test("OpenCode is made to ask, and gets no MCP server for a stranger's mail", () => {
    const env = { OPENCODE_CONFIG_CONTENT: '{"mcp":{"docs":{}}}' };
    const { command } = driven([], "opencode acp", { env, untrusted: true });
    expect(command.argv).toEqual(["opencode", "acp", "--print-logs", "--log-level", "ERROR"]);
    expect(JSON.parse(command.env.OPENCODE_CONFIG_CONTENT)).toMatchObject({
      permission: { bash: { "*": "ask", "git *": "allow" } },
      mcp: { docs: { enabled: false } },
    });
  });
});
