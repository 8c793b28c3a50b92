import { namedChambers } from "../../app/chambers.ts";
import { listDirectory, statOf } from "../../system/files.ts";
import { looksLikePath } from "../chamber-flag.ts";
import type { Candidate, Suggestions } from "./values.ts";

/** A shell inserts a candidate as it is. */
const PLAIN_NAME = /^[\p{L}\p{N}_][\p{L}\p{N}_./-]*$/u;

/** For `-C`: the names that begin with what is typed, beside the folders here. Where no name does, it is a path. */
export async function chambersFor(typed: string): Promise<Suggestions> {
  const fits = (word: string): boolean => word.startsWith(typed) && PLAIN_NAME.test(word);
  const names = looksLikePath(typed) ? [] : (await namedChambers()).map(({ name }) => name).filter(fits);
  if (names.length === 0) return "folders";
  const folders = listDirectory(".").filter((name) => fits(name) && statOf(`${name}/.`) && !names.includes(name));
  return [...names.map((name): Candidate => [name, "chamber"]), ...folders.map((name): Candidate => [`${name}/`])];
}
