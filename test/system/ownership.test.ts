import { mkdtempSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { currentOwner, takeOwnership } from "../../src/system/ownership.ts";
import { identify, isAlive, isCheckable } from "../../src/system/processes.ts";

const HERE = { host: "a", machine: "id@a", boot: "1", namespace: "" };
const POD = { host: "news-0", machine: null, boot: "1", namespace: "pid:[7]" };
const FAR = { host: "far", machine: "other@far", boot: "2", namespace: "", lengthMs: 60_000 };
let dir = "";

beforeEach(() => {
  dir = mkdtempSync(join(tmpdir(), "cryo-owner-"));
});
afterEach(() => {
  vi.useRealTimers();
  rmSync(dir, { recursive: true });
});

const writeOwner = (fields) =>
  writeFileSync(join(dir, "owner.1"), JSON.stringify({ pid: 1, birth: "2:5", role: "daemon", home: 0, ...fields }));

test.for([
  ["this machine", HERE, HERE, true],
  ["this machine before a reboot", { ...HERE, boot: "0" }, HERE, true],
  ["this machine under an earlier name", { ...HERE, host: "b", machine: "id@b" }, HERE, true],
  ["a clone of this machine", { ...HERE, boot: "0", host: "b", machine: "id@b" }, HERE, false],
  ["this machine, seen from a sandbox", HERE, { ...HERE, namespace: "pid:[7]" }, false],
  ["this machine, seen from a sandbox with no /proc", HERE, { ...HERE, boot: "" }, false],
  ["this pod", POD, POD, true],
  ["a pod of the same name on another node", { ...POD, boot: "2" }, POD, false],
])("whether a pid from %s can be checked", ([, there, here, expected]) => {
  expect(isCheckable(there, here)).toBe(expected);
});

test("an owner elsewhere stands while it renews, whatever its clock and inode say, and no longer", async () => {
  vi.useFakeTimers({ toFake: ["performance"] });
  writeOwner({ claim: FAR });
  for (const stamp of [1000, 5, 4e9]) {
    utimesSync(join(dir, "owner.1"), stamp, stamp);
    expect(await takeOwnership(dir, "daemon")).toMatchObject({ isElsewhere: true });
    vi.advanceTimersByTime(59_999);
    expect(await takeOwnership(dir, "daemon")).toMatchObject({ owner: { claim: { host: "far" } } });
  }
  expect(await currentOwner(dir)).toBe(null);
  vi.advanceTimersByTime(1);
  const { ownership } = await takeOwnership(dir, "daemon");
  expect(ownership).toMatchObject({ hadLapsed: true, wasCopied: false });
  ownership.release();
});

test("a released claim is taken at once, and its owner knows of a successor that has come and gone", async () => {
  const first = (await takeOwnership(dir, "daemon")).ownership;
  first.release();
  expect(first.isLost()).toBe(false);
  (await takeOwnership(dir, "command")).ownership.release();
  expect(first.isLost()).toBe(true);
});

test("an owner file of the release is judged by its pid", async () => {
  const { pid, birth } = await identify(process.pid);
  writeOwner({ pid, birth: birth.replace(/pid:.*/, ""), home: statSync(dir).ino });
  expect(await takeOwnership(dir, "daemon")).toMatchObject({ owner: { pid }, isElsewhere: false });
  writeOwner({});
  (await takeOwnership(dir, "daemon")).ownership.release();
});

test("the same pid and start time in another namespace is another process", async () => {
  const { pid, birth } = await identify(process.pid);
  expect(await isAlive({ pid, birth: `${birth.replace(/pid:.*/, "")}pid:[7]` })).toBe(false);
});
