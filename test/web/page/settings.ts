import { join } from "node:path";
import { expect, test } from "vitest";
import { makeChamber, ROOT } from "../../support/chamber.ts";
import { startWeb } from "../server.ts";
import { expectToFit, openPage, PHONE, region, see } from "./browser.ts";

const tap = (scope, name) => scope.getByRole("button", { name, exact: true }).tap();
const box = (scope, name) => scope.getByRole("textbox", { name, exact: true });

/** A script in Claude Code's place, which notes each session's arguments. */
function addClaude(chamber, body = "") {
  const noting = '[ -n "$CRYO_SESSION" ] || exit 0\necho "$*" > args.$CRYO_SESSION';
  chamber.addProgram("claude", `${noting}\n${body}\ncryo-agent hibernate --idle >/dev/null`);
  return chamber;
}

const SETTINGS = 'agent = "claude"\nconversation = 0\n\n# Keep it cheap.\nlimits.cost_per_day = 5 # USD\n';

test("a phone changes the model and a budget, is told of a bad value, and keeps a loop", async () => {
  const chamber = await addClaude(makeChamber({ settings: SETTINGS })).start(1);
  const { page } = await openPage(chamber, "overview", PHONE);
  await page.getByRole("link", { name: "Settings", exact: true }).tap();
  const [model, limits, loops] = ["Model", "Budget", "Loops"].map((name) => region(page, name));
  await box(limits, "Cost per day").fill("lots");
  await box(limits, "Cost total").fill("40");
  await tap(limits, "Save");
  await see(limits.getByRole("alert"), "Cost per day: expected a number");
  expect(chamber.read("cryo.toml")).toBe(SETTINGS);
  await expectToFit(page);
  await box(limits, "Cost per day").fill("7.5");
  await tap(limits, "Save");
  await see(page, "Saved.");
  await tap(page, "Dismiss");
  await box(model, "Model").fill("haiku");
  await tap(model, "Save");
  await see(page, /^Saved. The next session goes by it.$/);
  expect(chamber.read("cryo.toml")).toContain(
    "# Keep it cheap.\nlimits.cost_per_day = 7.5 # USD\nlimits.cost_total = 40",
  );

  await tap(loops, "Add a loop");
  await box(page, "Name").fill("news");
  await box(page, "Prompt").fill('Sum up the "news".\nBe brief.');
  await box(page, "Every").fill("often");
  await tap(page, "Save the loop");
  await see(page.getByRole("dialog"), "Every: expected");
  await box(page, "Every").fill("6h");
  await tap(page, "Save the loop");
  expect((await chamber.sessions(2))[1].loop).toBe("news");
  expect(chamber.read("args.2")).toContain("--model haiku");
  await tap(loops, "Change");
  expect(await box(page, "Prompt").inputValue()).toBe('Sum up the "news".\nBe brief.');
  await box(page, "Every").fill("");
  await box(page, "Cron").fill("0 9 1 1 *");
  await tap(page, "Save the loop");
  await see(loops, "0 9 1 1 *");
  await expectToFit(page);
  await tap(loops, "Remove");
  await tap(page, "Remove it");
  await see(page, "Loop news removed");
  expect([chamber.list("loops"), (await chamber.status()).loops]).toEqual([[], []]);
});

test("a recorded denial is granted and then revoked, from a phone", async () => {
  const recorded = join(ROOT, "test/fixtures/agents/claude/denied.stdout");
  const chamber = addClaude(makeChamber({ settings: SETTINGS }), `[ "$CRYO_SESSION" = 1 ] && cat '${recorded}'`);
  await chamber.start(1);
  const { page } = await openPage(chamber, "overview", PHONE);
  await tap(page.getByRole("listitem").filter({ hasText: "Request a1:" }), "Allow");
  await chamber.sessions(2);
  const rule = "Bash(cryo-agent hibernate --wake 1h)";
  expect(chamber.read("args.2")).toContain(rule);

  await page.getByRole("link", { name: "Settings", exact: true }).tap();
  await see(region(page, "Grants"), rule);
  await expectToFit(page);
  await tap(page, "Revoke");
  await see(page, "Nothing is granted");
  await chamber.ok("wake");
  await chamber.sessions(3);
  expect(chamber.read("args.3")).toContain("--allowedTools");
  expect(chamber.read("args.3")).not.toContain(rule);
});

test("a phone is told how to turn new jobs on, and then starts one", async () => {
  const home = addClaude(makeChamber({ bare: true }));
  const { page } = await openPage(home, "", { ...PHONE, server: await startWeb(home, "--all") });
  await tap(page, "New job");
  await see(page.getByRole("dialog"), 'chambers_folder = "~/jobs"');
  await tap(page, "Back");
  home.write("../home/.config/cryo/config.toml", 'chambers_folder = "~/jobs"');
  await tap(page, "New job");
  const [tick, name] = [await page.getByRole("checkbox").boundingBox(), await box(page, "Name").boundingBox()];
  expect(tick.x + tick.width - name.x).toBeLessThan(40);
  await box(page, "Name").fill("../trip");
  await box(page, "Plan").fill("Find a cheap flight.");
  await tap(page, "Make it");
  await see(page.getByRole("dialog"), "Name: expected");
  await box(page, "Name").fill("trip");
  await tap(page, "Make it");
  await region(page, "trip").waitFor();
  await home.untilFile("../home/jobs/trip/args.1");
  expect(home.read("../home/jobs/trip/plan.md")).toBe("Find a cheap flight.\n");
  await expectToFit(page);
});
