import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { REQUESTS } from "../../src/protocol/requests.ts";
import { ROOT } from "../support/chamber.ts";

test("docs/reference/api.md has a row for each request, and for no other", () => {
  const page = readFileSync(join(ROOT, "docs/reference/api.md"), "utf8");
  const tables = page.slice(page.indexOf("## Requests"), page.indexOf("### Errors"));
  const named = tables.match(/^\| `[^|]+/gm).flatMap((names) => names.match(/[a-z.]+/g));
  expect(named.sort()).toEqual([...Object.keys(REQUESTS), "subscribe"].sort());
});
