import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { RECORDINGS } from "../../agents/recordings.ts";
import { IDLE_AGENT, makeChamber } from "../../support/chamber.ts";
import { until } from "../../support/until.ts";
import { click, expectToFit, openPage, PHONE, region, see } from "./browser.ts";

const tap = (scope, name, role = "button") => scope.getByRole(role, { name }).first().tap();
const topOf = async (locator) => (await locator.boundingBox()).y;

async function search(page, text) {
  await page.getByRole("searchbox").fill(text);
  await tap(page, "Search");
}

/** Waits until it is on the screen, with nothing over it. */
const inSight = (locator) =>
  until("it to be in sight", () =>
    locator.evaluate((element) => {
      const [{ x, y, width, height }] = element.getClientRects();
      return element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    }),
  );

/** A message's file, sent so many minutes ago. */
function sent(minutes, body, fields = "", box = "outbox") {
  const at = new Date(Date.now() - minutes * 60_000).toISOString();
  return { [`messages/${box}/${at.replace(/[:.]/g, "-")}_note.md`]: `---\ntimestamp: ${at}\n${fields}---\n\n${body}` };
}

test("text that each CLI and an ACP agent wrote or edited is found in its call, among its neighbours", async () => {
  const agents = ["claude", "codex", "gemini", "opencode", "pi", "acp"];
  const loop = (name) => `prompt = "Work"\nagent = "${name}"\n${name === "acp" ? 'protocol = "acp"' : ""}`;
  const chamber = makeChamber({
    settings: "checkpoints = true",
    files: Object.fromEntries(agents.map((name) => [`loops/${name}.toml`, loop(name)])),
  });
  // Each does to the files what the recorded one did.
  const work =
    "printf 'ten pears\\ntwo quinces\\none fig\\n' > order.txt; printf 'pears 4\\nmedlars 3\\nplums 2\\n' > prices.txt";
  for (const name of agents) {
    const recorded = readFileSync(join(RECORDINGS, name, "edits.stdout"), "utf8");
    chamber.write(`../${name}.stdout`, recorded.replaceAll("/home/user/orchard", chamber.dir));
    chamber.addProgram(name, `${work}; cat ../${name}.stdout${name === "acp" ? "; cat > /dev/null" : ""}`);
  }
  await chamber.start(1);
  for (const [index, name] of agents.entries()) {
    chamber.write("prices.txt", "pears 4\napples 3\nplums 2\n");
    chamber.write("order.txt", "");
    await chamber.request("loop.run", { name });
    expect((await chamber.sessions(index + 2)).at(-1)).toMatchObject({ loop: name, outcome: "ok" });
  }

  const { page } = await openPage(chamber, "search", PHONE);
  const found = region(page, "Found in the transcript");
  for (const [word, line] of [
    ["quinces", "one fig"],
    ["medlars", "apples 3"],
  ]) {
    await search(page, word.toUpperCase());
    for (const [index, name] of agents.entries()) {
      await see(page.locator(".hits mark"), word);
      await tap(page, `Session ${index + 2}`, "link");
      await see(region(page, "Session"), `of ${name}`);
      const call = found.locator(".tool_call[open]");
      await inSight(call.locator("mark"));
      expect(await call.locator("mark").innerText(), name).toBe(word);
      expect(await call.innerText(), name).toContain(line);
      expect(await found.locator(".tool:not([open])").count(), name).toBeGreaterThanOrEqual(4);
      await expectToFit(page);
      await page.goBack();
    }
  }
  await page.goBack();
  await see(page.locator(".hits mark"), "quinces");
  await tap(page, "Session 2", "link");
  await tap(found, /^Show \d other items$/);
  await found.locator(".tool_call", { hasText: "hibernate" }).waitFor();
  expect(await chamber.ok("show", "3", "--transcript")).toContain("  -apples 3\n  +medlars 3");
  expect(await chamber.ok("show", "3")).not.toContain("May be yours");
});

test("an error, a check's output and a changed file's name are found, and each of 302 files opens whole", async () => {
  const chamber = makeChamber({
    agent: `seq 1 120000 > a-long.txt; for n in $(seq 100 400); do echo "row $n" > "part $n.txt"; done\n${IDLE_AGENT}`,
    settings: "checkpoints = true",
    files: {
      ".gitignore": "prompt.*\n",
      "loops/check.toml":
        'run = "true"\nvalidate = "seq 1 200; echo Grafting; seq 1 200; echo Error: no rootstock; exit 1"\nmax_retries = 0',
    },
  });
  await chamber.start(1);
  await chamber.request("loop.run", { name: "check" });
  await chamber.sessions(2);
  expect(await chamber.ok("diff", "1")).not.toContain("row 400");
  expect(await chamber.ok("diff", "1", "--", "a-long.txt", "part 400.txt")).toMatch(/\+120000\n.*\+row 400/s);
  expect((await chamber.cryo("diff", "1", "--", "part 4")).stderr).toContain("Session 1 did not change part 4.");
  expect(await chamber.ok("search", "PART 39")).toContain("part 390.txt and 9 more files");

  const { page, web } = await openPage(chamber, "search", PHONE);
  for (const [text, kind, part] of [
    ["rootstock", "error", "What went wrong"],
    ["grafting", "check", "Checks"],
    ["part 399", "changed file", "Changed files"],
  ]) {
    await page.goto(`${web.origin}/#search`);
    await search(page, text);
    await tap(page.locator(".hits li", { hasText: `· ${kind} ·` }), /^Session/, "link");
    await inSight(region(page, part).locator("mark"));
  }
  await see(region(page, "Diff"), "+row 399");

  await tap(page, "Show the whole session", "link");
  await tap(page, "Show more files (102)");
  await page.getByText("part 400.txt").tap();
  await see(region(page, "Diff"), "+row 400");
  await page.getByText("a-long.txt").tap();
  await see(page, "Show more of the diff");
  await expectToFit(page);
});

test("a table's long words, a list's years, a quote's direction, a very long reply and a lone file can be read", async () => {
  const [hash, path] = ["0123456789abcdef".repeat(3), "src/orchard/grafting/rootstock/compatibility.ts"];
  const chamber = makeChamber({
    files: {
      "messages/attachments/map.txt": "North",
      ...sent(9, `| Commit | File |\n|-|-|\n| ${hash} | \`${path}\` |\n\n2024. Planted\n2027. Picked`),
      ...sent(8, "כן", "answers: q1\nquestion_text: לגזום את העץ?\n", "inbox/archive"),
      ...sent(7, `${"A line about pears and plums.\n\n".repeat(3500)}The last word.`),
      ...sent(6, "", "attachments: messages/attachments/map.txt\n"),
    },
  });
  const { page } = await openPage(await chamber.start(1), "overview", PHONE);
  await see(region(page, "Latest message"), "map.txt");

  await tap(page, "Chat", "link");
  await see(page, "Show the rest of this message");
  const before = await page.locator(".conversation").evaluate((box) => box.scrollTop);
  await tap(page, "Show the rest of this message");
  await see(page, "The last word.");
  expect(await page.locator(".conversation").evaluate((box) => box.scrollTop)).toBeCloseTo(before, -2);

  await page.getByRole("table").scrollIntoViewIfNeeded();
  expect(
    await page.getByRole("cell").evaluateAll((cells) => cells.map((cell) => cell.scrollWidth - cell.clientWidth)),
  ).toEqual([0, 0]);
  expect(
    await page.locator("ol li").evaluateAll((items) => items.map((item) => item.value || item.parentNode.start)),
  ).toEqual([2024, 2027]);
  const roomLeft = (list) => {
    const pen = Object.assign(document.createElement("canvas").getContext("2d"), { font: getComputedStyle(list).font });
    return Number.parseFloat(getComputedStyle(list).paddingInlineStart) - pen.measureText("2024. ").width;
  };
  expect(await page.locator("ol").evaluate(roomLeft)).toBeGreaterThanOrEqual(0);
  expect(await page.locator(".answered").evaluate((quote) => getComputedStyle(quote).direction)).toBe("rtl");
  await expectToFit(page);

  await tap(page, "Search", "link");
  await search(page, "picked");
  await tap(page, "Read the message");
  await see(page.getByRole("table"), hash);
  await expectToFit(page);
});

test("Back finds the place again in a chat with pictures, in a search and in Spend", async () => {
  const numbers = Array.from({ length: 30 }, (_, index) => index + 1);
  const picture = readFileSync(join(import.meta.dirname, "../../../src/web/page/static/icon-192.png"));
  const mail = numbers.map((n) => sent(60 - n, `Tree ${n}.`, `attachments: messages/attachments/${n}.png\n`));
  const pictures = numbers.map((n) => [`messages/attachments/${n}.png`, picture]);
  const chamber = makeChamber({ files: Object.assign(Object.fromEntries(pictures), ...mail) });
  const { page } = await openPage(await chamber.start(1), "chat", PHONE);
  const hasLoaded = (n) =>
    page.waitForFunction((alt) => document.querySelector(`img[alt="${alt}"]`)?.naturalWidth, `${n}.png`);
  const comesBackTo = async (locator) => {
    await locator.evaluate((element) => element.scrollIntoView({ block: "center" }));
    await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
    const top = await topOf(locator);
    await tap(page, "Loops", "link");
    await locator.waitFor({ state: "detached" });
    await page.goBack();
    return () => until("the same place", async () => Math.abs((await topOf(locator)) - top) < 3);
  };
  await hasLoaded(30);
  await inSight(page.getByText("30.png"));
  await page.getByText("Tree 25.").scrollIntoViewIfNeeded();
  for (const n of [23, 24, 25, 26]) await hasLoaded(n);
  const isInPlace = await comesBackTo(page.getByText("Tree 25."));
  for (const n of [23, 24, 25, 26]) await hasLoaded(n);
  await isInPlace();

  await tap(page, "Search", "link");
  await search(page, "tree");
  await (await comesBackTo(page.getByText("Tree 12.")))();

  await tap(page, "Spend", "link");
  await tap(page, "30 days");
  await (await comesBackTo(region(page, "By provider")))();
  expect(await page.getByRole("button", { name: "30 days" }).getAttribute("aria-pressed")).toBe("true");
});

test("live output shows a line that has not ended, but no secret's start, and holds still while it is read", async () => {
  const wait = (name) => `until [ -e ${name} ]; do sleep 0.05; done`;
  const chamber = makeChamber({
    agent: [
      'for n in $(seq 1 40); do echo "Row $n."; sleep 0.02; done; printf "Pruning.... sk-orch"',
      wait("more"),
      'echo "ard-0123456789 done"; yes "$(seq -s " " 1 5000)" | head -n 210; echo "The end."',
      wait("go"),
      IDLE_AGENT,
    ].join("\n"),
  });
  chamber.write(".cryo/env", "ORCHARD_KEY=sk-orchard-0123456789\n", 0o600);
  await chamber.start();
  await until("the dots", async () => (await chamber.cryo("show", "1")).stdout.includes("Pruning...."));
  const { page } = await openPage(chamber, "chat", PHONE);
  const live = region(page, "Running session");
  await see(live, /^Pruning\.\.\.\.$/);

  const box = live.locator(".output");
  await box.evaluate((element) => element.scrollTo(0, 200));
  await see(live, "Go to the newest");
  const sight = () => box.evaluate((element) => [element.scrollTop, element.textContent]);
  const before = await sight();
  chamber.write("more", "");
  await until("the end", () => chamber.read(".cryo/sessions/1/transcript.jsonl").includes("The end."), 90_000);
  expect(await sight()).toEqual(before);
  await tap(live, "Go to the newest");
  await see(live, "The end.");
  chamber.write("go", "");
  await chamber.sessions(1);
  expect((await chamber.ok("show", "1", "--transcript")).match(/^Pruning.*/gm)).toEqual(["Pruning.... [masked] done"]);
});

test("keys after Send go on into the box, and unsaved text holds the tab open from any view", async () => {
  const chamber = makeChamber();
  const { page } = await openPage(await chamber.start(1), "chat", PHONE);
  let release = () => undefined;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  await page.route("**/call/send", (route) => released.then(() => route.continue()));
  const box = page.getByRole("textbox", { name: "Message" });
  await box.fill("Prune the pears");
  await tap(page, "Send");
  await page.keyboard.type("3 ");
  release();
  await until("the message to go", async () => (await box.inputValue()) === "3 ");
  await page.keyboard.type("plums");
  expect([await box.inputValue(), new URL(page.url()).hash]).toEqual(["3 plums", "#chat"]);
  await box.fill("");

  await tap(page, "Files", "link");
  await page.getByRole("textbox", { name: "Your text" }).fill("A new plan");
  await tap(page, "Loops", "link");
  const leaves = () => page.evaluate(() => dispatchEvent(new Event("beforeunload", { cancelable: true })));
  expect(await leaves()).toBe(false);
  await tap(page, "Files", "link");
  await tap(page, "Save");
  await until("the plan", () => chamber.read("plan.md").startsWith("A new plan"));
  await page.getByRole("button", { name: "Discard" }).waitFor({ state: "detached" });
  expect(await leaves()).toBe(true);
});

test("a word that is found in a session's mail or reply opens marked", async () => {
  const chamber = await makeChamber({
    agent: `cryo-agent reply "$(seq 1 80; echo 'Plant the **med''lar** first.')"\n${IDLE_AGENT}`,
    files: sent(1, "Where do the quinces go?", "from: user\n", "inbox"),
  }).start(1);
  const { page, web } = await openPage(chamber, "search", PHONE);
  for (const word of ["quinces", "medlar"]) {
    await page.goto(`${web.origin}/#search`);
    await search(page, word);
    await tap(page.locator(".hits li", { hasText: "· message ·" }), /^Session/, "link");
    await inSight(region(page, "Mail and replies").locator("mark", { hasText: word }).last());
  }
});

test("the overview lists and removes a reminder, and says that edited settings take a terminal", async () => {
  const chamber = await makeChamber({
    agent: `cryo-agent todo add "Water the plants" --at +2h --every 1d --say\n${IDLE_AGENT}`,
  }).start(1);
  chamber.write("cryo.toml", `stuck_after = 9\n${chamber.read("cryo.toml")}`);
  const { page } = await openPage(chamber, "overview", PHONE);
  await see(region(page, "Reminders and todos"), "Water the plants");
  await see(region(page, "Reminders and todos"), "every 1d · sent to you at no cost");
  await see(page.locator(".attention"), "This takes a terminal");
  await click(page, "Remove");
  await click(page, "Remove it");
  await region(page, "Reminders and todos").waitFor({ state: "detached" });
  expect(JSON.parse(chamber.read("todo.json"))).toEqual([]);
});
