import { posix } from "node:path";
import picomatch from "picomatch";
import { messageOf } from "../../core/errors.ts";
import { clip } from "../../core/text.ts";
import { expandHome } from "../../system/folders.ts";
import { alternativesOf, globMatcher, MAX_ALTERNATIVES } from "./glob-match.ts";

const WILD = /[*?[{]/;
const MAX_LENGTH = 1024;

/** Where to look for the matches of one glob. */
export interface Root {
  /** Its leading part with no wildcard; "" is the folder that the globs start from. */
  base: string;
  /** How many levels below `base` a match can lie. */
  depth: number;
  namesHidden: boolean;
}

export interface Globs {
  roots: Root[];
  matches(path: string): boolean;
  /** Whether a glob names this folder itself, and not just what is in it. */
  namesFolder(path: string): boolean;
  excludes(path: string): boolean;
}

/**
 * Globs for paths that start from `dir`. A plain path stands for all that is below it, and a leading `!` leaves out.
 * As in a shell, a wildcard passes over hidden names unless `hidden` is set.
 */
export function compileGlobs(dir: string, globs: string[], hidden: boolean = false): Globs {
  const wanted = globs.filter((glob) => !isExclusion(glob)).map((glob) => normalize(dir, glob));
  const unwanted = globs.filter(isExclusion).map((glob) => normalize(dir, glob.trim().slice(1)));
  const excludes = globMatcher(unwanted.flatMap(andBelow), true);
  const includes = globMatcher(
    wanted.flatMap((glob) => (WILD.test(glob) ? glob : andBelow(glob))),
    hidden,
  );
  return {
    roots: wanted.map(rootOf),
    matches: (path) => includes(path) && !excludes(path),
    namesFolder: globMatcher(
      wanted.filter((glob) => !glob.endsWith("**")),
      hidden,
    ),
    excludes,
  };
}

/** What is wrong with a list of globs, or null. */
export function globsProblem(globs: string[]): string | null {
  if (globs.every(isExclusion))
    return 'expected at least one glob that doesn\'t start with "!", such as "docs/**/*.md".';
  for (const glob of globs) {
    const problem = globProblem(glob.trim().replace(/^!/, ""));
    if (problem) return `expected a glob such as "docs/**/*.md", but found "${clip(glob, 200)}": ${problem}.`;
  }
  return null;
}

function globProblem(glob: string): string | null {
  if (glob === "") return "it is empty";
  if (glob.length > MAX_LENGTH) return `it is longer than ${MAX_LENGTH} characters`;
  if (alternativesOf(glob).length > MAX_ALTERNATIVES)
    return `its braces give more than ${MAX_ALTERNATIVES} alternatives`;
  if (glob.includes("\\")) return "folders are separated by /, not by a backslash";
  if (/[\n\r]/.test(glob)) return "it spans lines";
  if (/(^|\/)\*\*[^/]/.test(glob)) return '** must stand alone between slashes, as in "**/*.md"';
  try {
    // With `debug`, picomatch throws where it would otherwise match nothing.
    picomatch.makeRe(escapeGroups(glob), { strictBrackets: true, debug: true });
    return null;
  } catch (error) {
    return /Missing \w+: "."/.exec(messageOf(error))?.[0].toLowerCase() ?? "its brackets hold no valid range";
  }
}

function isExclusion(glob: string): boolean {
  return glob.trim().startsWith("!");
}

function normalize(dir: string, glob: string): string {
  const full = posix.normalize(expandHome(glob.trim()));
  const relative = `${full}/`.startsWith(`${dir}/`) ? full.slice(dir.length + 1) : full;
  if (["", ".", "./"].includes(relative)) return "**";
  return relative.endsWith("/") ? `${relative}**` : relative;
}

function andBelow(glob: string): string[] {
  return [glob, `${glob}/**`];
}

/** picomatch would read these as a regular expression's, and they are common in file names. */
function escapeGroups(glob: string): string {
  return glob.replace(/[()|]/g, "\\$&");
}

function rootOf(glob: string): Root {
  const segments = glob.split("/");
  const firstWild = segments.findIndex((segment) => WILD.test(segment));
  if (firstWild < 0) return { base: glob, depth: Infinity, namesHidden: false };
  const rest = segments.slice(firstWild).join("/");
  return {
    base: segments.slice(0, firstWild).join("/") || (glob.startsWith("/") ? "/" : ""),
    depth: rest.includes("**") ? Infinity : segments.length - firstWild,
    namesHidden: /(^|[/{,[])\./.test(rest),
  };
}
