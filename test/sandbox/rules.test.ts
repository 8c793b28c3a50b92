// What is worked out for a sandbox, with none made.

import * as fs from "node:fs";
import { join } from "node:path";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import { split } from "shlex";
import { expect, onTestFinished, test, vi } from "vitest";
import { explainFault } from "../../src/sandbox/faults.ts";
import { configFor, finishProfile } from "../../src/sandbox/helper/config.ts";
import { registryFiles, registryVariables } from "../../src/sandbox/registries.ts";
import { makeChamber } from "../support/chamber.ts";

test("the user's registries are carried in, and none of their logins", () => {
  const chamber = makeChamber({ bare: true });
  vi.stubEnv("HOME", chamber.home).stubEnv("XDG_CONFIG_HOME", "");
  onTestFinished(() => void vi.unstubAllEnvs());
  const files = {
    ".npmrc":
      "\uFEFFregistry = https://npm.example/\r\n//npm.example/:_authToken=dummy\r\n@acme:registry=https://a.example\r\n",
    ".config/pip/pip.conf":
      "[global]\nclient-cert = dummy\nextra-index-url =\n  https://me:dummy@one.example\n  https://two.example\nproxy = dummy\n",
    ".cargo/config.toml":
      '[registries.acme]\nindex = "sparse+https://crates.example/"\ntoken = "dummy"\n[env]\nKEY = "dummy"',
    ".config/uv/uv.toml": "not = toml = dummy",
  };
  for (const [name, text] of Object.entries(files)) chamber.write(join(chamber.home, name), text);

  expect(registryFiles({})).toMatchObject({
    ".npmrc": "registry = https://npm.example/\n@acme:registry=https://a.example",
    ".config/pip/pip.conf": "[global]\nextra-index-url =\n  https://one.example\n  https://two.example",
    ".cargo/config.toml": '[registries.acme]\nindex = "sparse+https://crates.example/"',
    ".config/uv/uv.toml": "",
    ".yarnrc": "",
  });
  expect(
    registryVariables({ GOPROXY: "https://me:dummy@go.example,direct", npm_config_registry: "x", NPM_TOKEN: "dummy" }),
  ).toEqual({ GOPROXY: "https://go.example,direct", npm_config_registry: "x" });
});

test("a kernel setting that bars the sandbox is named, with its new value", () => {
  const setting = (name) => (name === "kernel.apparmor_restrict_unprivileged_userns" ? "1" : null);
  expect(explainFault("bwrap: setting up uid map: Permission denied", setting)).toMatch(
    /sysctl -w kernel.apparmor_restrict_unprivileged_userns=0.*permissions = "workspace"/,
  );
  expect(explainFault("EMFILE: too many open files, watch '/etc'")).toContain("fs.inotify.max_user_instances");
});

test("the profile for macOS hides, locks and opens what the table says", async () => {
  const { root, home, dir } = makeChamber({ name: "home/a chamber", files: { ".cryo/env": "" } });
  const [data, tmpDir, endpoint] = [join(home, "data"), join(root, "tmp"), join(dir, ".cryo/endpoint")];
  for (const folder of [data, tmpDir, endpoint]) fs.mkdirSync(folder);
  const paths = Object.entries({
    "/": "read",
    [home]: "hidden",
    [dir]: "write",
    [join(dir, ".cryo")]: "hidden",
    [join(dir, "cryo.toml")]: "read",
    [data]: "read",
    [endpoint]: "write",
  }).map(([path, access]) => ({ path, access }));
  const order = { paths, hosts: [], secrets: [], vendorDir: join(root, "bin"), logins: [], inClear: [] };
  const platform = Object.getOwnPropertyDescriptor(process, "platform");
  Object.defineProperty(process, "platform", { value: "darwin" });
  let command = "";
  try {
    await SandboxManager.initialize(configFor(order, { tmpDir, ownHosts: [], hasUnixSockets: false }));
    command = finishProfile(await SandboxManager.wrapWithSandbox("true"), paths);
  } finally {
    await SandboxManager.reset();
    Object.defineProperty(process, "platform", platform);
  }
  const profile = split(command).find((word) => word.startsWith("(version 1)"));

  // In Seatbelt the last rule that fits decides.
  const rules = profile.split(/^(?=\()/m);
  const may = (operation, path) =>
    rules
      .filter((rule) => rule.split("\n")[0].includes(` ${operation}*`))
      .findLast((rule) => {
        const folders = [...rule.matchAll(/(require-not )?\(subpath "(.+?)"\)/g)].filter(([, , folder]) =>
          `${path}/`.startsWith(`${folder}/`),
        );
        return rule.trim() === `(allow ${operation}*)` || (folders.length > 0 && !folders.some(([, not]) => not));
      })
      ?.startsWith("(allow") === true;
  const access = (path) => ["file-read", "file-write"].filter((operation) => may(operation, path)).join();
  expect(
    [join(home, "diary"), join(dir, ".cryo/env"), "/usr/bin/git", data, join(dir, "cryo.toml"), dir, endpoint].map(
      access,
    ),
  ).toEqual(["", "", "file-read", "file-read", "file-read", "file-read,file-write", "file-read,file-write"]);
  expect(profile).toContain("(deny default");
  expect(profile).not.toContain("(allow network*)");
});
