import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { makeChamber } from "../support/chamber.ts";
import { until } from "../support/until.ts";

const NUMBERING = 'cryo-agent reply "Answer $CRYO_SESSION"; cryo-agent hibernate --idle';

function collect(stream) {
  const collected = { text: "" };
  stream.on("data", (chunk) => {
    collected.text += chunk;
  });
  return collected;
}

test("send --wait prints this message's reply, or the summary, even where the inbox isn't watched", async () => {
  const chamber = await makeChamber({ agent: NUMBERING, settings: "watch_inbox = false" }).start(1);
  expect(await chamber.ok("send", "One?", "--wait")).toBe("Answer 2");
  chamber.setAgent('cryo-agent hibernate --complete --summary "All done"');
  expect(await chamber.json("send", "Two?", "--wait")).toMatchObject([{ from: "agent", body: "All done" }]);

  await until("the daemon to exit", async () => (await chamber.processes()).length === 0);
  expect(await chamber.cryo("send", "Three?", "--wait")).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining("waits for `cryo start`"),
  });
});

test("send --wait says what holds it up, outlasts a restart, and ends if its message is removed", async () => {
  const chamber = await makeChamber({ agent: NUMBERING }).start(1);
  await chamber.request("pause");
  const waiters = ["kept", "removed"].map((text) => chamber.cryo("send", text, "--wait"));
  const warnings = waiters.map(({ stderr }) => collect(stderr));
  await until("the warnings", () => warnings.every(({ text }) => text.includes("Still waiting. Paused.")));

  rmSync(chamber.path(`messages/inbox/${chamber.inbox().find((name) => name.includes("removed"))}`));
  expect(await waiters[1]).toMatchObject({ exitCode: 1, stderr: expect.stringContaining("was removed") });
  await chamber.ok("restart");
  await chamber.request("resume");
  expect(await waiters[0]).toMatchObject({ exitCode: 0, stdout: "Answer 2" });
});

test("receive --new --follow prints each message once, as it comes, whatever its date", async () => {
  const chamber = await makeChamber({ agent: NUMBERING }).start(1);
  expect(await chamber.ok("receive", "--new")).toContain("Answer 1");
  const follower = chamber.cryo("receive", "--new", "--follow", "--json");
  const output = collect(follower.stdout);
  for (const session of [2, 3]) {
    await chamber.request("send", { body: "More" });
    await until(`answer ${session}`, () => output.text.includes(`Answer ${session}`));
  }
  await until("them to count as read", () => chamber.read(".cryo/received").split("\n").length > 3);
  follower.kill();
  const { stdout } = await follower;
  expect(stdout.split("\n").map((line) => JSON.parse(line).body)).toEqual(["Answer 2", "Answer 3"]);

  chamber.write("messages/outbox/2020-01-01T00-00-00-000Z_late_1.md", "Written late");
  expect(await chamber.json("receive", "--new")).toMatchObject([{ body: "Written late" }]);
  expect(await chamber.json("receive")).toHaveLength(4);
});
