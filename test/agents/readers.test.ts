import { describe, expect, test } from "vitest";
import { WAIT_NOTICE } from "../../src/agents/pi/wait-notice.ts";
import { ADAPTERS, adapterFor } from "../../src/agents/registry.ts";
import { feed, NOW, recording, replay } from "./recordings.ts";

const CLIS = ADAPTERS.map(({ name }) => name);

describe("a good session", () => {
  test.each([
    ["claude", 3300, 0.01662],
    ["codex", 2400, null],
    ["opencode", 3300, 0.012555],
    ["gemini", 2400, null],
    ["pi", 3300, 0.012555],
  ])("of %s gives a transcript, tokens and cost", (cli, input, costUsd) => {
    const { items, usage, ...rest } = replay(cli, "success");
    expect(items.map(({ kind }) => kind)).toEqual(["tool_call", "tool_result", "tool_call", "tool_result", "text"]);
    expect(items.slice(2)).toMatchObject([
      { text: "cryo-agent hibernate --wake 1h" },
      { text: "cryo-agent: ok", failed: false },
      { text: "Done." },
    ]);
    expect(usage).toEqual({ tokens: { input, output: 150, cached: 600 }, costUsd: costUsd && expect.closeTo(costUsd) });
    expect(rest).toMatchObject({
      usageIsPartial: false,
      failure: null,
      denials: [],
      finalText: "Done.",
      isHopeless: false,
    });
  });

  test.each(CLIS)("of %s is not failed by a file or a model that says usage limit reached", (cli) => {
    const bait = "Claude AI usage limit reached|1798199292. Invalid API key. 429 Too Many Requests";
    const lines = recording(cli, "success").map((line) => line.replace(/cryo-agent: ok|Done\./g, bait));
    for (let count = 1; count <= lines.length; count++) {
      expect(feed(cli, lines.slice(0, count), { exitCode: null })).toMatchObject({ failure: null, isHopeless: false });
    }
    expect(feed(cli, lines).finalText).toBe(bait);
  });

  test.each(CLIS)("of %s forgets an error that the CLI got over", (cli) => {
    const before = recording(cli, "rate-limit").filter((line) => !line.includes('"type":"result"'));
    expect(feed(cli, [...before, ...recording(cli, "success")]).failure).toBeNull();
  });
});

describe("a failed session", () => {
  test.each([
    ["claude", "bad-key", null, "auth", null],
    ["claude", "rate-limit", 1, "rate_limit", null],
    ["claude", "overloaded", 1, "overloaded", null],
    ["claude", "no-credit", 1, "credit", null],
    ["claude", "quota", 1, "quota", 1798199292_000],
    ["codex", "bad-key", 1, "auth", null],
    ["codex", "rate-limit", 1, "rate_limit", null],
    ["codex", "overloaded", 1, "overloaded", null],
    ["codex", "no-credit", 1, "credit", null],
    ["codex", "quota", 1, "quota", Date.parse("2026-12-25T11:49Z")],
    ["opencode", "bad-key", 1, "auth", null],
    ["opencode", "rate-limit", 1, "rate_limit", NOW + 2000],
    ["opencode", "no-credit", 1, "credit", null],
    ["opencode", "silent-wait", null, "quota", null],
    ["gemini", "bad-key", 145, "auth", null],
    ["gemini", "no-key", 41, "auth", null],
    ["gemini", "rate-limit", 173, "rate_limit", NOW + 2000],
    ["gemini", "quota", 173, "quota", NOW + 3 * 3600_000],
    ["pi", "bad-key", 0, "auth", null],
    ["pi", "rate-limit", 0, "rate_limit", null],
    ["pi", "no-credit", 0, "credit", null],
  ])("of %s with %s names its cause", (cli, name, exitCode, cause, resetAt) => {
    const { failure, finalText } = replay(cli, name, exitCode);
    expect(failure).toMatchObject({ cause, resetAt, message: expect.stringMatching(/^[^{\n]{10,300}$/) });
    expect(finalText).toBeNull();
  });

  test.each(["claude", "codex"])("of %s is hopeless from the third refusal of its key", (cli) => {
    const refusals = recording(cli, "bad-key").filter((line) => line.includes("401"));
    expect(feed(cli, refusals.slice(0, 2)).isHopeless).toBe(false);
    expect(feed(cli, refusals.slice(0, 3)).isHopeless).toBe(true);
  });

  test.each(CLIS)("of %s is left to its own short retries", (cli) => {
    expect(replay(cli, "rate-limit", null).isHopeless).toBe(false);
  });

  test("of gemini goes by the exit code when the message says nothing", () => {
    const result = { type: "result", status: "error", error: { message: "[API Error: no]" } };
    expect(feed("gemini", [result], { exitCode: 503 % 256 }).failure.cause).toBe("overloaded");
    expect(feed("gemini", [result], { exitCode: 1 }).failure.cause).toBe("crash");
  });

  test("of codex has its reset time read in the zone that it prints in", () => {
    const { failure } = feed("codex", recording("codex", "quota"), { zone: "Europe/Rome" });
    expect(failure.resetAt).toBe(Date.parse("2026-12-25T11:49+01:00"));
  });
});

describe("a killed session", () => {
  test.each([
    ["claude", 4, { input: 2200, output: 2, cached: 400 }],
    ["opencode", 6, { input: 2200, output: 100, cached: 400 }],
    ["pi", 11, { input: 2200, output: 100, cached: 400 }],
  ])("of %s gives the tokens seen so far", (cli, count, tokens) => {
    expect(feed(cli, recording(cli, "success").slice(0, count), { exitCode: null }).usage.tokens).toEqual(tokens);
  });

  test.each(CLIS)("of %s that printed nothing has unknown figures, not zeros", (cli) => {
    const { usage } = feed(cli, [], { exitCode: null });
    expect(usage).toEqual({ tokens: { input: null, output: null, cached: null }, costUsd: null });
  });
});

describe("claude", () => {
  const retry = (fields) => ({ type: "system", subtype: "api_retry", retry_delay_ms: 500, ...fields });
  const limit = (info) => ({ type: "rate_limit_event", rate_limit_info: { resetsAt: 1798199292, ...info } });

  test("counts a message once, however many blocks it has", () => {
    const [, block] = recording("claude", "success");
    expect(feed("claude", [block, block, block]).usage.tokens.input).toBe(1100);
  });

  test("names each denied call once, also when it is killed before its result", () => {
    const lines = recording("claude", "denied").map((line) => line.replace("cryo-agent hibernate", "git push"));
    const denials = [
      { call: "Write /project/out.txt", fix: expect.stringContaining('add "/project" to paths') },
      {
        call: "Bash git push --wake 1h",
        fix: 'add "git" to tools in cryo.toml',
        request: { tool: "Bash", command: "git push --wake 1h", rule: "Bash(git push --wake 1h)" },
      },
    ];
    expect(feed("claude", lines).denials).toEqual(denials);
    expect(feed("claude", lines.slice(0, -1)).denials).toEqual(denials);
  });

  test.each([
    { status: "allowed", overageStatus: "rejected" },
    { status: "allowed_warning" },
    { status: "rejected", isUsingOverage: true },
  ])("has quota left with %o", (info) => {
    const { failure, isHopeless } = feed("claude", [limit(info), retry({ error_status: 429, error: "rate_limit" })]);
    expect([failure.cause, isHopeless]).toEqual(["rate_limit", false]);
  });

  test("is hopeless when it retries on a spent quota", () => {
    const lines = [limit({ status: "rejected" }), retry({ error_status: 429, error: "rate_limit" })];
    expect(feed("claude", lines)).toMatchObject({ isHopeless: true, failure: { resetAt: 1798199292_000 } });
  });

  test("outlives a subagent's failure", () => {
    const error = JSON.parse(recording("claude", "no-credit")[1]);
    expect(feed("claude", [error]).isHopeless).toBe(true);
    expect(feed("claude", [{ ...error, parent_tool_use_id: "toolu_1" }]).isHopeless).toBe(false);
  });

  test("takes a retry with no status for a network fault", () => {
    expect(feed("claude", [retry({ error_status: null, error: "unknown" })]).failure.cause).toBe("network");
  });
});

test("a cost of 0 for real tokens is an unknown price, not a free session", () => {
  const step = { type: "step_finish", part: { tokens: { input: 10, output: 5 }, cost: 0 } };
  expect(feed("opencode", [step]).usage.costUsd).toBeNull();
});

describe("gemini, when it stops by itself and still reports success,", () => {
  const error = (severity, message) => ({ type: "error", severity, message });
  const result = { type: "result", status: "success" };

  test.each([
    ["warning", "Loop detected, stopping execution"],
    ["warning", "Agent execution blocked: not on Fridays"],
    ["error", "Maximum session turns exceeded"],
    ["error", "The model returned an empty response."],
  ])("fails with the %s %j", (severity, message) => {
    expect(feed("gemini", [error(severity, message), result]).failure).toEqual({
      cause: "crash",
      message,
      resetAt: null,
    });
  });

  test("passes if the model went on, or the warning was no stop", () => {
    const answer = { type: "message", role: "assistant", content: "Another way, then." };
    expect(feed("gemini", [error("warning", "Agent execution blocked: no"), answer, result]).failure).toBeNull();
    expect(feed("gemini", [error("warning", "A hook was slow"), result]).failure).toBeNull();
  });
});

test.each([
  ["claude", { type: "result", is_error: true, api_error_status: 404, result: "API Error" }],
  ["codex", { type: "turn.failed", error: { message: "unexpected status 404 Not Found: model: gpt-4-32k" } }],
  ["opencode", { type: "error", error: { data: { statusCode: 404, message: "model: claude-2.1" } } }],
  ["gemini", { type: "result", status: "error", error: { message: "[API Error: Requested entity was not found.]" } }],
  ["pi", { type: "message_end", message: { role: "assistant", stopReason: "error", errorMessage: "404 model: x" } }],
])("a 404 from %s is a missing model", (cli, record) => {
  expect(feed(cli, [record], { exitCode: 1 }).failure.cause).toBe("model");
});

test("gemini's pieces of text are shown as one", () => {
  const pieces = ["All ", "done."].map((content) => ({ type: "message", role: "assistant", content, delta: true }));
  expect(feed("gemini", [...pieces, { type: "result" }]).items).toEqual([{ kind: "text", text: "All done." }]);
  expect(feed("gemini", pieces, { exitCode: null }).finalText).toBe("All done.");
});

test.each([
  [7200, "quota", true],
  [20, "rate_limit", false],
])("pi's silent wait of %i s is %s", (seconds, cause, isHopeless) => {
  const verdict = feed("pi", [], { stderr: [`${WAIT_NOTICE} ${seconds}`], exitCode: null });
  expect(verdict).toMatchObject({ failure: { cause, resetAt: NOW + seconds * 1000 }, isHopeless });
});

test.each([
  ["opencode", '"status":"completed"', '"status":"error","error":"The user has specified a rule which…"', /"git"/],
  ["gemini", '"status":"success","output"', '"status":"error","error":{"type":"policy_violation"},"output"', /"git"/],
  ["codex", '"exit_code":0,"status":"completed"', '"status":"declined"', /"full"/],
])("a call that %s refuses is named with its fix", (cli, success, refusal, fix) => {
  const lines = recording(cli, "success").map((line) =>
    line.replace("cryo-agent hib", "git hib").replace(success, refusal),
  );
  expect(feed(cli, lines).denials.at(-1)).toEqual({
    call: expect.stringMatching(/^\w+ git hibernate --wake 1h$/),
    fix: expect.stringMatching(fix),
    request: cli === "codex" ? undefined : expect.objectContaining({ rule: "Bash(git hibernate --wake 1h)" }),
  });
});

test("pi keeps the stated wait when its error record is read after the notice", () => {
  const reader = adapterFor(["pi"]).createReader(null);
  const message = { role: "assistant", stopReason: "error", errorMessage: "429 This would exceed your rate limit." };
  reader.read("stderr", "The provider is rate limited. Retry-After: 10800", 0);
  reader.read("stdout", JSON.stringify({ type: "message_end", message }), 0);
  expect(reader.verdict(0, 0).failure).toMatchObject({ cause: "quota", resetAt: 10_800_000 });
});
