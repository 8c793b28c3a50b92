import { existsSync } from "node:fs";
import * as v from "valibot";
import { readCopiedSpend } from "../chamber/copied-spend.ts";
import { chamberId, homeWithId } from "../chamber/home.ts";
import { chamberPaths, type Paths } from "../chamber/paths.ts";
import { keptChamberIn, keptChambers } from "../chamber/settings/kept.ts";
import { SETTINGS_FILE } from "../chamber/settings/sources.ts";
import { parseTable } from "../chamber/settings/toml.ts";
import { chamberName } from "../chamber/settings/values.ts";
import { CryoError, messageOf } from "../core/errors.ts";
import { spentIn } from "../core/policy/spend.ts";
import { dayOf } from "../core/time/format.ts";
import { type ChamberSummary, totalCost } from "../protocol/chambers.ts";
import { readSleep } from "../protocol/sleep.ts";
import { sendRequest, timedOut } from "../protocol/socket.ts";
import { requireShowable, withoutRepeats } from "../protocol/views.ts";
import { folderIdOf } from "../system/files.ts";
import { caller } from "./call.ts";
import { Chamber } from "./chamber.ts";

const LISTED_NAMES = 20;

export interface KnownChamber extends Unnamed {
  /** Safe in an address or a file name. Unlike the name, it doesn't change when other chambers come and go. */
  id: string;
  name: string;
  paths: Paths;
  /** `unscheduled` is cancelled or never started. `missing` has lost its folder, and still has a service. */
  presence: "scheduled" | "unscheduled" | "missing";
}

/** Every chamber whose settings this user has loaded, by name. It asks no daemon. */
export async function namedChambers(): Promise<KnownChamber[]> {
  const found: Omit<KnownChamber, "name">[] = [];
  for (const { dir, files } of keptChambers()) {
    const paths = chamberPaths(dir);
    const presence = await presenceOf(paths);
    if (presence) found.push({ id: chamberId(paths), dir, paths, presence, given: givenName(files[SETTINGS_FILE]) });
  }
  const names = nameChambers(found);
  return found
    .map((chamber, index) => ({ ...chamber, name: names[index] ?? chamber.dir }))
    .sort((a, b) => (a.name.toLowerCase() < b.name.toLowerCase() ? -1 : 1));
}

/** Those that `cryo ps` lists, and `--all` means. */
export async function listedChambers(): Promise<KnownChamber[]> {
  return (await namedChambers()).filter(({ presence }) => presence !== "unscheduled");
}

/** It reads no other chamber's files, since anyone may ask. Null if its folder is gone, which a delivery would make anew. */
export function chamberWithId(id: string): Paths | null {
  const kept = /^\w{0,32}-[0-9a-f]{16}$/.test(id) ? keptChamberIn(homeWithId(id)) : null;
  const paths = kept && chamberPaths(kept.dir);
  return paths && existsSync(paths.settings) ? paths : null;
}

/** For text that is no path. */
export async function chamberNamed(text: string): Promise<KnownChamber> {
  const known = await namedChambers();
  const [first, ...others] = matchName(known, text);
  if (first && others.length === 0) return first;
  if (first) {
    const choices = [first, ...others].map(({ name, dir }) => `\n  ${name}  (${dir})`).join("");
    throw new CryoError(
      "bad_request",
      `"${text}" fits several chambers. Give one of these names or folders:${choices}`,
    );
  }
  const names = known.slice(0, LISTED_NAMES).map(({ name }) => name);
  const more = known.length > LISTED_NAMES ? ", and more that `cryo ps` lists" : "";
  throw new CryoError(
    "not_found",
    `There is no folder ${text}, and no chamber of that name. ${
      names.length > 0 ? `There are: ${names.join(", ")}${more}.` : "A chamber gets its name at its first `cryo start`."
    }`,
  );
}

/** Its paths, unless its folder is missing, which a command would otherwise make anew. */
export function presentPaths({ dir, paths, presence }: KnownChamber): Paths {
  if (presence !== "missing") return paths;
  throw new CryoError(
    "not_found",
    `There is no chamber in ${dir} any more, but its service is still installed. Put the folder back, or run \`cryo doctor --fix\` in any chamber.`,
  );
}

async function presenceOf(paths: Paths): Promise<KnownChamber["presence"] | null> {
  if (existsSync(paths.timer)) return "scheduled";
  if (existsSync(paths.settings)) return "unscheduled";
  const { managerOf } = await import("../system/service/managers.ts");
  return managerOf(chamberId(paths)) ? "missing" : null;
}

/** Settings that no longer parse are reported by the chamber's status. */
function givenName(settings: string = ""): string | null {
  try {
    return v.parse(chamberName, parseTable(SETTINGS_FILE, settings).name);
  } catch {
    return null;
  }
}

export interface Unnamed {
  dir: string;
  /** The `name` in its settings. */
  given: string | null;
}

/**
 * A name for each chamber, in their order: the given one, or else the folder's. Where two are alike, folders are added
 * from the right until they differ. A given name yields only to another given name.
 */
export function nameChambers(chambers: Unnamed[]): string[] {
  const drafts = chambers.map((chamber) => ({ parts: partsOf(chamber), isGiven: chamber.given !== null, depth: 1 }));
  const nameOf = ({ parts, depth }: (typeof drafts)[number]): string => parts.slice(-depth).join("/") || "/";
  for (;;) {
    const byName = new Map<string, typeof drafts>();
    for (const draft of drafts) {
      const key = fold(nameOf(draft));
      byName.set(key, [...(byName.get(key) ?? []), draft]);
    }
    const growing = [...byName.values()].flatMap((alike) => {
      const given = alike.filter(({ isGiven }) => isGiven);
      const keeper = alike.length === 1 ? alike[0] : given.length === 1 ? given[0] : undefined;
      return alike.filter((draft) => draft !== keeper && draft.depth < draft.parts.length);
    });
    if (growing.length === 0) return drafts.map(nameOf);
    for (const draft of growing) draft.depth++;
  }
}

/** Those that `text` may mean. A longer or shorter form counts too, so a name keeps working when its twin goes. */
export function matchName<Named extends Unnamed & { name: string }>(chambers: Named[], text: string): Named[] {
  const wanted = fold(text.replace(/\/+$/, ""));
  const exact = chambers.filter(({ name }) => fold(name) === wanted);
  if (exact.length > 0) return exact;
  return chambers.filter((chamber) => fold(`/${partsOf(chamber).join("/")}`).endsWith(`/${wanted}`));
}

function partsOf({ dir, given }: Unnamed): string[] {
  return [...dir.split("/").filter(Boolean), ...(given === null ? [] : [given])];
}

function fold(name: string): string {
  return name.normalize().toLowerCase();
}

type Costs = Pick<ChamberSummary, "cost_today" | "cost_month">;

/** How long a daemon has to answer before the list goes on without it. */
const LIST_TIMEOUT_MS = 900;

/** Every chamber with its status, asked for all at once. It starts nothing, and no chamber can make it fail. */
export async function listChambers(): Promise<ChamberSummary[]> {
  const chambers = await listedChambers();
  return Promise.all(chambers.map((chamber) => summarize(chamber, chambers)));
}

async function summarize(chamber: KnownChamber, all: KnownChamber[]): Promise<ChamberSummary> {
  const { id, name, dir } = chamber;
  try {
    const { data: status } = await inTime(caller(presentPaths(chamber))("status"), LIST_TIMEOUT_MS);
    requireShowable(status);
    const { now, spend, next_run } = status;
    const counted = { cost_today: spend.today.cost_usd, cost_month: spend.month.cost_usd };
    const costs = withoutCopied(counted, now.slice(0, 10), chamber, all);
    return { id, name, dir, status, problem: null, attention: withoutRepeats(status.attention), next_run, ...costs };
  } catch (error) {
    const problem = messageOf(error);
    const attention = [{ kind: "process" as const, text: problem }];
    return { id, name, dir, status: null, problem, attention, next_run: null, ...savedCosts(chamber, all) };
  }
}

/** What a frozen daemon has spent still belongs in the total. */
function savedCosts(chamber: KnownChamber, all: KnownChamber[]): Costs {
  try {
    const { state, zone } = new Chamber(chamber.paths);
    const cost = (period: "day" | "month"): number | null => spentIn(state.spend, period, Date.now(), zone).costUsd;
    return withoutCopied({ cost_today: cost("day"), cost_month: cost("month") }, dayOf(Date.now(), zone), chamber, all);
  } catch {
    return { cost_today: null, cost_month: null };
  }
}

/** With no original in the list, the folder was moved or restored, and all of its count is its own. */
function withoutCopied(costs: Costs, today: string, { paths }: KnownChamber, all: KnownChamber[]): Costs {
  const copied = readCopiedSpend(paths);
  if (!copied || !all.some(({ dir }) => folderIdOf(dir) === copied.from)) return costs;
  const less = (cost: number | null, period: string): number | null => {
    const part = totalCost(copied.days.filter(({ day }) => day.startsWith(period)).map(({ costUsd }) => costUsd));
    return cost && part ? totalCost([cost, -Math.min(cost, part)]) : cost;
  };
  return { cost_today: less(costs.cost_today, today), cost_month: less(costs.cost_month, today.slice(0, 7)) };
}

/** Longer than a list waits, since a list is soon asked for again, and a report or a pause is not. */
const FROZEN_AFTER_MS = 3000;

function inTime<Result>(answer: Promise<Result>, timeoutMs: number): Promise<Result> {
  return new Promise((resolve, reject) => {
    // Answers that came while this process was busy with other chambers are read first.
    const timer = setTimeout(() => setImmediate(() => reject(timedOut(timeoutMs))), timeoutMs);
    answer.then(resolve, reject).finally(() => clearTimeout(timer));
  });
}

/**
 * Gives up early on a daemon that answers not even a ping, while one that does has its full time. The request is sent in
 * any case, so the process must then be ended with it still open.
 */
export function unlessFrozen<Result>({ dir }: Paths, ask: () => Promise<Result>): Promise<Result> {
  // A ping would wake it.
  if (readSleep(dir)) return ask();
  const pinged = sendRequest(dir, { cmd: "ping" }).catch(() => null);
  const answer = ask();
  return Promise.race([answer, inTime(pinged, FROZEN_AFTER_MS).then(() => answer)]);
}
