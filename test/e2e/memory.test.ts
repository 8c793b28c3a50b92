import { expect, test } from "vitest";
import { CRYO, CRYO_AGENT, makeChamber } from "../support/chamber.ts";
import { changesIn, KEEP_PROMPT, makeRepository, untilRuns } from "../support/loops.ts";

test("with no daemon, parallel writers lose nothing, repeat nothing and leak no secret", async () => {
  const chamber = makeChamber({
    settings: 'memory_file = "notes/kept.md"\nnotify.webhook = "${NOT_IN_THIS_SHELL}"',
    files: { ".cryo/env": "API_KEY=sk-12345678\n" },
  });
  const texts = ["One.", "One.", "One.", "Two.", "The key is sk-12345678."];
  const runs = await Promise.all(
    texts.map((text, n) => chamber.run(n % 2 ? CRYO : CRYO_AGENT, ["remember", text, "--json"])),
  );
  expect(runs.filter(({ stdout }) => JSON.parse(stdout).added)).toHaveLength(3);
  const lines = chamber.read("notes/kept.md").trimEnd().split("\n");
  expect(lines.map((line) => /^- \d{4}-\d\d-\d\d: (.*)/.exec(line)[1]).sort()).toEqual([
    "One.",
    "The key is [masked].",
    "Two.",
  ]);
});

test("what is remembered reaches main and a worktree, is in the checkpoint, and starts no watch", async () => {
  const chamber = makeChamber({
    agent: 'cryo-agent remember "Order $CRYO_SESSION."\ncryo-agent hibernate',
    settings: 'memory_file = "kept.txt"\ncheckpoints = true',
    files: {
      ".gitignore": "kept.txt\n",
      "loops/apart.toml": 'prompt = "Work."\nworktree = true\n',
      "loops/texts.toml": `watch = "*.txt"\nrun = '${KEEP_PROMPT}'\n`,
    },
  });
  await makeRepository(chamber);
  await chamber.start(1);
  await chamber.ok("remember", "Never on a Friday.");
  await chamber.request("loop.run", { name: "apart" });
  await untilRuns(chamber, "apart", 1);
  expect(chamber.prompt(2)).toMatch(/Order 1\..*Never on a Friday\./s);
  expect(chamber.read("kept.txt")).toContain("Order 2.");
  expect(await chamber.ok("diff", "1")).toMatch(/\+- .*Order 1\./);

  chamber.write("other.txt", "x");
  await untilRuns(chamber, "texts", 1);
  expect(changesIn(chamber, 3)).toEqual(["other.txt"]);

  chamber.write("kept.txt", "- An order.\n".repeat(5000));
  expect((await chamber.status()).attention).toContainEqual({
    kind: "memory",
    text: expect.stringContaining("48 KiB"),
  });
});

test("a follow-up has the last exchange whole, with its attachment", async () => {
  const [question, answer] = ["Q", "A"].map((mark) => `${mark}: a line\n`.repeat(300).trim());
  const chamber = makeChamber({
    agent: "cryo-agent reply - <answer.txt\ncryo-agent hibernate",
    files: { "answer.txt": answer, "messages/attachments/a.png": "png" },
  });
  chamber.drop("first.md", `---\nattachments: [messages/attachments/a.png]\n---\n${question}`);
  await chamber.start(1);
  chamber.drop("second.md", "And then?");
  await chamber.sessions(2);
  for (const part of [question, answer, `Attachment: ${chamber.path("messages/attachments/a.png")}`])
    expect(chamber.prompt(2)).toContain(part);
});

test("cryochamber's notes and summary are taken over once, and none is lost", async () => {
  const notes = Array.from({ length: 12 }, (_, n) => `[07:00:01] note: "Hive ${n} is well."\n`).join("");
  const log = `--- CRYO SESSION 4 | 2026-11-02T07:00:00Z ---\n${notes}[07:00:02] hibernate: plan complete, exit=0, summary="Weighed"\n--- CRYO END ---\n`;
  const chamber = makeChamber({ files: { "cryo.log": log, "timer.json": '{"session_number": 4, "pid": null}' } });
  await chamber.start(1);
  expect(chamber.prompt(5)).toMatch(/cryochamber-notes\.md.*Weighed.*Hive 11 is well\.\n/s);
  expect(chamber.read("cryochamber-notes.md")).toMatch(/session 4: Hive 0 is well.*Hive 11 is well/s);
  await chamber.ok("restart");
  await chamber.ok("wake");
  await chamber.sessions(2);
  expect(chamber.prompt(6)).toContain("Hive 11 is well.\n");
});

test("a quiet run delivers nothing", async () => {
  const chamber = makeChamber({
    agent: 'cryo-agent hibernate --summary "Run $CRYO_SESSION." $(test "$CRYO_SESSION" = 2 && echo --quiet)',
    files: { "loops/news.toml": 'prompt = "Look."\ndeliver = true\n' },
  });
  await chamber.start(1);
  for (const count of [1, 2]) {
    await chamber.request("loop.run", { name: "news" });
    await untilRuns(chamber, "news", count);
  }
  expect(chamber.outbox()).toEqual([expect.stringContaining("Run 3.")]);
});

test("search finds the lines of the memory, the latest first", async () => {
  const chamber = makeChamber({ files: { "memory.md": "- Pears on Monday\n- Plums\n- No PEARS after all\n" } });
  expect(await chamber.json("search", "pears")).toMatchObject([
    { kind: "memory", session: null, path: "memory.md", excerpt: "- No PEARS after all" },
    { excerpt: "- Pears on Monday" },
  ]);
});
