import { symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { serve } from "./channels/stand-ins/server.ts";
import { makeChamber, ROOT } from "./support/chamber.ts";

test("the audit fails for a bundled library, passes for a build tool, and never passes unchecked", async () => {
  const { root, bin, env } = makeChamber({ bare: true });
  symlinkSync(join(dirname(process.execPath), "npm"), join(bin, "npm"));
  const script = join(root, "audit.mjs");
  await execa(join(ROOT, "node_modules/.bin/rolldown"), ["scripts/audit.ts", "-p", "node", "-o", script], {
    cwd: ROOT,
  });
  const advisory = { id: 1, title: "Bad", url: "https://advisory.test/1", severity: "high", vulnerable_versions: "*" };
  const audit = async (answer) => {
    const registry = await serve(({ url }) => (url.pathname.endsWith("/bulk") ? answer : { status: 404 }));
    const npm = { npm_config_registry: registry.url };
    return execa(process.execPath, [script], { cwd: ROOT, env: { ...env, ...npm }, extendEnv: false, reject: false });
  };

  const found = await audit({ body: { commander: [advisory] } });
  expect(found).toMatchObject({ exitCode: 1, stdout: expect.stringContaining("commander (high): Bad") });
  expect(await audit({ body: { typescript: [advisory] } })).toMatchObject({ exitCode: 0 });
  expect(await audit({ status: 405 })).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("Nothing was") });
});
