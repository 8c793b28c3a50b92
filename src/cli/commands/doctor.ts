import { sessionAround } from "../../app/call.ts";
import type { Paths } from "../../chamber/paths.ts";
import { CryoError, messageOf } from "../../core/errors.ts";
import { plural } from "../../core/text.ts";
import { type Check, type Finding, fault } from "../doctor/finding.ts";
import { checkDaemon, checkService } from "../doctor/service.ts";
import {
  checkAgent,
  checkChannels,
  checkKept,
  checkKeys,
  checkRepository,
  checkSandbox,
  checkSettings,
} from "../doctor/settings.ts";
import { checkFiles, checkState } from "../doctor/state.ts";
import type { Invocation } from "../invocation.ts";
import { printJson, printStyled } from "../output.ts";
import { dim, green, plain, red, type Style, yellow } from "../style.ts";

/** In the order of repair: each may need those before it to be sound. */
const CHECKS: Record<string, Check> = {
  files: checkFiles,
  state: checkState,
  settings: checkSettings,
  kept: checkKept,
  keys: checkKeys,
  channels: checkChannels,
  agent: checkAgent,
  repo: checkRepository,
  sandbox: checkSandbox,
  service: checkService,
  daemon: checkDaemon,
};

interface Line {
  check: string;
  level: Finding["level"] | "fixed";
  text: string;
  fixable: boolean;
}

const STYLES: Record<Line["level"], Style> = { ok: green, fixed: green, note: dim, warning: yellow, fault: red };

export async function doctor(invocation: Invocation): Promise<void> {
  const { paths } = invocation;
  const fixes = invocation.flag("fix");
  if (fixes && sessionAround(paths) !== null)
    throw new CryoError("not_allowed", "doctor --fix is a person's decision, so it is refused inside a session.");
  const lines: Line[] = [];
  for (const [name, check] of Object.entries(CHECKS)) {
    if (fixes) lines.push(...(await repairAll(paths, name, check)));
    for (const { level, text, repair } of await look(paths, check)) {
      const isNew = !lines.some((line) => line.text === text);
      if (isNew) lines.push({ check: name, level, text, fixable: repair !== undefined });
    }
  }
  const faults = lines.filter(({ level }) => level === "fault").length;
  if (invocation.flag("json")) printJson({ ok: faults === 0, findings: lines });
  else printStyled([...lines.map(render), "", summarize(faults, fixes ? [] : lines)].join("\n"));
  if (faults > 0) process.exitCode = 1;
}

/** A check that throws has found a fault, and the others still run. */
async function look(paths: Paths, check: Check): Promise<Finding[]> {
  try {
    return await check(paths);
  } catch (error) {
    return [fault(messageOf(error))];
  }
}

/** Looks again after each repair, since one may cure several findings or bring another to light. */
async function repairAll(paths: Paths, name: string, check: Check): Promise<Line[]> {
  const lines: Line[] = [];
  const tried = new Set<string>();
  for (;;) {
    const next = (await look(paths, check)).find(({ text, repair }) => repair && !tried.has(text));
    if (!next?.repair) return lines;
    tried.add(next.text);
    try {
      lines.push({ check: name, level: "fixed", text: await next.repair(), fixable: false });
    } catch (error) {
      lines.push({ check: name, level: "fault", text: `A repair failed: ${messageOf(error)}`, fixable: false });
    }
  }
}

function render({ check, level, text }: Line): string {
  return `${STYLES[level](level.padEnd(8))}${check.padEnd(9)}${plain(text).replaceAll("\n", `\n${" ".repeat(17)}`)}`;
}

function summarize(faults: number, lines: Line[]): string {
  const fixable = lines.filter((line) => line.fixable).length;
  const offer = fixable > 0 ? ` \`cryo doctor --fix\` repairs ${plural(fixable, "finding")}.` : "";
  return `${faults === 0 ? "No faults" : plural(faults, "fault")}.${offer}`;
}
