import { appendFileSync } from "node:fs";
import { expect, test } from "vitest";
import { Inbox } from "../../src/chamber/mail/inbox.ts";
import { makeChamber } from "../support/chamber.ts";
import { settingsFrom } from "../support/core.ts";

/** Times are in milliseconds, on a clock of the test's own. */
function watchedInbox() {
  const chamber = makeChamber({ files: { "messages/inbox/.keep": "" } });
  const inbox = new Inbox(chamber.path("messages/inbox"), settingsFrom);
  inbox.scan(0);
  const write = (name, at, isWhole = false) => {
    appendFileSync(chamber.path(`messages/inbox/${name}`), "more");
    inbox.refresh(name, at, isWhole);
  };
  return { inbox, write };
}

test.each([
  ["before", 900],
  ["just after", 1100],
])("a picture that is begun %s its caption holds it until it has settled", (_, begunAt) => {
  const { inbox, write } = watchedInbox();
  write("caption.md", 1000, true);
  for (const at of [begunAt, 1400, 2200]) write("photo.jpg", at);
  expect(inbox.view(2300)).toMatchObject({ count: 1, heldUntilAt: 3200 });
  expect(inbox.view(3200)).toMatchObject({ count: 2, heldUntilAt: null });
});

test("a file that never stops growing holds a message for only so long", () => {
  const { inbox, write } = watchedInbox();
  write("server.log", 900);
  write("question.md", 1000, true);
  write("server.log", 11_900);
  expect(inbox.view(11_950).heldUntilAt).toBe(12_000);
  expect(inbox.view(12_000)).toMatchObject({ count: 1, heldUntilAt: null });
});
