import { mkdirSync, realpathSync } from "node:fs";
import { unpack } from "../../app/kubernetes/unpack.ts";
import { withOwnedChamber } from "../../app/ownership.ts";
import { loadSettings } from "../../app/settings/load.ts";
import { chamberPaths } from "../../chamber/paths.ts";
import type { Invocation } from "../invocation.ts";
import { echoToStdout, serve } from "../lifecycle/serve.ts";
import { warn } from "../output.ts";

/** Not `start --foreground`, which would reopen a complete plan each time that the pod is restarted. */
export async function pod(invocation: Invocation): Promise<void> {
  mkdirSync(invocation.folder, { recursive: true });
  const paths = chamberPaths(realpathSync(invocation.folder));
  const warnings = await withOwnedChamber(paths, async (host) => [
    ...unpack(invocation.args[0] ?? "", paths),
    ...(await loadSettings(host)).warnings,
  ]);
  for (const warning of warnings) warn(warning);
  await serve(paths, { mode: invocation.flag("tick") ? "tick" : "daemon", echo: echoToStdout() });
  process.exit();
}
