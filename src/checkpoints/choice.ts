import { posix } from "node:path";
import { CryoError } from "../core/errors.ts";
import { databaseOf, type Held } from "../core/file-change.ts";
import { escapeLine } from "../core/text.ts";
import { readBlobs } from "./blobs.ts";
import type { Step, StoredFile } from "./compare.ts";
import { type Name, parentsOf, type Repository, shown } from "./git.ts";

/** Which of a session's files a person wants reversed. */
export interface Choice {
  /** Files or folders, from the chamber's folder. Only these are reversed. A held file must be named itself. */
  paths?: string[] | null;
  /** Held files too. */
  all?: boolean;
  skipConflicts?: boolean;
}

export interface Chosen {
  steps: Step[];
  /** Among the paths asked for, but left. */
  held: Map<Name, Held>;
  /** The files that the person has asked for by name, or with `all`. */
  asked: Set<Name>;
}

/** A database and its side files are taken or left together. */
export function choose(steps: Step[], held: Map<Name, Held>, { paths, all }: Choice): Chosen {
  const given = paths && new Set(paths.map((path) => posix.normalize(path).replace(/\/$/, "")));
  const placesOf = ({ name }: Step): string[] => [".", ...parentsOf(name), name].map(shown);
  const known = new Set(given ? steps.flatMap(placesOf) : []);
  for (const path of given ?? []) {
    if (known.has(path)) continue;
    throw new CryoError(
      "not_found",
      `There is no change to ${escapeLine(path)} to reverse. \`cryo diff --stat\` lists a session's files.`,
    );
  }
  const together = (some: Step[]): Step[] => {
    const databases = new Set(some.map(({ name }) => databaseOf(name)));
    return steps.filter(({ name }) => databases.has(databaseOf(name)));
  };
  const within = given ? together(steps.filter((step) => placesOf(step).some((place) => given.has(place)))) : steps;
  const asked = new Set(together(within.filter(({ name }) => all || given?.has(shown(name)))).map(({ name }) => name));
  const reasons = new Map(within.flatMap(({ name }) => (held.has(name) ? [[databaseOf(name), held.get(name)]] : [])));
  const left = new Map<Name, Held>();
  for (const { name } of within) {
    const why = held.get(name) ?? reasons.get(databaseOf(name));
    if (why && !asked.has(name)) left.set(name, why);
  }
  return { steps: within.filter(({ name }) => !left.has(name)), held: left, asked };
}

/**
 * The steps that could leave data under neither name, since it may have come from a file that the undo does not bring
 * back: any removal while another file stays gone, and a step that takes out most of what such a file has lost.
 */
export async function riskySteps(store: Repository, taken: Step[], untaken: Step[]): Promise<Name[]> {
  const staying = new Set(untaken.map(({ from }) => from?.blob));
  const losers = untaken.filter(({ to }) => to && !staying.has(to.blob));
  if (losers.length === 0) return [];
  const comingBack = new Set(taken.map(({ to }) => to?.blob));
  const dropping = taken.filter(({ from }) => from && !comingBack.has(from.blob));
  const lines = new Map<string, Set<string>>();
  const ids = [...losers, ...dropping].flatMap(({ from, to }) => [from?.blob ?? [], to?.blob ?? []].flat());
  for await (const blobs of readBlobs(store, ids))
    for (const [id, bytes] of blobs)
      lines.set(id, new Set(bytes.toString("latin1").match(/^.*[^\s!-/:-@[-`{-~].*$/gm)));
  const only = (one: StoredFile | null, other: StoredFile | null): string[] =>
    [...(lines.get(one?.blob ?? "") ?? [])].filter((line) => !lines.get(other?.blob ?? "")?.has(line));
  const losses = losers.map(({ from, to }) => only(to, from));
  const staysGone = losers.some(({ from }) => from === null);
  return dropping.flatMap(({ name, from, to }) => {
    const dropped = new Set(only(from, to));
    const holdsMost = (lost: string[]): boolean => lost.filter((line) => dropped.has(line)).length > lost.length / 2;
    return (staysGone && to === null) || losses.some(holdsMost) ? name : [];
  });
}
