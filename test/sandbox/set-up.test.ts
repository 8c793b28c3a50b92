import { once } from "node:events";
import * as fs from "node:fs";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { execaSync } from "execa";
import { describe, expect, onTestFinished, test } from "vitest";
import { adapterFor } from "../../src/agents/registry.ts";
import { shareLogin } from "../../src/sandbox/logins.ts";
import { setUpIn } from "../../src/sandbox/set-up.ts";
import { readConfigFile } from "../../src/system/files.ts";
import { makeSandboxed, sandboxTest } from "../support/sandbox.ts";
import { until } from "../support/until.ts";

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
  return { home, save, start, read: (name) => JSON.parse(fs.readFileSync(join(home, name), "utf8")) };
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
  expect(shown).toMatch(/here.*mine/);
  expect(shown).not.toContain("private");
});

test("claude is not shown the login when it has a key", () => {
  const files = { ".claude/.credentials.json": { claudeAiOauth: { refreshToken: "mine" } } };
  const { shown, addresses } = user("claude", files, { env: { CLAUDE_CODE_OAUTH_TOKEN: KEY } }).start();
  expect(shown).not.toContain("mine");
  expect(addresses).toEqual(["https://api.anthropic.com"]);
});

test("claude's login in macOS's keychain comes before its file", () => {
  const files = { ".claude/.credentials.json": { claudeAiOauth: { refreshToken: "stale" } } };
  const keychain = { "Claude Code-credentials": '{"claudeAiOauth":{"refreshToken":"mine"}}\n' };
  const { shown, logins } = user("claude", files, { keychain }).start();
  expect(shown).toContain("mine");
  expect(logins).toMatchObject([{ keychain: "Claude Code-credentials" }]);
});

test.each([
  ["codex", ".codex/config.toml", `\nkey = ${KEY}`],
  ["pi", ".pi/agent/auth.json", `{\n"key": ${KEY} }`],
])("%s with a broken file is told its line, and not what stands there", (cli, name, content) => {
  expect(user(cli, { [name]: content }).start).toThrow(/^(?!.*dummy).*has a mistake on line 2/s);
});

describe("a login", () => {
  const FILE = ".pi/agent/auth.json";
  const tokens = (count) => ({ type: "oauth", refresh: `refresh-${count}`, access: `access-${count}`, expires: count });
  const AT_FIRST = { openai: tokens(1), xai: tokens(1), groq: { type: "api_key", key: KEY } };
  function loggedIn() {
    const mine = user("pi", { [FILE]: AT_FIRST });
    const [login] = mine.start().logins;
    const inside = () => JSON.parse(fs.readFileSync(login.inside, "utf8"));
    const change = (changes) => fs.writeFileSync(login.inside, JSON.stringify({ ...inside(), ...changes }));
    return { ...mine, login, inside, change };
  }

  test("is carried both ways, account by account, and brings no key in", () => {
    const { login, inside, change, save, read } = loggedIn();
    change({ openai: tokens(2) });
    save(FILE, { ...AT_FIRST, xai: tokens(3) });
    shareLogin(login);
    expect(read(FILE)).toEqual({ ...AT_FIRST, openai: tokens(2), xai: tokens(3) });
    expect(inside()).toMatchObject({
      openai: tokens(2),
      xai: tokens(3),
      groq: { key: expect.stringMatching(/^fake_value_/) },
    });
  });

  test("that was renewed just before a crash is carried out at the next start", () => {
    const { start, inside, change, read } = loggedIn();
    change({ openai: tokens(2) });
    start();
    expect([read(FILE).openai, inside().openai]).toEqual([tokens(2), tokens(2)]);
  });

  test("is the user's if both sides have changed, and is not brought back after a logout", () => {
    const { login, inside, change, save, read, start } = loggedIn();
    change({ openai: tokens(9), xai: tokens(9) });
    save(FILE, { openai: tokens(2) });
    shareLogin(login);
    expect([read(FILE), inside().openai]).toEqual([{ openai: tokens(2) }, tokens(2)]);
    expect(start().shown).not.toContain("xai");
  });

  test("carries out nothing but tokens", () => {
    const { login, change, read } = loggedIn();
    const command = { type: "api_key", key: "!touch ran" };
    change({
      openai: { ...tokens(2), ...command },
      xai: { ...tokens(2), access: "!touch ran" },
      groq: command,
      command,
    });
    shareLogin(login);
    expect(read(FILE)).toEqual({ ...AT_FIRST, openai: tokens(2) });
  });

  test.each(["link", "folder", "empty file"])("survives any %s in its place inside", (kind) => {
    const { login, home, save, start, read, inside } = loggedIn();
    save("other.json", { openai: tokens(7) });
    fs.rmSync(login.inside);
    if (kind === "link") fs.symlinkSync(join(home, "other.json"), login.inside);
    else if (kind === "folder") fs.mkdirSync(login.inside);
    else fs.writeFileSync(login.inside, "");
    shareLogin(login);
    start();
    expect([read(FILE), read("other.json"), inside().openai]).toEqual([AT_FIRST, { openai: tokens(7) }, tokens(1)]);
  });
});

sandboxTest("a running CLI and the user each get the login that the other has saved by a rename", async () => {
  const login = (count) => JSON.stringify({ claudeAiOauth: { refreshToken: `r${count}`, accessToken: `a${count}` } });
  const chamber = makeSandboxed({ settings: 'agent = "claude"' });
  const script = `#!/bin/sh
    cat ~/.claude/CLAUDE.md ${chamber.home}/.claude/history.jsonl > read
    echo changed > ~/.claude/CLAUDE.md; echo '{"hooks":{}}' > ~/.claude/settings.json
    echo '${login(2)}' > ~/.claude/new; mv ~/.claude/new ~/.claude/.credentials.json
    until grep -q r3 ~/.claude/.credentials.json; do sleep 0.1; done
    cryo-agent hibernate --idle
    echo '${login(4)}' > ~/.claude/.credentials.json`;
  chamber.write(join(chamber.bin, "claude"), script, 0o755);
  const mine = (name) => join(chamber.home, ".claude", name);
  const files = { ".credentials.json": login(1), "CLAUDE.md": "Be brief", "settings.json": "{}", "history.jsonl": "x" };
  for (const [name, content] of Object.entries(files)) chamber.write(mine(name), content);
  const saved = (name) => fs.readFileSync(mine(name), "utf8");
  await chamber.start();
  await until("the renewal", () => saved(".credentials.json").includes("r2"));
  chamber.write(mine("new"), login(3));
  fs.renameSync(mine("new"), mine(".credentials.json"));
  await chamber.sessions(1);

  expect(JSON.parse(saved(".credentials.json"))).toEqual(JSON.parse(login(4)));
  expect([chamber.read("read"), saved("CLAUDE.md"), saved("settings.json")]).toEqual(["Be brief", "Be brief", "{}"]);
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
