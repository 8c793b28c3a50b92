import { join } from "node:path";
import { execa } from "execa";
import { parse } from "plist";
import { expect, test } from "vitest";
import { notSaved, savedEnvironment } from "../../src/system/service/environment.ts";
import { launchd, renderAlarm } from "../../src/system/service/launchd.ts";
import { systemd } from "../../src/system/service/systemd.ts";
import { makeChamber } from "../support/chamber.ts";

const ODD = ["/a b/c", "/100%/%h %z", "/$HOME/${X}/$$", `/it's "so"`, "/back\\slash\\", "/<&amp;>", "/é\tü\nx", ";"];
const SERVICE = { id: "odd-1", argv: ["/bin/sh", ...ODD], env: { PATH: ODD.join(":"), TZ: "a=b" } };

test.runIf(process.platform === "linux")(
  "systemd-analyze accepts a unit with odd paths, and reads them as written",
  async () => {
    const chamber = makeChamber({ bare: true });
    chamber.write("cryo-odd.service", systemd.render(SERVICE));
    const verify = (env) =>
      execa("systemd-analyze", ["--user", "verify", "--man=no", chamber.path("cryo-odd.service")], {
        env: { HOME: chamber.home, XDG_RUNTIME_DIR: chamber.home, ...env },
        all: true,
      });
    expect((await verify({})).all).not.toContain("cryo-odd");
    // The dump shows the command after specifiers and quotes, and before variables.
    const { stdout } = await verify({ SYSTEMD_LOG_LEVEL: "debug" });
    expect(stdout).toContain(`Environment: PATH=${SERVICE.env.PATH}\n`);
    expect(stdout).toContain('Command Line: /bin/sh "/a b/c" "/100%/%h %z"');
    expect(stdout).toContain("KillMode: process");
  },
);

test("a plist parser reads odd paths as written", () => {
  expect(parse(launchd.render(SERVICE))).toEqual({
    Label: "cryo.odd-1",
    ProgramArguments: SERVICE.argv,
    EnvironmentVariables: SERVICE.env,
    RunAtLoad: true,
    KeepAlive: { SuccessfulExit: false },
    AbandonProcessGroup: true,
    ProcessType: "Interactive",
    ExitTimeOut: 20,
  });
});

test("launchd's alarm is in the machine's zone, and rounds down to the minute", () => {
  const order = { id: "odd-1", at: Date.parse("2030-12-31T15:07:59Z"), inbox: ODD[5], files: [ODD[1]] };
  expect(parse(renderAlarm(order, order.at - 600_500, "Asia/Tokyo", ""))).toMatchObject({
    Label: "cryo.odd-1.alarm",
    WatchPaths: [ODD[5], ODD[1]],
    StartCalendarInterval: { Month: 1, Day: 1, Hour: 0, Minute: 7 },
    StartInterval: 60,
  });
});

test.each([systemd, launchd])("$name reads back what it wrote, and nothing else", (manager) => {
  expect(manager.parse(manager.render(SERVICE))).toEqual({ argv: SERVICE.argv, env: SERVICE.env });
  expect(manager.parse("ExecStart=/bin/true")).toBeNull();
});

test("a service keeps places and languages, and no secret or relative folder", () => {
  const {
    PATH,
    HOME: _,
    ...rest
  } = savedEnvironment({
    PATH: "/opt/bin:.:node_modules/.bin::/opt/bin",
    TZ: "Asia/Tokyo",
    XDG_STATE_HOME: "/state",
    OPENAI_API_KEY: "not-a-real-key",
    DATABASE_URL: "postgres://db",
    no_proxy: "localhost",
    HTTPS_PROXY: "http://user:password@proxy.example",
  });
  expect(PATH).toBe(`/opt/bin:${join(process.execPath, "..")}`);
  expect(rest).toEqual({ TZ: "Asia/Tokyo", XDG_STATE_HOME: "/state", no_proxy: "localhost" });
});

test.each([
  ["ANTHROPIC_BASE_URL", "https://gateway.example/anthropic/v1", "kept"],
  ["GOOGLE_GEMINI_BASE_URL", "http://localhost:4000/", "kept"],
  ["GOOGLE_CLOUD_PROJECT", "my-project", "kept"],
  ["GEMINI_CLI_HOME", "/gemini", "kept"],
  ["PI_CODING_AGENT_DIR", "/pi", "kept"],
  ["AWS_PROFILE", "work", "kept"],
  ["ANTHROPIC_BASE_URL", "https://me:password@gateway.example", "named"],
  ["OPENAI_BASE_URL", "https://gateway.example/v1?key=1", "named"],
  ["OPENAI_BASE_URL", "https://gateway.example/0123456789abcdef0123/v1", "named"],
  ["ANTHROPIC_CUSTOM_HEADERS", "X-Key: 1", "named"],
  ["AWS_SECRET_ACCESS_KEY", "not-a-real-key", "named"],
  ["SSH_AUTH_SOCK", "/tmp/ssh-abc/agent.1", "named"],
  ["SSH_AUTH_SOCK", "/private/tmp/com.apple.launchd.abc/Listeners", "passed over"],
  ["EDITOR", "vi", "passed over"],
])("%s=%s is %s", (name, value, fate) => {
  const shell = { [name]: value };
  expect(savedEnvironment(shell)[name]).toBe(fate === "kept" ? value : undefined);
  expect(notSaved(shell)).toEqual(fate === "named" ? [name] : []);
});

test("launchd's alarm rings at its time, and otherwise only when the clock was put back or a path has changed", async () => {
  const chamber = makeChamber({ bare: true });
  chamber.addProgram("launchctl", '[ "$1" != kickstart ] || echo rang');
  chamber.addProgram("cksum", "echo unchanged");
  const ring = async (setInMs, dueInMs, seen) => {
    const order = { id: "odd-1", at: Date.now() + dueInMs, inbox: ODD[3], files: [] };
    const [program, ...args] = parse(renderAlarm(order, Date.now() + setInMs, "UTC", seen)).ProgramArguments;
    return (await execa(program, args, { env: chamber.env, extendEnv: false })).stdout;
  };
  expect(await ring(0, 3_600_000, "unchanged")).toBe("");
  expect(await ring(0, 3_600_000, "other")).toBe("rang");
  expect(await ring(-3_600_000, 0, "unchanged")).toBe("rang");
  expect(await ring(3_600_000, 7_200_000, "unchanged")).toBe("rang");
});
