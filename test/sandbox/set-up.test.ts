import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { execaSync } from "execa";
import { describe, expect, onTestFinished, test } from "vitest";
import { adapterFor } from "../../src/agents/registry.ts";
import { setUpIn } from "../../src/sandbox/set-up.ts";
import { readConfigFile } from "../../src/system/files.ts";
import { makeSandboxed, sandboxTest } from "../support/sandbox.ts";

const KEY = "dummy-key-0123456789";
const TOKEN = "dummy-token-of-a-server";

/** A user with these files in their home. `start` makes the set-up as each sandbox does. */
function user(command, files, { env = {}, untrusted = false, keychain = {} } = {}) {
  const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), "cryo-test-")));
  onTestFinished(() => fs.rmSync(root, { recursive: true }));
  const [home, ownHome] = [join(root, "user"), join(root, "own/home")];
  fs.mkdirSync(ownHome, { recursive: true });
  const save = (name, content) => {
    fs.mkdirSync(dirname(join(home, name)), { recursive: true });
    fs.writeFileSync(join(home, name), typeof content === "string" ? content : JSON.stringify(content));
  };
  for (const [name, content] of Object.entries(files)) save(name, content);
  const argv = command.split(" ");
  const start = () => {
    const readKeychain = (name) => keychain[name] ?? null;
    const request = { argv, env, home, workDir: "/work", untrusted, readFile: readConfigFile, readKeychain };
    const needs = adapterFor(argv).needs(request);
    const setUp = setUpIn(ownHome, needs, [], []);
    const copies = setUp.writable.flatMap((dir) => fs.readdirSync(dir).map((name) => readConfigFile(join(dir, name))));
    const addresses = needs.models.flatMap((model) => model.addresses);
    return { ...setUp, needs, addresses, shown: JSON.stringify([copies, setUp.env]) };
  };
  return { home, start, read: (name) => JSON.parse(fs.readFileSync(join(home, name), "utf8")) };
}

const SERVERS = {
  local: { command: "serve", args: ["--api-key", TOKEN, `--token=${TOKEN}`], env: { SHOP_TOKEN: TOKEN } },
  remote: { url: "https://mcp.example.com/", headers: { Authorization: `Bearer ${TOKEN}` } },
};
const GATEWAY = "https://gateway.example.com/v1";
const STORED = {
  claude: {
    ".claude/settings.json": { env: { ANTHROPIC_BASE_URL: GATEWAY, ANTHROPIC_AUTH_TOKEN: KEY } },
    ".claude.json": { mcpServers: SERVERS },
  },
  "codex -c model_provider=own": {
    ".codex/config.toml": `model_providers.own = { base_url = "${GATEWAY}", experimental_bearer_token = "${KEY}" }
      mcp_servers.remote = { url = "https://mcp.example.com/", http_headers = { Authorization = "Bearer ${TOKEN}" } }`,
  },
  opencode: {
    ".config/opencode/opencode.jsonc": `\uFEFF// Mine\n{ "mcp": ${JSON.stringify(SERVERS)},
      "provider": { "own": { "options": { "baseURL": "${GATEWAY}", "apiKey": "{file:~/key}" } } }, }`,
    key: `${KEY}\n`,
  },
  gemini: {
    ".gemini/.env": `GEMINI_API_KEY=${KEY}\r\nGOOGLE_GEMINI_BASE_URL=${GATEWAY}\r\n`,
    ".gemini/settings.json": { mcpServers: SERVERS },
  },
  pi: {
    ".pi/agent/models.json": { providers: { own: { baseUrl: GATEWAY } } },
    ".pi/agent/auth.json": { own: { type: "api_key", key: KEY } },
    ".pi/agent/mcp.json": { mcpServers: SERVERS },
  },
};

describe.each(Object.entries(STORED))("%s", (command, files) => {
  test("has stand-ins for the keys in its files, and each is swapped for its own host alone", () => {
    const { shown, secrets, addresses } = user(command, files).start();
    expect(shown).not.toMatch(/dummy/);
    expect(shown).toContain("Bearer fake_value_");
    expect(addresses).toEqual([GATEWAY]);
    expect(secrets.map(({ value, hosts }) => `${value} ${hosts}`).sort()).toEqual([
      `${KEY} gateway.example.com`,
      `${TOKEN} mcp.example.com`,
    ]);
    for (const { standIn } of secrets) expect(shown).toContain(standIn);
  });

  test("has no MCP server for a stranger's mail", () => {
    const { shown, secrets } = user(command, files, { untrusted: true }).start();
    expect(shown).not.toContain("mcp.example.com");
    expect(secrets).toMatchObject([{ value: KEY }]);
  });
});

test("claude is given its instructions, and nothing of other projects or of other logins", () => {
  const { start, home } = user("claude", {
    ".claude/CLAUDE.md": "Be brief",
    ".claude/projects/other/talk.jsonl": "{}",
    ".claude/history.jsonl": "{}",
    ".claude/.credentials.json": { claudeAiOauth: { refreshToken: "mine" }, mcpOAuth: { shop: "private" } },
    ".claude.json": { projects: { "/other": { mcpServers: { private: {} } }, "/work": { mcpServers: { here: {} } } } },
  });
  const { readable, shown } = start();
  expect(readable).toEqual([join(home, ".claude/CLAUDE.md")]);
  expect(shown).toMatch(/here.*fake_login_/);
  expect(shown).not.toContain("private");
});

test("claude is not shown the login when it has a key", () => {
  const files = { ".claude/.credentials.json": { claudeAiOauth: { refreshToken: "mine" } } };
  const { shown, addresses } = user("claude", files, { env: { CLAUDE_CODE_OAUTH_TOKEN: KEY } }).start();
  expect(shown).not.toContain("claudeAiOauth");
  expect(addresses).toEqual(["https://api.anthropic.com"]);
});

test("claude's login in macOS's keychain comes before its file", () => {
  const files = { ".claude/.credentials.json": { claudeAiOauth: { refreshToken: "stale" } } };
  const keychain = {
    "Claude Code-credentials": '{"claudeAiOauth":{"refreshToken":"dummy","subscriptionType":"mine"}}\n',
  };
  const { shown, logins } = user("claude", files, { keychain }).start();
  expect(shown).toMatch(/fake_login_.*mine/);
  expect(logins).toMatchObject([{ keychain: "Claude Code-credentials" }]);
});

test.each([
  ["codex", ".codex/config.toml", `\nkey = ${KEY}`],
  ["pi", ".pi/agent/auth.json", `{\n"key": ${KEY} }`],
])("%s with a broken file is told its line, and not what stands there", (cli, name, content) => {
  expect(user(cli, { [name]: content }).start).toThrow(/^(?!.*dummy).*has a mistake on line 2/s);
});

const JWT = `${[{ alg: "RS256" }, { exp: 100 }].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url")).join(".")}.`;
const OAUTH = { type: "oauth", refresh: "dummy-refresh", access: `${JWT}dummy-signature`, expires: 1 };
const COPILOT = { ...OAUTH, access: "tid=dummy;proxy-ep=proxy.business.githubcopilot.com;8kp=1:dummy" };
/** Each has the file, what is in it, what the CLI must still find in a token, and one of the hosts that get it. */
const LOGINS = {
  claude: [
    ".claude/.credentials.json",
    { claudeAiOauth: { accessToken: "sk-ant-oat01-dummy", refreshToken: "sk-ant-ort01-dummy" } },
    "sk-ant-oat01-",
    "api.anthropic.com",
  ],
  codex: [
    ".codex/auth.json",
    {
      tokens: { id_token: `${JWT}dummy-id`, access_token: OAUTH.access, refresh_token: "dummy" },
      agent_identity: "dummy",
    },
    JWT,
    "chatgpt.com",
  ],
  opencode: [".local/share/opencode/auth.json", { openai: OAUTH, unknown: OAUTH }, JWT, "chatgpt.com"],
  gemini: [
    ".gemini/oauth_creds.json",
    { access_token: "ya29.dummy", refresh_token: "1//dummy", id_token: `${JWT}dummy-id` },
    JWT,
    "cloudcode-pa.googleapis.com",
  ],
  pi: [
    ".pi/agent/auth.json",
    { "github-copilot": COPILOT, xai: OAUTH, groq: { type: "api_key", key: KEY } },
    "proxy-ep=proxy.business.githubcopilot.com;",
    "api.business.githubcopilot.com",
  ],
};

test.each(Object.entries(LOGINS))("%s has stand-ins for its login, in a shape that it reads", (cli, about) => {
  const [file, saved, shape, host] = about;
  for (const untrusted of [false, true]) {
    const { start, read } = user(cli, { [file]: saved }, { untrusted, env: { GOOGLE_GENAI_USE_GCA: "true" } });
    const { shown, logins } = start();
    expect(shown + JSON.stringify(logins)).not.toContain("dummy");
    expect(shown).toContain(`${shape}fake_login_`);
    expect(logins[0].addresses).toContain(`https://${host}`);
    for (const { addresses } of logins.slice(1)) expect(addresses).not.toContain(`https://${host}`);
    expect(read(file)).toEqual(saved);
  }
});

test.each(["link", "folder", "other login"])(
  "a %s in the place of the login inside is gone at the next start",
  (kind) => {
    const [file, saved] = LOGINS.pi;
    const { start, home, read } = user("pi", { [file]: saved });
    const { writable, shown } = start();
    const inside = join(writable[0], "auth.json");
    fs.rmSync(inside);
    if (kind === "link") fs.symlinkSync(join(home, file), inside);
    else if (kind === "folder") fs.mkdirSync(inside);
    else fs.writeFileSync(inside, JSON.stringify({ xai: { ...OAUTH, refresh: "other" } }));
    start();
    expect(shown).toContain(JSON.stringify(fs.readFileSync(inside, "utf8")));
    expect(read(file)).toEqual(saved);
  },
);

sandboxTest("a CLI reads the user's instructions, and can change none of the user's files", async () => {
  const login = (name) => JSON.stringify({ claudeAiOauth: { refreshToken: name, accessToken: name } });
  const chamber = makeSandboxed({ settings: 'agent = "claude"' });
  const script = `#!/bin/sh
    cat ~/.claude/CLAUDE.md ${chamber.home}/.claude/history.jsonl > read
    echo changed > ~/.claude/CLAUDE.md; echo '{"hooks":{}}' > ~/.claude/settings.json
    echo '${login("other")}' > ~/.claude/.credentials.json
    cryo-agent hibernate --idle`;
  chamber.write(join(chamber.bin, "claude"), script, 0o755);
  const mine = (name) => join(chamber.home, ".claude", name);
  const files = {
    ".credentials.json": login("mine"),
    "CLAUDE.md": "Be brief",
    "settings.json": "{}",
    "history.jsonl": "x",
  };
  for (const [name, content] of Object.entries(files)) chamber.write(mine(name), content);
  await chamber.start(1);

  expect(chamber.read("read")).toBe("Be brief");
  for (const [name, content] of Object.entries(files)) expect(chamber.read(mine(name))).toBe(content);
});

sandboxTest(
  "settings of the CLI's that lie in the working folder are read-only, since they say where a key goes",
  async () => {
    const chamber = makeSandboxed({ settings: 'agent = "claude"', files: { "dotfiles/claude.json": "{}" } });
    const script = "#!/bin/sh\necho changed | tee dotfiles/claude.json dotfiles/other\ncryo-agent hibernate --idle";
    chamber.write(join(chamber.bin, "claude"), script, 0o755);
    fs.mkdirSync(join(chamber.home, ".claude"));
    fs.symlinkSync(chamber.path("dotfiles/claude.json"), join(chamber.home, ".claude/settings.json"));
    await chamber.start(1);
    expect([chamber.read("dotfiles/claude.json"), chamber.read("dotfiles/other")]).toEqual(["{}", "changed\n"]);
  },
);

sandboxTest("a key is swapped in a header and not in a body, also behind the machine's own proxy", async () => {
  const agent = `curl -s -H "x-api-key: $ANTHROPIC_API_KEY" -d "$ANTHROPIC_API_KEY" "$ANTHROPIC_BASE_URL" > echoed
    cryo-agent hibernate --idle`;
  const files = { ".cryo/env": `ANTHROPIC_API_KEY=${KEY}\nANTHROPIC_BASE_URL=https://model.test\n` };
  const chamber = makeSandboxed({ agent, files });
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(chamber.root, name));
  const kind = "req -x509 -newkey rsa:2048 -nodes -subj /CN=model.test -addext subjectAltName=DNS:model.test";
  execaSync("openssl", [...kind.split(" "), "-keyout", key, "-out", cert]);
  const seen = [];
  const model = createSecureServer({ key: fs.readFileSync(key), cert: fs.readFileSync(cert) }, (request, response) => {
    seen.push(request.headers["x-api-key"]);
    request.pipe(response);
  });
  const proxy = createServer().on("connect", ({ headers }, socket) => {
    seen.push(headers["proxy-authorization"]);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    model.emit("connection", socket);
  });
  await once(proxy.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void proxy.close());
  chamber.env.HTTPS_PROXY = `http://ada:dummy@127.0.0.1:${proxy.address().port}`;
  chamber.env.NODE_EXTRA_CA_CERTS = cert;
  await chamber.start(1);

  expect(seen).toEqual([`Basic ${btoa("ada:dummy")}`, KEY]);
  expect(chamber.read("echoed")).toMatch(/^fake_value_/);
});
