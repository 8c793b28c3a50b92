// biome-ignore-all lint/suspicious/noTemplateCurlyInString: settings name their variables so
import { expect, test } from "vitest";
import { chamberPaths } from "../../src/chamber/paths.ts";
import { parseConfig } from "../../src/chamber/settings/config.ts";
import { knownSecrets, maskDiff, Secrets } from "../../src/chamber/settings/secrets.ts";
import { NO_OVERRIDES } from "../../src/core/state/state.ts";
import { makeChamber } from "../support/chamber.ts";

const configOf = (files) =>
  parseConfig({ files: { "cryo.toml": "", ...files }, hasPlan: true, overrides: NO_OVERRIDES, loadedAt: 0 }, []);
const secretsOf = (env) => knownSecrets(configOf({ ".cryo/env": env }), {});

test.each([
  ["PGPASSWORD=dummy-0123", "dummy-0123", "[masked]"],
  ["MYSQL_PWD=dummy-0123", "dummy-0123", "[masked]"],
  ["API_KEY=dummy+01/23=", "?k=dummy%2B01%2F23%3D", "?k=[masked]"],
  ["DB=postgres://app:dummy%40-0123@db/app", "dummy%40-0123 or dummy@-0123", "[masked] or [masked]"],
  ["DB=mongodb://app:dummy@0123@a:1,b:2/app", "dummy@0123", "[masked]"],
  ["CACHE=redis://:pw@cache", "redis://:pw@cache, pw", "redis://:[masked]@cache, pw"],
  ["DB=postgres://postgres:postgres@db", "postgres://postgres:postgres@db", "postgres://postgres:[masked]@db"],
  ["DB='Server=db;Password=dummy-0123;'", "dummy-0123", "[masked]"],
  ["FEED=https://a.example/rss?page=12345678&token=dummy-0123", "12345678 dummy-0123", "12345678 [masked]"],
  ["REMOTE=https://dummy_0123456789abcdef@a.example/r", "dummy_0123456789abcdef", "[masked]"],
  ["RPC=https://a.example/v2/dummy0123456789abcdef", "/v2/dummy0123456789abcdef", "/v2/[masked]"],
  [
    "SLACK_WEBHOOK=https://a.example/services/T1/B2",
    "a.example services a.example/services/T1/B2",
    "a.example services [masked]",
  ],
])("%s is masked", (env, text, masked) => {
  expect(secretsOf(env).mask(text)).toBe(masked);
});

test.each([
  "SSH_KEY_PATH=/srv/deploy/id_ed25519",
  "GOOGLE_APPLICATION_CREDENTIALS=~/keys/app.json",
  "GIT_AUTHOR_NAME=Somebody-Long",
  "OLDPWD=/srv/chamber",
  "REPO=https://a.example/acme/a-long-project-name-2024",
  "REMOTE=ssh://git@a.example/acme",
  "NTFY_SERVER=https://ntfy.example/",
])("%s is no secret", (env) => {
  expect(secretsOf(env).mask(env)).toBe(env);
});

test("a password that is a mere word is masked, but refuses nothing", () => {
  const secrets = secretsOf("POSTGRES_PASSWORD=postgres\nAPI_KEY=dummy-0123");
  expect(secrets.mask("postgres")).toBe("[masked]");
  expect(secrets.maskKeys("postgres dummy-0123")).toBe("postgres [masked]");
  expect(secrets.areIn("pg_isready -U postgres")).toBe(false);
  expect(secrets.areIn(Buffer.from("a dummy-0123", "utf16le"))).toBe(true);
});

test("a text file in any encoding keeps its other bytes", () => {
  const masked = secretsOf("API_KEY=dummy-0123").maskBytes(Buffer.from("caf\xe9 dummy-0123\r\n", "latin1"));
  expect(masked.toString("latin1")).toBe("caf\xe9 [masked]\r\n");
});

test("a diff hides keys that were never loaded, and leaves code alone", () => {
  const { dir } = makeChamber({ bare: true, files: { ".cryo/env": "NEW_KEY=dummy-unloaded" } });
  const code = 'diff --git a/a.py b/a.py\n+key = "an ordinary value"\n';
  const settings = [
    "diff --git a/cryo.toml b/cryo.toml",
    '-env = { A_KEY = \'dummy-0001\', "B_TOKEN" = "dummy-0002", C_KEY = "${A_REFERENCE}" }',
    '+D_KEY = """\n+dummy-0003\n+"""',
    '+E_KEY = "dummy-0004',
    '+notify.webhook = "https://a.example/dummy"',
    '+command = "curl -d @- https://a.example/dummy-too"',
    "diff --git a/web/.env.local b/web/.env.local",
    "+F_KEY=dummy-0005",
    "+# dummy-unloaded\n",
  ].join("\n");
  const masked = maskDiff(chamberPaths(dir), configOf({}), code + settings);
  expect(masked).not.toContain("dummy");
  expect(masked).toContain(code);
  expect(masked).toContain("{A_REFERENCE}");
});

test("output is masked alike wherever it is cut into pieces", () => {
  const secrets = new Secrets(["abab-dummy-ab", "abab-dummy-ab-longer", "schlüssel-0123", ":pw@"]);
  const text = "ababab-dummy-ab abab-dummy-ab-longer, schlüssel-0123 a:pw@b abab-dum";
  const bytes = Buffer.from(text);
  for (let size = 1; size <= bytes.length; size++) {
    const [masked, pieces] = [secrets.stream(), []];
    for (let at = 0; at < bytes.length; at += size)
      pieces.push(masked(bytes.subarray(at, at + size), at + size >= bytes.length));
    expect(Buffer.concat(pieces).toString()).toBe("ab[masked] [masked], [masked] a:[masked]@b abab-dum");
  }
});
