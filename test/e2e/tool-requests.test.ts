import { cpSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sendRequest } from "../../src/protocol/socket.ts";
import { makeAskingChamber } from "../support/asking-agent.ts";

const PUSH = { id: "a1", tool: "Bash", command: "git push origin main", rule: "Bash(git push origin main)" };

test("a denied call is shown once, allowed for one session, asked for again, denied, allowed and revoked", async () => {
  const chamber = await makeAskingChamber([PUSH.command]).start(1);
  expect(await chamber.json("allow")).toEqual([PUSH]);
  expect((await chamber.status()).attention).toMatchObject([{ kind: "permission", ...PUSH }, { kind: "denied" }]);
  for (const view of ["status", "report"]) expect((await chamber.ok(view)).match(/was denied/g)).toHaveLength(1);
  expect(await chamber.ok("__complete", "--", "cryo", "allow", "")).toContain("a1");

  const other = sendRequest(chamber.dir, { cmd: "tool.allow", request: "a1", rule: "Bash(git push)" });
  expect(await other.catch((error) => error)).toMatchObject({ code: "not_allowed" });
  await chamber.ok("allow", "A1", "--once");
  await chamber.sessions(2);
  expect(await chamber.json("allow", "--granted")).toEqual([]);
  await chamber.ok("wake");
  await chamber.sessions(3);
  expect(await chamber.json("allow")).toEqual([{ ...PUSH, id: "a2" }]);

  expect(await chamber.json("deny", "a2", "Not", "yet.")).toMatchObject({ ok: true });
  expect(await chamber.ok("status")).not.toContain("was denied");
  await chamber.ok("allow", "a2");
  await chamber.sessions(4);
  await chamber.ok("reload");
  expect(await chamber.json("allow", "--granted")).toEqual([{ id: "a2", rule: PUSH.rule, once_for: null }]);
  expect(await chamber.ok("__complete", "--", "cryo", "allow", "--revoke", "")).toContain("a2");
  await chamber.ok("allow", "--revoke", "a2");
  expect((await chamber.cryo("allow", "--revoke", "a2")).stderr).toContain("There is no grant a2");
  await chamber.ok("wake");
  await chamber.sessions(5);
  expect(chamber.read("ran")).toBe("2\n4\n");
});

test("a session can't decide, and grants follow a move, but neither a copy nor a new chamber at the same path", async () => {
  const chamber = await makeAskingChamber([PUSH.command]).start(1);
  chamber.write("also.sh", 'for verb in allow deny; do node "$(command -v cryo)" $verb a1 2>> refusals; done');
  await chamber.ok("wake");
  await chamber.sessions(2);
  expect(chamber.read("refusals").match(/a person's decision/g)).toHaveLength(2);
  await chamber.ok("stop");
  await chamber.ok("allow", "a1");

  const [copy, moved] = ["copy", "moved"].map((name) => join(chamber.root, name));
  const grantsIn = async (dir) => {
    const listed = await chamber.json("-C", dir, "allow", "--granted");
    // This takes ownership, and with it any grants.
    await chamber.ok("-C", dir, "pause");
    expect(await chamber.json("-C", dir, "allow", "--granted")).toEqual(listed);
    return listed.map(({ id }) => id);
  };
  cpSync(chamber.dir, copy, { recursive: true });
  expect(await grantsIn(copy)).toEqual([]);
  rmSync(copy, { recursive: true });
  renameSync(chamber.dir, moved);
  for (const name of ["cryo.toml", "plan.md", "timer.json"]) cpSync(join(moved, name), chamber.path(name));
  expect(await grantsIn(chamber.dir)).toEqual([]);
  expect(await grantsIn(moved)).toEqual(["a1"]);
});
