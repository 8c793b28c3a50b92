import { listChambers } from "../../app/chambers.ts";
import type { ChamberSummary } from "../../protocol/chambers.ts";
import { NO_CHAMBERS, reportFailures } from "../all/each.ts";
import type { Invocation } from "../invocation.ts";
import { print, printJson, printStyled } from "../output.ts";
import { renderChambers } from "../views/status.ts";

export async function ps(invocation: Invocation): Promise<void> {
  if (invocation.flag("killAll")) await killAll(invocation.flag("json"));
  const chambers = await listChambers();
  if (invocation.flag("json")) printJson(chambers.map(rowOf));
  else if (chambers.length === 0) print(NO_CHAMBERS);
  else printStyled(await renderChambers(chambers));
  // A request to a frozen daemon must not keep the shell waiting.
  process.exit();
}

async function killAll(isQuiet: boolean): Promise<void> {
  const results = await (await import("../all/stop.ts")).stopEach();
  for (const result of results) if (!isQuiet && "value" in result && result.value) print(`Stopped ${result.dir}`);
  reportFailures(results);
}

function rowOf({ name, dir, status, problem, attention, next_run, cost_today }: ChamberSummary): object {
  return {
    name,
    dir,
    running: status?.running ?? false,
    resident: status?.resident ?? false,
    pid: status?.pid ?? null,
    phase: status?.phase ?? "unknown",
    reason: status?.reason ?? problem,
    session: status?.session ?? null,
    next_wake: status?.next_wake ?? null,
    next_run,
    attention,
    cost_today,
  };
}
