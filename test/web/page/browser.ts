import { afterAll, beforeAll, beforeEach, expect, onTestFinished, vi } from "vitest";
import { findBrowser, launchBrowser, NO_BROWSER } from "../../support/browser.ts";
import { startWeb } from "../server.ts";

const lacksBrowser = !findBrowser() && process.env.CI !== "true";
export const UNTIL_GO = "until [ -e go ]; do sleep 0.05; done";

// A browser is slow on a loaded machine. Each single wait still gives up after 30 s.
vi.setConfig({ testTimeout: 150_000, hookTimeout: 60_000 });

let browser = null;
beforeAll(async () => {
  if (lacksBrowser) process.stderr.write(`\n${NO_BROWSER}\n`);
  else browser = await launchBrowser();
});
beforeEach((context) => context.skip(lacksBrowser, NO_BROWSER));
afterAll(() => browser?.close());

/**
 * Buttons time their steadiness by this clock. It leaps at every reading, so that a test can press at once, unless it
 * stands still until the test moves it.
 */
function setClock(leapMs) {
  window.clockMs = 0;
  performance.now = () => {
    window.clockMs += leapMs;
    return window.clockMs;
  };
}

/** Opens a view by the printed link. The test fails if the page throws, breaks its CSP or asks another host for anything. */
export async function openPage(chamber, view, { server, hasStillClock = false, ...options } = {}) {
  const web = server ?? (await startWeb(chamber));
  const page = await browser.newPage({ reducedMotion: "reduce", ...options });
  await page.addInitScript(setClock, hasStillClock ? 0 : 10_000);
  const faults = [];
  page.on("pageerror", ({ message }) => faults.push(message));
  page.on("console", (line) => /Content Security|Trusted/i.test(line.text()) && faults.push(line.text()));
  page.on("request", (request) => request.url().startsWith(`${web.origin}/`) || faults.push(request.url()));
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  await page.goto(`${web.url}#${view}`);
  return { page, web };
}

export const see = (scope, text) => scope.getByText(text).filter({ visible: true }).first().waitFor();
export const click = (scope, name) => scope.getByRole("button", { name, exact: true }).click();

export async function send(page, text) {
  await page.getByRole("textbox", { name: "Message" }).fill(text);
  await page.keyboard.press("Enter");
}

export const follow = (scope, name) => scope.getByRole("link", { name }).first().click();
export const region = (page, name) => page.getByRole("region", { name, exact: true });
export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };

export async function expectToFit(page) {
  const { width } = page.viewportSize();
  expect(await page.locator("main").evaluate((box) => box.scrollWidth), page.url()).toBeLessThanOrEqual(width);
}
