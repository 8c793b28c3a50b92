import { execa } from "execa";
import { beforeEach, describe, expect, test } from "vitest";
import { CRYO, IDLE_AGENT, makeChamber } from "../support/chamber.ts";
import { skipOutsideCi } from "../support/skip.ts";
import { moveToSmallDisk, NO_SMALL_DISK } from "../support/small-disk.ts";
import { until } from "../support/until.ts";

const WAITS = "touch started; until [ -f go ]; do sleep 0.02; done";

describe("on a full tmpfs", () => {
  beforeEach((context) => skipOutsideCi(context, NO_SMALL_DISK));

  test("a request fails, the old state stands, and the daemon recovers when there is room", async () => {
    const chamber = makeChamber({ agent: `${WAITS}; ${IDLE_AGENT}`, settings: "backoff_base = 0.1" });
    const disk = await moveToSmallDisk(chamber);
    chamber.write("messages/inbox/question.md", "Still there?");
    await chamber.start();
    await chamber.untilFile("started");
    // So that the next session starts in the very look that saves this one's end.
    await chamber.request("wake");
    const before = chamber.read("timer.json");
    disk.fill();
    expect(await chamber.request("hibernate", { complete: true })).toMatchObject({
      ok: false,
      message: expect.stringMatching(/nothing has changed.*ENOSPC/),
    });
    expect(await chamber.cryo("send", "No room")).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining("ENOSPC"),
    });
    chamber.write("go", "");
    await chamber.untilStatus("the fault", ({ attention }) => attention[0]?.kind === "disk");
    expect(await chamber.cryo("health")).toMatchObject({ exitCode: 1, stdout: expect.stringMatching(/^disk: /) });
    expect([chamber.read("timer.json"), chamber.inbox()]).toEqual([before, ["question.md"]]);

    disk.free();
    expect((await chamber.sessions(2))[1]).toMatchObject({ outcome: "ok", messages: ["question.md"] });
    expect((await chamber.status()).attention).toEqual([]);
  });

  test("a tick that runs out of room exits 1, and the next one does the work", async () => {
    const chamber = makeChamber({ agent: `${WAITS}; ${IDLE_AGENT}`, settings: "backoff_base = 0.01" });
    const disk = await moveToSmallDisk(chamber);
    const tick = chamber.cryo("tick");
    await chamber.untilFile("started");
    disk.fill();
    chamber.write("go", "");
    expect(await tick).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("can't write") });
    disk.free();
    await until("the retry", async () => (await chamber.json("tick")).latest.outcome === "ok");
    expect(chamber.history().map(({ outcome }) => outcome)).toEqual(["interrupted", "ok"]);
  });

  test("stop and cancel work, and session numbers carry on", async () => {
    const chamber = makeChamber({ agent: `${WAITS}; ${IDLE_AGENT}`, settings: 'fallback_alert = "outbox"' });
    const disk = await moveToSmallDisk(chamber);
    await chamber.start();
    await chamber.untilFile("started");
    disk.fill();
    await chamber.ok("stop");
    expect(await chamber.processes()).toEqual([disk.holderPid]);
    disk.fill();
    await chamber.ok("stop");
    expect(await chamber.cryo("tick")).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("ENOSPC") });
    await chamber.ok("cancel");
    expect(chamber.exists("timer.json")).toBe(false);

    disk.free();
    chamber.write("go", "");
    expect(await chamber.json("tick")).toMatchObject({ session: 2 });
  });
});

test("under a file-size limit, a write that is cut short replaces nothing", async () => {
  const chamber = makeChamber();
  await chamber.ok("tick");
  const before = chamber.read("timer.json");
  const options = { cwd: chamber.dir, env: chamber.env, extendEnv: false, reject: false };
  const limited = (command) => execa("sh", ["-c", `ulimit -f 1; exec node "${CRYO}" ${command}`], options);
  expect(await limited("pause")).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("timer.json") });
  expect(chamber.read("timer.json")).toBe(before);
  expect(await limited("cancel")).toMatchObject({ exitCode: 0 });
  expect(await chamber.json("tick")).toMatchObject({ session: 2 });
});
