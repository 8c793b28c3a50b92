import { readdirSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { Chamber } from "../../../src/app/chamber.ts";
import { readChat } from "../../../src/app/queries/chat.ts";
import { Ledger } from "../../../src/chamber/channels/ledger.ts";
import { ensureLayout } from "../../../src/chamber/layout.ts";
import { countMessages, followBox, listBox } from "../../../src/chamber/mail/boxes.ts";
import { beforeChange, checkIndex } from "../../../src/chamber/mail/folder-index.ts";
import { countUnread, listUnread, markRead } from "../../../src/chamber/mail/unmarked.ts";
import { archiveSent, newPostmark, postLetter } from "../../../src/chamber/mail/write.ts";
import { chamberPaths } from "../../../src/chamber/paths.ts";
import { makeChamber } from "../../support/chamber.ts";
import { addOldMail } from "../../support/old-files.ts";
import { until } from "../../support/until.ts";

const namesOf = (entries) => entries.map(({ name }) => name);

async function aged() {
  const chamber = makeChamber();
  const paths = chamberPaths(chamber.dir);
  ensureLayout(paths);
  const old = ["inbox/archive", "outbox", "outbox/archive"].map((folder, n) =>
    addOldMail(chamber, `messages/${folder}`, 600, n),
  );
  await until("an index", () => listBox(paths, paths.outbox) && chamber.exists(".cryo/index/outbox-archive.json"));
  const post = () =>
    postLetter(
      paths,
      paths.outbox,
      { from: "agent", subject: "New", body: "New", fields: {} },
      newPostmark(Date.now()),
      null,
    );
  return { chamber, paths, old, post };
}

test("the index agrees with the plain files, whatever is done to either", async () => {
  const { chamber, paths, old, post } = await aged();
  const files = (folder) => chamber.list(`messages/${folder}`);
  const [read, followed, follow] = [new Set(), new Set(), followBox(paths, paths.outbox)];
  const ledger = new Ledger(paths, "webhook");
  ledger.update({ outbox: { backlog: old[1], sent: [], partly: null } });
  const receive = (names) => {
    markRead(paths, names);
    for (const name of names) read.add(name);
  };
  const overwriteIndex = (ending) => {
    for (const name of readdirSync(chamber.path(".cryo/index")))
      if (name.endsWith(ending)) chamber.write(`.cryo/index/${name}`, "{");
  };
  const steps = [
    post,
    () => archiveSent(paths, [post()]),
    () => receive(namesOf(listUnread(paths))),
    () => receive([post()]),
    () => archiveSent(paths, [old[1][7], files("outbox").at(-1)]),
    () => receive(["2099-01-01T00-00-00-000Z_future_1.md"]),
    post,
    () => chamber.write("messages/outbox/by-hand.md", "Hello"),
    () => archiveSent(paths, ["by-hand.md"]),
    () => rmSync(chamber.path(`messages/outbox/${old[1][3]}`)),
    () => chamber.write("messages/outbox/archive/2019-01-01T00-00-00-000Z_restored_1.md", "Restored"),
    () => overwriteIndex(".pages"),
    () => overwriteIndex(".json"),
    () => rmSync(chamber.path(".cryo/index"), { recursive: true }),
    () => receive(["by-hand.md", "by-hand.md"]),
    () => rmSync(chamber.path(".cryo/received")) ?? read.clear(),
    () => rmSync(chamber.path(".cryo/index"), { recursive: true }) ?? chamber.write(".cryo/index", "unwritable"),
    post,
  ];
  for (const step of steps) {
    step();
    const all = [...files("outbox"), ...files("outbox/archive")].sort();
    const unread = all.filter((name) => !read.has(name));
    expect(countUnread(paths), String(step)).toBe(unread.length);
    expect(namesOf(listUnread(paths)).sort()).toEqual(unread);
    expect(namesOf(listBox(paths, paths.outbox)).sort()).toEqual(all);
    expect(countMessages(paths, paths.outbox)).toBe(files("outbox").length);
    expect(namesOf(ledger.waiting()).sort()).toEqual(files("outbox").filter((name) => !name.includes("old-")));
    for (const { name } of follow()) followed.add(name);
    expect(all.filter((name) => !followed.has(name))).toEqual([]);
  }
});

test("pages of chat give every message once, in order", async () => {
  const { paths, old, post } = await aged();
  const all = [...old.flat().sort(), post()];
  const seen = [];
  for (let page = [null]; page.length > 0; seen.unshift(...page))
    page = namesOf(readChat(new Chamber(paths), { limit: 170, before: page[0], sinceAt: null }));
  expect(seen).toEqual(all);
  const since = readChat(new Chamber(paths), { limit: 200, before: null, sinceAt: Date.UTC(2020, 0) + 599 * 60_000 });
  expect(namesOf(since)).toEqual(all.slice(-3));
});

test("a hint mends the index for a file that came during cryo's own change, or was edited in place", async () => {
  const { chamber, paths } = await aged();
  const changed = beforeChange(paths, paths.outbox);
  chamber.write("messages/outbox/late.md", "Late");
  changed([], []);
  checkIndex(paths, paths.outbox, "late.md");
  await until(
    "a new index",
    () => countMessages(paths, paths.outbox) === 601 && chamber.exists(".cryo/index/outbox.json"),
  );
  utimesSync(chamber.path("messages/outbox/late.md"), 1, 1);
  checkIndex(paths, paths.outbox, "late.md");
  expect(listBox(paths, paths.outbox)[0].name).toBe("late.md");
});

test("a long backlog that an earlier version kept in the ledger moves out of it, and stays unsent", async () => {
  const { chamber, paths, old, post } = await aged();
  const first = new Ledger(paths, "webhook");
  first.update({});
  const path = chamber.path(".cryo/channels/webhook.json");
  writeFileSync(path, JSON.stringify({ ...first.entries, outbox: { backlog: old[1], sent: [], partly: null } }));
  const fresh = post();
  expect(namesOf(new Ledger(paths, "webhook").waiting())).toEqual([fresh]);
  new Ledger(paths, "webhook").update({});
  expect(statSync(path).size).toBeLessThan(1000);
  expect(namesOf(new Ledger(paths, "webhook").waiting())).toEqual([fresh]);
});
