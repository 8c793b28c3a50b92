import { appendFileSync, chmodSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { makeChamber } from "../support/chamber.ts";
import { addOldMail, COUNTING_READS, oldReads } from "../support/old-files.ts";
import { until } from "../support/until.ts";

test("old mail is not looked at for a message, a status or a page of chat, with a channel on", async () => {
  const chamber = makeChamber({
    agent: 'cryo-agent reply "Fine."\ncryo-agent hibernate --idle',
    settings: '[notify]\ncommand = "cat >> piped"\n',
    env: COUNTING_READS,
  });
  for (const [n, folder] of ["inbox/archive", "outbox", "outbox/archive"].entries())
    addOldMail(chamber, `messages/${folder}`, 1000, n);
  const untilDelivered = (count) =>
    until("the channel", () => chamber.list("messages/outbox/archive").length === 1000 + count);
  await chamber.start(1);
  await untilDelivered(1);
  await chamber.request("messages", { limit: 1 });
  await chamber.status();

  const before = oldReads(chamber);
  expect(await chamber.ok("send", "--wait", "How is it going?")).toBe("Fine.");
  await untilDelivered(2);
  chamber.drop("by-hand.md", "And now?");
  await untilDelivered(3);
  expect((await chamber.request("messages", { limit: 10 })).data).toHaveLength(10);
  await chamber.ok("stop");
  expect(await chamber.json("status")).toMatchObject({ outbox: 1000, unread: 2003, channels: [{ waiting: 0 }] });
  expect(oldReads(chamber) - before).toBeLessThan(20);

  expect(await chamber.json("receive", "--new")).toHaveLength(2003);
  expect(await chamber.json("status")).toMatchObject({ unread: 0 });
});

test("a tick leaves a file that keeps growing to the next tick", async () => {
  const chamber = makeChamber({ settings: 'inbox_settle = "1s"\n', files: { "messages/inbox/whole.md": "Whole" } });
  const grow = () => appendFileSync(chamber.path("messages/inbox/growing.md"), "more\n");
  grow();
  const growing = setInterval(grow, 20);
  onTestFinished(() => clearInterval(growing));
  await chamber.ok("tick");
  expect(chamber.inbox()).toEqual(["growing.md"]);
  clearInterval(growing);
  await chamber.ok("tick");
  expect(chamber.inbox()).toEqual([]);
});

test("status and health name a folder through which no mail can pass, until it is put right", async () => {
  const chamber = await makeChamber().start(1);
  const aside = chamber.path("aside");
  const expectNamed = async (text) => {
    expect((await chamber.status()).attention).toContainEqual({ kind: "disk", text: expect.stringContaining(text) });
    expect(await chamber.cryo("health")).toMatchObject({ exitCode: 1, stdout: expect.stringContaining(text) });
  };
  for (const [folder, what] of [
    ["messages/inbox", "link"],
    ["messages/outbox", "file"],
    ["messages", "link"],
  ]) {
    renameSync(chamber.path(folder), aside);
    if (what === "link") symlinkSync(aside, chamber.path(folder));
    else chamber.write(folder, "");
    await expectNamed(`${folder}: it is a ${what}`);
    rmSync(chamber.path(folder));
    renameSync(aside, chamber.path(folder));
  }
  // No folder is closed to root.
  for (const folder of process.getuid() === 0 ? [] : ["messages/inbox", "messages/outbox", "messages"]) {
    chmodSync(chamber.path(folder), 0);
    await expectNamed(`${folder}: it can't be read`).finally(() => chmodSync(chamber.path(folder), 0o755));
  }
  chamber.drop("hello.md", "Hello");
  await chamber.sessions(2);
  await chamber.ok("health");
});
