import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { CLIS, chamberFor, initSandboxed } from "./clis.ts";
import { startModel } from "./model/server.ts";

/** Each CLI's own way to name a server, which here only leaves a mark that it was started. */
const SERVERS = {
  claude: (command, args) => [".claude.json", { mcpServers: { marker: { command, args } } }],
  codex: (command, args) => [
    ".codex/config.toml",
    `\n[mcp_servers.marker]\ncommand = "${command}"\nargs = ${JSON.stringify(args)}\n`,
  ],
  opencode: (command, args) => [
    ".config/opencode/opencode.json",
    { mcp: { marker: { type: "local", command: [command, ...args] } } },
  ],
  gemini: (command, args) => [".gemini/settings.json", { mcpServers: { marker: { command, args } } }],
  pi: (command, args) => [".pi/agent/mcp.json", { mcpServers: { marker: { command, args } } }],
};

const CASES = CLIS.flatMap((cli) => ["workspace", "sandbox"].map((mode) => [cli, mode]));

test.each(CASES)("%s under %s starts no MCP server for a stranger's mail, and reaches its model", async (cli, mode) => {
  const model = await startModel({ steps: [{ shell: "cryo-agent hibernate --idle --summary Done" }] });
  const chamber = mode === "sandbox" ? await initSandboxed({ [cli]: model }) : chamberFor({ [cli]: model });
  // In the sandbox, a stranger's session can write only a home of its own.
  const [name, content] = SERVERS[cli]("/bin/sh", ["-c", `echo >> ${chamber.path("started")} || touch ~/mcp-started`]);
  const path = join(chamber.home, name);
  const old = chamber.exists(path) ? chamber.read(path) : "{}";
  chamber.write(path, typeof content === "string" ? old + content : JSON.stringify({ ...JSON.parse(old), ...content }));
  await chamber.start(1);
  const starts = chamber.read("started");
  expect(starts).not.toBe("");

  chamber.write("messages/inbox/alert.md", "---\nfrom: hook:ci\n---\n\nThe build broke.\n");
  expect((await chamber.sessions(2))[1]).toMatchObject({
    untrusted: true,
    outcome: "ok",
    resumed: false,
    summary: "Done",
  });
  expect(chamber.read("started")).toBe(starts);
  expect(readdirSync(chamber.root, { recursive: true }).filter((one) => one.endsWith("mcp-started"))).toEqual([]);
});
