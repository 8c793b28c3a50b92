import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { onTestFinished, vi } from "vitest";
import { toolCall } from "../../src/agents/reading/items.ts";
import { chamberPaths } from "../../src/chamber/paths.ts";
import { ensureSessionFolder, sessionFolder } from "../../src/chamber/sessions/folder.ts";
import { TranscriptWriter } from "../../src/chamber/sessions/transcript.ts";
import { checkpointAfter, checkpointBefore } from "../../src/checkpoints/session.ts";
import { makeChamber } from "../support/chamber.ts";

/** A chamber whose checkpoints are taken in this process, with the chamber's own HOME and PATH. */
export function makeFolder(files = {}) {
  const chamber = makeChamber({ files });
  for (const [name, value] of Object.entries({ ...chamber.env, XDG_STATE_HOME: "", XDG_CONFIG_HOME: "" }))
    if (name !== "TEST_ROOT" && name !== "TMPDIR") vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
  return Object.assign(chamber, {
    paths: chamberPaths(chamber.dir),
    sh: (script) => execFileSync("/bin/sh", ["-ec", script], { cwd: chamber.dir, env: chamber.env, encoding: "utf8" }),
    session: (number, work) =>
      session(chamberPaths(chamber.dir), number, typeof work === "string" ? () => chamber.sh(work) : work),
  });
}

/** `work` may return the tool calls of the session's transcript, each as [name, input]. */
export async function session(paths, number, work, options = {}) {
  const id = { number, mark: `run${number}` };
  const failure = await checkpointBefore(paths, id, { alwaysIn: ["memory.md"], ...options });
  const calls = await work();
  const showsCalls = Array.isArray(calls);
  if (showsCalls) {
    ensureSessionFolder(paths, number);
    const transcript = new TranscriptWriter(() => sessionFolder(paths, number));
    transcript.add(calls.map(([name, input]) => toolCall(name, input)));
    transcript.finish();
  }
  return failure ?? checkpointAfter(paths, id, { showsCalls, memoryFile: "memory.md" });
}

/** Every file below a folder with its permissions and bytes, by a name with one character for each byte. */
export function contents(dir, below = "") {
  const at = (name) => Buffer.concat([Buffer.from(`${dir}/`), Buffer.from(name, "latin1")]);
  const found = {};
  for (const child of fs.readdirSync(at(below), "latin1")) {
    const name = below + child;
    const stats = fs.lstatSync(at(name));
    if (name === ".cryo") continue;
    if (stats.isDirectory()) Object.assign(found, contents(dir, `${name}/`));
    else if (stats.isSymbolicLink()) found[name] = `link ${fs.readlinkSync(at(name), "latin1")}`;
    else found[name] = `${(stats.mode & 0o7777).toString(8)} ${fs.readFileSync(at(name), "latin1")}`;
  }
  return found;
}

export const GIT = "git -c user.name=t -c user.email=t@example.org";
