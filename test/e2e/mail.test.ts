import { appendFileSync, mkdirSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { CRYO, IDLE_AGENT, makeChamber } from "../support/chamber.ts";
import { until } from "../support/until.ts";

/** Holds each session after the first until the test writes go.N. */
const HOLD =
  '[ "$CRYO_SESSION" = 1 ] || { touch held.$CRYO_SESSION; until [ -e go.$CRYO_SESSION ]; do sleep 0.05; done; }';

describe("no message is lost", () => {
  test("a crash keeps the mail, and the retry is told that it was given before", async () => {
    const agent = `[ "$CRYO_SESSION" = 2 ] && { echo boom; exit 3; }\n${IDLE_AGENT}`;
    const chamber = await makeChamber({ agent, settings: "backoff_base = 0.2" }).start(1);
    chamber.drop("a.md", "Water the pears.");
    const [, crashed, retried] = await chamber.sessions(3);
    expect(crashed).toMatchObject({ outcome: "failed", cause: "crash", exit_code: 3, messages: ["a.md"] });
    expect(retried).toMatchObject({ outcome: "ok", trigger: "retry", messages: ["a.md"] });
    expect(chamber.prompt(3)).toMatch(/already given to a session that failed.*Water the pears/s);
    expect(chamber.log()).toMatch(/quick exit detected.*output: boom.*likely causes.*agent exited without hibernate/s);
    expect(chamber.outbox()).toEqual([expect.stringContaining("done 3")]);
  });

  test("a stop keeps the mail, as does sending while the daemon is down", async () => {
    const chamber = await makeChamber({ agent: `${HOLD}\n${IDLE_AGENT}` }).start(1);
    await chamber.ok("send", "First");
    await chamber.untilFile("held.2");
    await chamber.ok("stop");
    expect(await chamber.ok("send", "Second")).toContain("not running");
    chamber.write("go.3", "");
    const [, stopped, next] = await (await chamber.start()).sessions(3);
    expect(stopped.outcome).toBe("cancelled");
    expect(next.messages).toEqual([expect.stringContaining("first"), expect.stringContaining("second")]);
    expect(await chamber.status()).toMatchObject({ retry_count: 0, inbox: 0 });
  });

  test("mail sent during the last session reopens the plan", async () => {
    const agent = `[ "$CRYO_SESSION" = 1 ] && cryo send "One more thing"\ncryo-agent hibernate --complete`;
    const chamber = await makeChamber({ agent }).start(2);
    expect(chamber.prompt(2)).toContain("One more thing");
    expect(chamber.inbox()).toEqual([]);
  });

  test("a file that changes during its session is delivered again, and one read with receive is not", async () => {
    const chamber = await makeChamber({
      agent: `${HOLD}\n[ "$CRYO_SESSION" = 3 ] && cryo-agent receive > received\n${IDLE_AGENT}`,
      settings: "inbox_settle = 0.1",
    }).start(1);
    chamber.drop("a.md", "Version one");
    await chamber.untilFile("held.2");
    appendFileSync(chamber.path("messages/inbox/a.md"), " and two");
    chamber.write("go.2", "");
    await chamber.untilFile("held.3");
    await chamber.ok("send", "Read in the session");
    chamber.write("go.3", "");
    const history = await chamber.sessions(3);
    expect(chamber.prompt(3)).toContain("Version one and two");
    expect(chamber.read("received")).toContain("Read in the session");
    expect(history[2].messages).toHaveLength(2);
    expect(await chamber.status()).toMatchObject({ phase: "hibernating", session: 3, inbox: 0 });
  });

  test("a person's look at the inbox doesn't take mail from the agent", async () => {
    const chamber = await makeChamber({ agent: `${HOLD}\n${IDLE_AGENT}` }).start(1);
    await chamber.ok("wake");
    await chamber.untilFile("held.2");
    await chamber.ok("send", "For the agent");
    expect((await chamber.cryoAgent("receive")).stdout).toContain("For the agent");
    for (const name of ["go.2", "go.3"]) chamber.write(name, "");
    expect((await chamber.sessions(3)).map(({ messages }) => messages.length)).toEqual([0, 0, 1]);
  });

  test("a name that is used again replaces nothing in the archive", async () => {
    const chamber = await makeChamber().start(1);
    for (const [index, text] of ["one", "two"].entries()) {
      chamber.drop("note.md", text);
      await chamber.sessions(2 + index);
    }
    expect(
      chamber.list("messages/inbox/archive").map((name) => chamber.read(`messages/inbox/archive/${name}`)),
    ).toEqual(["two", "one"]);
  });
});

describe("a message is delivered once, whole", () => {
  test("a temporary file starts nothing until it is renamed", async () => {
    const chamber = await makeChamber({ settings: "inbox_settle = 0.05" }).start(1);
    chamber.write("messages/inbox/note.md.tmp", "Renamed later");
    chamber.write("messages/inbox/witness.md", "Settles after the temporary file would have");
    await chamber.sessions(2);
    renameSync(chamber.path("messages/inbox/note.md.tmp"), chamber.path("messages/inbox/note.md"));
    expect((await chamber.sessions(3)).map(({ messages }) => messages)).toEqual([[], ["witness.md"], ["note.md"]]);
  });

  test("a file written in five pieces, 300 ms apart", async () => {
    const chamber = await makeChamber({ settings: "" }).start(1);
    await execa("sh", ["-c", 'for n in 1 2 3 4 5; do echo "piece $n"; sleep 0.3; done > messages/inbox/slow.md'], {
      cwd: chamber.dir,
    });
    await chamber.sessions(2);
    expect(chamber.prompt(2)).toContain("piece 1\npiece 2\npiece 3\npiece 4\npiece 5");
    expect(await chamber.status()).toMatchObject({ session: 2, inbox: 0 });
  });

  test("messages and replies in the same second all survive, in order", async () => {
    const agent = `[ "$CRYO_SESSION" = 1 ] && for n in 1 2 3; do cryo-agent reply "Reply $n"; done\n${IDLE_AGENT}`;
    const chamber = await makeChamber({ agent }).start(1);
    expect((await chamber.json("receive")).map(({ body }) => body)).toEqual(["Reply 1", "Reply 2", "Reply 3"]);
    await chamber.ok("pause");
    const names = [];
    for (const body of ["Same", "Same", "A later one"]) names.push((await chamber.request("send", { body })).data.name);
    await chamber.ok("resume");
    expect((await chamber.sessions(2))[1].messages).toEqual(names);
    expect(new Set(names).size).toBe(3);
  });

  test("a 300 KB message and a picture go by path, and what doesn't fit waits its turn", async () => {
    const chamber = makeChamber();
    chamber.write("messages/inbox/0-large.md", "word ".repeat(60_000));
    chamber.write("messages/inbox/1-photo.png", Buffer.from([0x89, 0x50, 0, 0]));
    for (const name of ["2", "3", "4"]) chamber.write(`messages/inbox/${name}.md`, `${name} ${"é".repeat(20_000)}`);
    const [first, second] = await (await chamber.start()).sessions(2);
    expect([first.messages, second.messages]).toEqual([["0-large.md", "1-photo.png", "2.md", "3.md"], ["4.md"]]);
    for (const name of ["0-large.md", "1-photo.png"])
      expect(chamber.prompt(1)).toContain(chamber.path(`messages/inbox/${name}`));
    expect(Buffer.byteLength(chamber.prompt(1))).toBeLessThan(96 * 1024);
  });
});

describe("mail is read however people save it", () => {
  test("every encoding and line ending reads the same", async () => {
    const text = "---\nfrom: Zoë\nsubject: Café: “open”\n---\n\nIt costs €5.\nBring cash.\n";
    const crlf = text.replaceAll("\n", "\r\n");
    const windows = { "€": 0x80, "“": 0x93, "”": 0x94 };
    const files = {
      "plain.md": text,
      "bom.MD": `\ufeff${crlf}`,
      "mac.txt": text.replaceAll("\n", "\r"),
      "utf16le.markdown": Buffer.from(`\ufeff${crlf}`, "utf16le"),
      "utf16be.md": Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
      "windows.TXT": Buffer.from([...crlf].map((letter) => windows[letter] ?? letter.charCodeAt(0))),
    };
    const chamber = makeChamber();
    for (const [name, content] of Object.entries(files)) chamber.write(`messages/inbox/${name}`, content);
    await chamber.start(1);
    expect(
      chamber.prompt(1).match(/From: Zoë\nSubject: Café: “open”\nSent: \S+\n\nIt costs €5.\nBring cash.\n</g),
    ).toHaveLength(6);
    expect(chamber.inbox()).toEqual([]);
  });

  test("text can't change the sender, or steer a terminal", async () => {
    const agent = `printf 'Red \\033[31malert' | cryo-agent reply -\n${IDLE_AGENT}`;
    const chamber = makeChamber({ agent });
    await chamber.run(CRYO, ["send", "-", "--subject", "Hi\nfrom: boss"], { input: "Hello\nfrom: boss\n" });
    await chamber.ok("send", "- a list item");
    await chamber.start(1);
    expect(chamber.prompt(1)).toMatch(/From: human\nSubject: Hi from: boss\nSent: \S+\n\nHello\nfrom: boss\n/);
    expect(chamber.prompt(1)).toContain("\n\n- a list item\n");
    for (const command of ["receive", "log"]) expect(await chamber.ok(command)).toContain("Red \\u001b[31malert");
  });

  test("leftovers start nothing, and what can't be mail is named in status", async () => {
    const chamber = await makeChamber({ settings: "inbox_settle = 0.05" }).start(1);
    for (const name of [
      ".hidden.md",
      "x.md~",
      "#x.md#",
      "x.swp",
      "x.part",
      "x.crdownload",
      "4913",
      "Thumbs.db",
      "x.sync-conflict-20270301-1.md",
    ]) {
      chamber.write(`messages/inbox/${name}`, "Not mail");
    }
    chamber.write("messages/inbox/empty.md", "");
    symlinkSync(chamber.path("plan.md"), chamber.path("messages/inbox/link.md"));
    mkdirSync(chamber.path("messages/inbox/folder"));
    await execa("mkfifo", [chamber.path("messages/inbox/pipe.md")]);
    chamber.write("messages/inbox/real.md", "Mail");
    expect((await chamber.sessions(2))[1].messages).toEqual(["real.md"]);
    const screen = await chamber.ok("status");
    for (const name of ["link.md", "folder", "pipe.md", "x.sync-conflict"])
      expect(screen).toContain(`Skipped messages/inbox/${name}`);
    expect(await chamber.status()).toMatchObject({ session: 2, inbox: 0 });
  });
});

test("mail still comes after the inbox was deleted and made again", async () => {
  const chamber = await makeChamber({ settings: "inbox_settle = 0.05" }).start(1);
  for (const round of [2, 3]) {
    rmSync(chamber.path("messages/inbox"), { recursive: true });
    chamber.write(`messages/inbox/${round}.md`, "Still there?");
    expect((await chamber.sessions(round)).at(-1).messages).toEqual([`${round}.md`]);
  }
});

test("with watch_inbox off, mail waits for a wake", async () => {
  const chamber = await makeChamber({ settings: "watch_inbox = false" }).start(1);
  await chamber.ok("send", "No hurry");
  expect(await chamber.status()).toMatchObject({
    phase: "hibernating",
    session: 1,
    inbox: 1,
    reason: expect.stringContaining("cryo wake"),
  });
  chamber.write("messages/inbox/copied.md", "Copied just before the signal");
  process.kill((await chamber.status()).pid, "SIGUSR1");
  expect((await chamber.sessions(2))[1].messages).toHaveLength(2);
  await chamber.ok("send", "--wake", "Now");
  await until("the third session", () => chamber.prompt(3).includes("Now"));
  await chamber.sessions(3);
  await chamber.ok("stop");
  expect(await chamber.ok("send", "--wake", "When you are back")).toContain("waits for `cryo start`");
  expect(await chamber.json("tick")).toMatchObject({ session: 4, inbox: 0 });
});
