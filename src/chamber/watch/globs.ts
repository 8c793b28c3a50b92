import { posix } from "node:path";
import { expand } from "brace-expansion";
import picomatch from "picomatch";
import { messageOf } from "../../core/errors.ts";
import { clip } from "../../core/text.ts";
import { expandHome } from "../../system/folders.ts";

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

/** How many plain globs the braces of one glob may stand for. */
const MAX_ALTERNATIVES = 1000;

/** A set in brackets, or any other one character. */
const TOKEN = /\[[!^]?\]?(?:\[:\w+:\]|[^\]])*\]|./gs;
const ANY_DEPTH = "**";

type Segment = RegExp | typeof ANY_DEPTH;

/** One more than the limit, if there are too many. */
function alternativesOf(glob: string): string[] {
  // The library leaves the braces after a dollar alone, as a shell would.
  return expand(glob.replaceAll("${", "[$]{"), { max: MAX_ALTERNATIVES + 1 });
}

/**
 * Takes time in proportion to the length of the glob times that of the path. picomatch's own expression tries every
 * way to share a name among the stars, which for ten of them takes years.
 */
function globMatcher(globs: string[], hidden: boolean): (path: string) => boolean {
  const patterns = globs.flatMap(alternativesOf).map((glob) => glob.split("/").map((text) => segmentOf(text, hidden)));
  return (path) => {
    const names = path.split("/");
    return globs.includes(path) || patterns.some((segments) => matchesPath(segments, names, hidden));
  };
}

function matchesPath(segments: Segment[], names: string[], hidden: boolean): boolean {
  // For each number of leading names, whether the segments so far can stand for just those.
  const reached = [true];
  for (const segment of segments) {
    if (segment === ANY_DEPTH) {
      for (let at = 0; at < names.length; at += 1)
        reached[at + 1] ||= !!reached[at] && isOpenToWildcards(names[at] ?? "", hidden);
      continue;
    }
    for (let at = names.length - 1; at >= 0; at -= 1) reached[at + 1] = !!reached[at] && segment.test(names[at] ?? "");
    reached[0] = false;
    if (!reached.includes(true)) return false;
  }
  return reached[names.length] ?? false;
}

function isOpenToWildcards(name: string, hidden: boolean): boolean {
  return hidden ? name !== "." && name !== ".." : !name.startsWith(".");
}

function segmentOf(text: string, hidden: boolean): Segment {
  if (text === ANY_DEPTH) return ANY_DEPTH;
  const pieces = [""];
  for (const token of text.match(TOKEN) ?? []) pieces.push(token === "*" ? "" : pieces.pop() + sourceOf(token));
  const [first, ...middle] = pieces;
  const last = middle.pop();
  // What lies between two stars is taken where it first fits. A lookahead is never tried again, so that choice stands.
  const between = middle.map((piece, index) => `(?=(?<p${index}>.*?${piece}))\\k<p${index}>`).join("");
  const guard = /^[*?]/.test(text) ? (hidden ? "(?!\\.\\.?$|$)" : "(?!\\.|$)") : "";
  return new RegExp(`^${guard}${first}${between}${last === undefined ? "" : `.*${last}`}$`, "s");
}

function sourceOf(token: string): string {
  if (token === "?") return ".";
  if (token.length === 1) return token.replace(/\W/, "\\$&");
  // After a letter, picomatch gives the set alone, and an optional slash.
  return picomatch.parse(`x${token.replace(/^\[!/, "[^")}`).output.slice(1);
}
