import { readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { text } from "node:stream/consumers";
import { execaSync } from "execa";
import { expect, test } from "vitest";
import { CLIS, initSandboxed, outputOf } from "./clis.ts";
import { standInFor } from "./stand-in-hosts.ts";

const HOSTS = ["api.anthropic.com", "platform.claude.com", "chatgpt.com", "auth.openai.com", "*.googleapis.com"];

function jwt(name, exp) {
  const claims = { name, exp, email: "ada@example.com", "https://api.openai.com/auth": { chatgpt_account_id: "ada" } };
  const parts = [{ alg: "RS256" }, claims].map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"));
  return [...parts, `dummy-signature-${name}0`].join(".");
}
const [EXPIRED, RENEWED] = [jwt("expired", 1), jwt("renewed", 4e9)];
const OAUTH = { type: "oauth", refresh: "dummy-refresh-1", access: EXPIRED, expires: 1000, accountId: "ada" };

/** What each CLI has saved after a login long ago. The first file has the tokens. */
const LOGINS = {
  claude: {
    ".claude/.credentials.json": {
      claudeAiOauth: {
        accessToken: EXPIRED,
        refreshToken: "dummy-refresh-1",
        expiresAt: 1000,
        scopes: ["user:inference"],
      },
    },
  },
  codex: {
    ".codex/auth.json": {
      OPENAI_API_KEY: null,
      tokens: { id_token: EXPIRED, access_token: EXPIRED, refresh_token: "dummy-refresh-1", account_id: "ada" },
      last_refresh: "2020-01-01T00:00:00Z",
    },
    ".codex/config.toml": "analytics.enabled = false",
  },
  opencode: {
    ".local/share/opencode/auth.json": { openai: OAUTH },
    ".config/opencode/opencode.json": { share: "disabled" },
  },
  gemini: {
    ".gemini/oauth_creds.json": { access_token: EXPIRED, refresh_token: "dummy-refresh-1", expiry_date: 1000 },
    ".gemini/settings.json": {
      security: { auth: { selectedType: "oauth-personal" } },
      privacy: { usageStatisticsEnabled: false },
    },
  },
  pi: { ".pi/agent/auth.json": { "openai-codex": OAUTH }, ".pi/agent/settings.json": { transport: "sse" } },
};

/** The vendors renew a login, and refuse all work. */
async function startVendors(chamber, seen) {
  await standInFor(chamber, HOSTS, async (request, response) => {
    const body = await text(request);
    const answer = (status, json) =>
      response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(json));
    if (request.url === "/tokeninfo") return answer(200, { expires_in: 3600, scope: "all" });
    if (!request.url.endsWith("/token")) {
      if (request.method === "POST") seen.uses.push(request.headers.authorization);
      return answer(400, { error: { type: "invalid_request_error", message: "No work today" } });
    }
    seen.renewals.push(/dummy-refresh-\d/.exec(body)?.[0]);
    const rotated = request.headers.host.includes("google") ? {} : { refresh_token: "dummy-refresh-2" };
    answer(200, { access_token: RENEWED, id_token: RENEWED, expires_in: 36000, scope: "user:inference", ...rotated });
  });
}

test.each(CLIS)(
  "%s renews a subscription in the sandbox, with no real token inside, and the user's login stays valid",
  async (cli) => {
    const seen = { renewals: [], uses: [] };
    const chamber = await initSandboxed({ [cli]: null }, async (chamber) => {
      await startVendors(chamber, seen);
      for (const [name, content] of Object.entries(LOGINS[cli]))
        chamber.write(join(chamber.home, name), typeof content === "string" ? content : JSON.stringify(content));
    });
    chamber.write("cryo.toml", `backoff_base = 600\n${chamber.read("cryo.toml")}`);
    await chamber.start(1);

    expect(seen.renewals, outputOf(chamber)).toEqual(["dummy-refresh-1"]);
    expect(seen.uses).toContain(`Bearer ${RENEWED}`);
    const saved = readFileSync(join(chamber.home, Object.keys(LOGINS[cli])[0]), "utf8");
    expect(saved).toContain(cli === "gemini" ? "dummy-refresh-1" : "dummy-refresh-2");
    expect(saved).toContain(RENEWED);
    expect(saved).not.toContain("fake_login");
    expect((await chamber.request("tool.list")).data).toEqual([]);

    expect(chamber.read("cryo-agent.log")).not.toMatch(/dummy-(refresh|signature)/);
    // All that the CLI could write, as it left it. A new sandbox would write its copy of the login afresh.
    const holding = (pattern) =>
      execaSync("grep", ["-rlE", pattern, chamber.root], { reject: false }).stdout.split("\n");
    expect(holding("dummy-(refresh|signature)")).toEqual([join(chamber.home, Object.keys(LOGINS[cli])[0])]);
    expect(holding(`${RENEWED.split(".")[1]}.fake_login`).join()).toContain(basename(Object.keys(LOGINS[cli])[0]));
  },
);
