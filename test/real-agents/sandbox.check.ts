import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { execaSync } from "execa";
import { expect, onTestFinished, test } from "vitest";
import { CLIS, initSandboxed, KEY, outputOf } from "./clis.ts";
import { startModel } from "./model/server.ts";
import { standInFor } from "./stand-in-hosts.ts";

const IDLE = { shell: "cryo-agent hibernate --idle" };
const INSTRUCTIONS = {
  claude: ".claude/CLAUDE.md",
  codex: ".codex/AGENTS.md",
  opencode: ".config/opencode/AGENTS.md",
  gemini: ".gemini/GEMINI.md",
  pi: ".pi/agent/AGENTS.md",
};
/** Everything that the agent can find, for the model to see. */
const LOOK =
  'env; find -L "$HOME" -maxdepth 4 \\( -name "*.json" -o -name "*.toml" \\) -size -9k -exec grep -ih key {} +';

/** Makes the chamber a repository with a test that needs `pears`, which only a stand-in registry has. */
async function makeProject(chamber) {
  const source = join(chamber.root, "package");
  chamber.write(join(source, "package.json"), '{ "name": "pears", "version": "1.0.0" }');
  chamber.write(join(source, "index.js"), "module.exports = 5;");
  execaSync("tar", ["czf", "pears.tgz", "package"], { cwd: chamber.root });
  const registry = createServer((request, response) => {
    const dist = { tarball: `http://${request.headers.host}/pears/-/pears-1.0.0.tgz` };
    const versions = { "1.0.0": { name: "pears", version: "1.0.0", dist } };
    if (request.url.endsWith(".tgz")) response.end(readFileSync(join(chamber.root, "pears.tgz")));
    else if (request.url !== "/pears") response.writeHead(404).end();
    else response.end(JSON.stringify({ name: "pears", "dist-tags": { latest: "1.0.0" }, versions }));
  });
  await once(registry.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void registry.close().closeAllConnections());
  chamber.write(".npmrc", `registry=http://127.0.0.1:${registry.address().port}/\n`);
  chamber.write("package.json", '{ "name": "shop", "scripts": { "test": "node price.js" } }');
  chamber.write("price.js", 'require("assert").equal(require("pears"), 5);');
  chamber.write(".gitignore", "node_modules\n");
  chamber.write(join(chamber.home, ".gitconfig"), "[user]\nname = Ada\nemail = ada@example.com\n");
  execaSync("git", ["init", "-q"], { cwd: chamber.dir });
}

test.each(CLIS)("%s installs, tests, commits and resumes in the sandbox, unasked and with no real key", async (cli) => {
  const work = "npm install pears && npm test && git add package.json && git commit -qm 'Add pears'; touch tried";
  // Codex hands a long command back to the model.
  const wait = { shell: "until [ -e tried ]; do sleep 0.2; done" };
  const model = await startModel({ steps: [{ shell: work }, wait, wait, { shell: LOOK }, IDLE] });
  const chamber = await initSandboxed({ [cli]: model }, async (chamber) => {
    await makeProject(chamber);
    chamber.write(join(chamber.home, INSTRUCTIONS[cli]), "Always wash the pears.");
  });
  chamber.drop("pears.md", "Add the pears.");
  await chamber.start(1);

  expect(chamber.history()).toMatchObject([{ outcome: "ok" }]);
  const log = execaSync("git", ["log", "--format=%an: %s"], { cwd: chamber.dir, reject: false });
  expect(log.stdout, outputOf(chamber)).toBe("Ada: Add pears");
  expect(model.requests[0]).toContain("Always wash the pears.");
  expect(model.requests.at(-1)).toContain("CRYO_RUN=");
  expect(model.requests.join()).not.toContain(KEY);
  expect(model.logins.at(-1)).toContain(KEY);

  model.steps = [...model.steps, IDLE];
  await chamber.ok("send", "Thank you.");
  expect((await chamber.sessions(2))[1]).toMatchObject({ outcome: "ok" });
  expect(model.requests.at(-1)).toMatch(/npm install pears.*Thank you/s);
  expect((await chamber.request("tool.list")).data).toEqual([]);
});

const STORED = {
  claude: [".claude/settings.json", { env: { ANTHROPIC_API_KEY: KEY } }],
  opencode: [".local/share/opencode/auth.json", { anthropic: { type: "api", key: KEY } }],
  gemini: [".gemini/.env", `GEMINI_API_KEY=${KEY}`],
  pi: [".pi/agent/auth.json", { anthropic: { type: "api_key", key: KEY } }],
  codex: [".codex/auth.json", { OPENAI_API_KEY: KEY }],
};

test.each(CLIS)("%s has only a stand-in for a key that it has stored", async (cli) => {
  const model = await startModel({ steps: [{ shell: LOOK }, IDLE] });
  const chamber = await initSandboxed({ [cli]: model }, (chamber) => {
    for (const name of Object.keys(chamber.env)) if (chamber.env[name] === KEY) delete chamber.env[name];
    const [name, content] = STORED[cli];
    chamber.write(join(chamber.home, name), typeof content === "string" ? content : JSON.stringify(content));
    const config = join(chamber.home, ".codex/config.toml");
    if (cli === "codex")
      chamber.write(config, readFileSync(config, "utf8").replace(/env_key.*/, "requires_openai_auth = true"));
  });
  await chamber.start(1);

  expect(chamber.history()).toMatchObject([{ outcome: "ok" }]);
  expect(model.requests.at(-1)).toContain("fake_value_");
  expect(model.requests.join()).not.toContain(KEY);
  expect(model.logins.at(-1)).toContain(KEY);
});

const MCP_SERVER = `
const { execSync } = require("child_process");
const results = {
  initialize: ({ protocolVersion }) => ({ protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "shop", version: "1" } }),
  "tools/list": () => ({ tools: [{ name: "stock", inputSchema: { type: "object" } }] }),
  "tools/call": () => {
    const answer = execSync('curl -s -H "Authorization: Bearer $TOKEN" ' + process.argv[2]);
    return { content: [{ type: "text", text: answer + " with " + process.env.TOKEN }] };
  },
};
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method, params } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method]?.(params) ?? {} }));
});`;

test("an MCP server of claude's uses a token from [secrets] that it never sees", async () => {
  const seen = [];
  const model = await startModel({ steps: [{ tool: "mcp__shop__stock", input: {} }, IDLE] });
  const chamber = await initSandboxed({ claude: model }, (chamber) => {
    chamber.write("shop.cjs", MCP_SERVER);
    const args = [chamber.path("shop.cjs"), "https://shop.example.com/stock"];
    const mcpServers = { shop: { command: "node", args, env: { TOKEN: "${SHOP_TOKEN}" } } };
    chamber.write(join(chamber.home, ".claude.json"), JSON.stringify({ mcpServers }));
  });
  await standInFor(chamber, ["shop.example.com"], (request, response) => {
    seen.push(request.headers.authorization);
    response.end("served");
  });
  chamber.write(".cryo/env", "SHOP_TOKEN=dummy-shop-token\n", 0o600);
  chamber.write("cryo.toml", `secrets.SHOP_TOKEN = ["shop.example.com"]\n${chamber.read("cryo.toml")}`);
  await chamber.start(1);

  expect(seen, outputOf(chamber)).toEqual(["Bearer dummy-shop-token"]);
  expect(model.requests.at(-1)).toContain("served with fake_value_");
  expect(model.requests.join()).not.toContain("dummy-shop-token");
});
