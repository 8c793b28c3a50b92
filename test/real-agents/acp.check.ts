import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { describe, expect, test } from "vitest";
import { until } from "../support/until.ts";
import { chamberFor, PATIENCE_MS } from "./clis.ts";
import { startModel } from "./model/server.ts";

const AGENTS = { opencode: "opencode acp", gemini: "gemini --acp", qwen: "qwen --acp --approval-mode default" };
const REPLY = "They cost $5, says `package.json`; it's > 4";
const IDLE = 'cryo-agent hibernate --idle --summary "Priced the pears"';

describe.each(Object.keys(AGENTS))("%s over ACP", (cli) => {
  const shell = (command) => (cli === "qwen" ? { tool: "run_shell_command", input: { command } } : { shell: command });
  const write = (file_path, content) =>
    cli === "qwen" ? { tool: "write_file", input: { file_path, content } } : { write: file_path, content };

  function chamberOf(model, settings = "") {
    const chamber = chamberFor({ [cli]: model });
    chamber.write("cryo.toml", `agent = "${AGENTS[cli]}"\nprotocol = "acp"\nbackoff_base = 600\n${settings}`);
    return chamber;
  }

  test("answers mail, edits package.json, is refused a command, hibernates and resumes", async () => {
    const model = await startModel();
    const chamber = chamberOf(model);
    model.steps = [
      write(chamber.path("package.json"), '{"pears":5}\n'),
      shell(`cryo-agent reply - <<'EOF'\n${REPLY}\nEOF`),
      shell(IDLE),
      shell("touch refused"),
    ];
    chamber.write("aside.txt", "Not for the model");
    chamber.drop("pears.md", "What do the pears cost? Ask @aside.txt");
    const [first] = await (await chamber.start()).sessions(1);

    expect(model.requests[0]).toContain("What do the pears cost?");
    expect(model.requests[0]).not.toContain("Not for the model");
    expect(first).toMatchObject({ outcome: "ok", summary: "Priced the pears", messages: ["pears.md"] });
    expect(first.tokens.output).toBeGreaterThan(0);
    expect(chamber.read("package.json")).toBe('{"pears":5}\n');
    expect(await chamber.ok("show", "1")).not.toContain("May be yours");
    expect(chamber.outbox()).toContainEqual(expect.stringContaining(REPLY));
    expect(chamber.exists("refused")).toBe(false);
    expect(chamber.timer().tools.requests).toMatchObject([{ rule: "Bash(touch refused)" }]);

    model.steps.push(shell(IDLE));
    chamber.drop("more.md", "And the plums?");
    const [, second] = await chamber.sessions(2);
    expect(second).toMatchObject({ outcome: "ok", resumed: true, conversation: first.conversation });
    expect(model.requests.at(-1)).toMatch(/What do the pears cost\?.*And the plums\?/s);
    expect(await chamber.ok("show", "2", "--transcript")).not.toContain("touch refused");
    expect(await chamber.processes()).toEqual([chamber.timer().pid]);
  });

  test("works in the sandbox, and leaves no process after a timeout", async () => {
    const seconds = `900.${process.pid}`;
    const model = await startModel();
    const chamber = chamberOf(model, 'permissions = "sandbox"');
    model.steps = [write(chamber.path("package.json"), "{}\n"), shell('cryo-agent note "Inside"'), shell("./wait.sh")];
    for (const name of ["bwrap", "socat", "rg"]) symlinkSync(`/usr/bin/${name}`, join(chamber.bin, name));
    chamber.hasSandbox = true;
    const own = Object.entries(chamber.env).filter(([name]) => /^(ANTHROPIC|QWEN|OPENCODE|GEMINI|GOOGLE)_/.test(name));
    chamber.write(".cryo/env", own.map((pair) => `${pair.join("=")}\n`).join(""), 0o600);
    chamber.write("wait.sh", `#!/bin/sh\nsleep ${seconds}\n`, 0o755);
    const isWaiting = () => execaSync("ps", ["-eo", "args"]).stdout.includes(`sleep ${seconds}`);
    await chamber.start();
    await until("the tool to run", () => isWaiting() || chamber.history().length > 0, PATIENCE_MS);
    // Set only now, so that it can't fall before a slow CLI has started.
    chamber.write("cryo.toml", `${chamber.read("cryo.toml")}\nmax_session_duration = 1`);
    await chamber.ok("reload");

    expect(await chamber.sessions(1)).toMatchObject([{ outcome: "timeout", notes: ["Inside"] }]);
    expect(chamber.read("package.json")).toBe("{}\n");
    expect(isWaiting()).toBe(false);
    expect(await chamber.processes()).toEqual([chamber.timer().pid]);
  });

  if (cli === "qwen")
    test("takes `model` by the protocol, and does no work with one that it lacks", async () => {
      const [model, unused] = [await startModel(), await startModel()];
      model.steps = [shell(IDLE)];
      const chamber = chamberOf(model, 'model = "claude-haiku-4-5"');
      const offered = { id: "claude-haiku-4-5", envKey: "ANTHROPIC_API_KEY", baseUrl: chamber.env.ANTHROPIC_BASE_URL };
      chamber.write(
        join(chamber.home, ".qwen/settings.json"),
        JSON.stringify({ modelProviders: { anthropic: [offered] } }),
      );
      expect((await chamber.start(1)).history()).toMatchObject([{ outcome: "ok" }]);
      expect(JSON.parse(model.requests[0]).model).toBe("claude-haiku-4-5");

      const lacking = await chamberOf(unused, 'model = "nonesuch"').start(1);
      expect([lacking.history(), unused.requests]).toMatchObject([[{ outcome: "failed", cause: "model" }], []]);
    });

  test.each([
    ["badKey", "auth"],
    [cli === "qwen" ? "workspaceLimit" : "quota", "quota"],
  ])("fails for %s as %s", async (refusal, cause) => {
    const chamber = await chamberOf(await startModel({ refusal })).start(1);
    expect(chamber.history()).toMatchObject([{ outcome: "failed", cause }]);
  });
});
