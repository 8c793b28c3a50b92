import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

export const NO_BROWSER = `The web page was NOT tested: none of ${NAMES.join(", ")} is on PATH. Install one, or set CRYO_TEST_BROWSER to its path.`;

export function findBrowser() {
  const onPath = (process.env.PATH ?? "").split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)));
  return process.env.CRYO_TEST_BROWSER || onPath.find(existsSync);
}

export function launchBrowser() {
  if (!findBrowser()) throw new Error(NO_BROWSER);
  return chromium.launch({ executablePath: findBrowser(), args: ["--disable-gpu", "--disable-quic"] });
}
