import { listChambers } from "../../app/chambers.ts";
import { costOf, sumCosts } from "../../core/cost.ts";
import { oneLine, plural } from "../../core/text.ts";
import { parseSince } from "../../core/time/since.ts";
import type { ChamberSummary } from "../../protocol/chambers.ts";
import type { Metrics, Report } from "../../protocol/metrics.ts";
import type { Call } from "../../protocol/requests.ts";
import type { Status } from "../../protocol/status.ts";
import type { Invocation } from "../invocation.ts";
import { print, printJson, printStyled } from "../output.ts";
import { bold, dim, plain, table } from "../style.ts";
import { renderMetrics, renderPrometheus } from "../views/metrics.ts";
import { progressCell, renderChambers, renderStatus } from "../views/status.ts";
import { askEach, type ChamberResult, NO_CHAMBERS, reportFailures } from "./each.ts";

export async function statusAll(invocation: Invocation): Promise<void> {
  const results = (await listChambers()).map(
    ({ name, dir, status, problem }): ChamberResult<Status> =>
      status ? { name, dir, value: status } : { name, dir, error: problem ?? "" },
  );
  show(invocation, results, renderStatus);
}

export async function reportAll(invocation: Invocation): Promise<void> {
  const since = sinceOf(invocation);
  const results = await askEach(async (call) => (await call("report", { since })).data);
  const heading = ["NAME", "FINISHED", "COST", "WAITING", "PROGRESS"];
  if (!invocation.flag("json") && results.length > 0) printStyled(`${table(heading, results.map(reportRow))}\n`);
  show(invocation, results, ({ text }) => plain(text));
}

function reportRow(result: ChamberResult<Report>): string[] {
  if (!("value" in result)) return [oneLine(result.name), "?", "?", "1", "It can't be read."];
  const { progress, finished, metrics, waiting } = result.value;
  const done = [finished.tasks > 0 && plural(finished.tasks, "task"), plural(finished.sessions, "session")];
  const cells = [done.filter(Boolean).join(", "), costOf(metrics.totals, "column") || "-", String(waiting || "-")];
  return [oneLine(result.name), ...cells, progressCell(progress)];
}

export async function metricsAll(invocation: Invocation): Promise<void> {
  const since = sinceOf(invocation);
  const metricsOf = async (call: Call): Promise<Metrics> => (await call("metrics", { since })).data;
  if (invocation.flag("prometheus") && !invocation.flag("json")) {
    const results = await askEach(async (call) => {
      const [metrics, { data: status }] = await Promise.all([metricsOf(call), call("status")]);
      return { metrics, status };
    });
    print(renderPrometheus(valuesOf(results)));
    finish(results);
  }
  const results = await askEach(metricsOf);
  show(invocation, results, renderMetrics, sumOf(valuesOf(results)));
}

/** A mistake in it is the command's, and not each chamber's. */
function sinceOf(invocation: Invocation): string | undefined {
  const since = invocation.text("since");
  if (since !== undefined) parseSince(since, Date.now(), null);
  return since;
}

function valuesOf<Value>(results: ChamberResult<Value>[]): Value[] {
  return results.flatMap((result) => ("value" in result ? [result.value] : []));
}

function sumOf(all: Metrics[]): string {
  const sum = (key: "sessions" | "failed"): number => all.reduce((count, { totals }) => count + totals[key], 0);
  const cost = costOf(sumCosts(all.map(({ totals }) => totals)));
  const spent = cost && `, ${cost}`;
  return `In ${plural(all.length, "chamber")}: ${plural(sum("sessions"), "session")}, ${sum("failed")} failed${spent}`;
}

function show<Value extends object>(
  invocation: Invocation,
  results: ChamberResult<Value>[],
  render: (value: Value, name: string) => string,
  footer?: string,
): void {
  if (invocation.flag("json")) {
    printJson(results.map((one) => ("value" in one ? { ...one.value, name: one.name, dir: one.dir } : one)));
  } else if (results.length === 0) {
    print(NO_CHAMBERS);
  } else {
    const blocks = results.flatMap((one) =>
      "value" in one ? `${bold(`== ${one.name}`)}  ${dim(one.dir)}\n${render(one.value, one.name)}` : [],
    );
    if (blocks.length > 0) printStyled([...blocks, ...(footer ? [bold(footer)] : [])].join("\n\n"));
  }
  finish(results);
}

/** A request to a frozen daemon must not keep the shell waiting. */
function finish(results: ChamberResult<unknown>[]): never {
  reportFailures(results);
  process.exit();
}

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
  const results = await (await import("../commands/stop.ts")).stopEach();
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
    progress: status?.progress ?? null,
    attention,
    cost_today,
    cost_estimated: status?.spend.today.cost_estimated ?? null,
    cost_missing: status?.spend.today.cost_missing ?? null,
  };
}
