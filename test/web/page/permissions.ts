import { expect, test } from "vitest";
import { makeAskingChamber } from "../../support/asking-agent.ts";
import { click, expectToFit, openPage, PHONE, see } from "./browser.ts";

test("requests show their exact call and rule, and are allowed, allowed once and denied", async () => {
  const commands = ["git log --since 2099-03-01T06:30:00Z", `make ${"long".repeat(30)}`, "git push"];
  const chamber = await makeAskingChamber(commands).start(1);
  await chamber.ok("pause");
  const { page } = await openPage(chamber, "overview", PHONE);
  const request = (id) => page.getByRole("listitem").filter({ hasText: `Request ${id}:` });
  for (const [index, command] of commands.entries()) {
    await see(request(`a${index + 1}`), `Bash(${command})`);
    expect(
      await request(`a${index + 1}`)
        .locator("pre")
        .allTextContents(),
    ).toEqual([`Bash ${command}`, `Bash(${command})`]);
  }
  expect(await page.locator(".attention li").count()).toBe(3);
  expect(await page.locator(".gist").textContent()).toBe(`Allow Bash ${commands[0]}?`);
  await expectToFit(page);

  for (const [id, label] of Object.entries({ a1: "Allow", a2: "Allow once" })) {
    await click(request(id), label);
    await request(id).waitFor({ state: "detached" });
  }
  await click(request("a3"), "Deny");
  await page.getByRole("textbox", { name: "Why" }).fill("Not on a Friday.");
  await click(page, "Deny it");
  await page.locator(".attention").waitFor({ state: "detached" });
  expect(await chamber.json("allow", "--granted")).toMatchObject([
    { id: "a1", once_for: null },
    { id: "a2", once_for: "main" },
  ]);
  expect(chamber.timer().tools.requests[2]).toMatchObject({ status: "denied", reason: "Not on a Friday." });

  await page.getByRole("link", { name: "Chat", exact: true }).tap();
  const message = (id) => page.getByRole("article").filter({ hasText: `Request ${id}:` });
  await see(message("a1"), "This request was allowed.");
  await see(message("a3"), "This request was denied.");
  await chamber.ok("allow", "--revoke", "a1");
  await see(message("a1"), "This request is no longer open.");
});
