import type { Cause } from "../../core/vocabulary.ts";
import { plainWords, statementsIn } from "./words.ts";

interface Sign {
  test(words: string, statements: string[]): boolean;
}

/** Parts that stand in one statement, in any order and with any words between them. */
function parts(needed: RegExp[], unless: RegExp[]): Sign {
  const fits = (statement: string): boolean =>
    needed.every((part) => part.test(statement)) && !unless.some((part) => part.test(statement));
  return { test: (_words, statements) => statements.some(fits) };
}

const LIMIT = /\b(?:limit|cap|quota|allowance|allocation|budget)s?\b/;
const SPENT =
  /\b(?:reached|hit|exceeded|(?<!resource (?:has been )?)exhausted|used (?:up|all)|spent|depleted|r[au]n out)\b/;
/** What makes a limit one that lasts. The words of the second kind mean that only next to it. */
const LASTING =
  /\b(?:(?:week|dai|month|hour)ly|this (?:week|month)|(?:\d+|five|seven)[- ]?(?:h|hr|hour|day) \D*limit)\b|\b(?:usage|session|plan|message|opus|sonnet|\d+[- ]?h(?:our|r)?) (?:limit|cap|quota|allowance)/;
const COMES_BACK = /\b(?:regain|restored|resets?|renews?)\b/;
/** Limits that pass within a minute, or are not a provider's allowance at all. */
const OTHER_LIMIT =
  /\bper[ -]?(?:min|sec)|\b(?:disk|memory|cpu|heap|storage|context|recursion|size|length|max(?:imum)? budget)\b|\d% of/;
const SPENDING_LIMIT = /\b(?:spend(?:ing)?|billing(?: hard)?|budget) (?:limit|cap)/;
/** What rules out a passing throttle, beside a limit that lasts. */
const SETTLED = /\bper[ -]?day\b|\b(?:credits?|balance|funds|payment)\b|terminalquotaerror/;
const MODEL = /\bmodels?\b/;
const GONE =
  /\b(?:not found|(?:does not|doesn't|may not) exist|retired|decommissioned|discontinued|no longer (?:available|supported|exists)|end of (?:its )?life)\b/;
const NOT_A_PROVIDERS_MODEL = /\b(?:files?|path|directory|folder|weights|checkpoint|metadata|will be)\b/;
const NO_CONNECTION = /connection ?(?:error|failed)|(?:unable to|cannot) connect/;
/** Whoever says this has been reached. */
const TURNED_AWAY = /authentication failed|(?:access|permission) denied|\bpassword\b/;
const KEY = "(?:x-)?(?:api ?-?key|(?:oauth|auth|bearer|refresh) token|authentication(?: credentials| token)?)";

/** The first match wins, so a narrow sentence stands above a broad one that it contains. */
const SIGNS: [Cause, Sign][] = [
  ["rate_limit", /not your usage limit|temporarily limiting requests/],
  ["quota", /(?:quota|limit|requests|tokens).{0,80}\bper[ -]?day\b|\((?:tpd|rpd)\)/],
  ["quota", parts([LASTING, LIMIT, SPENT], [OTHER_LIMIT, SPENDING_LIMIT])],
  ["quota", parts([/\busage\b/, LIMIT, SPENT], [OTHER_LIMIT, SPENDING_LIMIT, /rate[ -]?limit/])],
  ["quota", /(?:hit|reached) your limit|exhausted your capacity|out of (?:extra )?usage|terminalquotaerror/],
  ["quota", /\blimit reached\W{1,5}resets?\b|(?:quota|your limit) (?:will )?resets?\b/],
  // Anthropic's words for a spent subscription; a limit per minute names the organization instead.
  ["quota", /exceed your account's rate limit/],
  ["rate_limit", /quota.{0,200}\b(?:retry in|retry(?:ing)? after|per minute)|retryablequotaerror/],
  ["credit", /(?:credit|account) balance is too low|out of credits?\b|\b(?:no|not enough) credits\b|more credits/],
  ["credit", /insufficient (?:account )?(?:balance|credits?|funds|quota)|credits? (?:\w+ ){0,2}(?:exhausted|depleted)/],
  ["credit", /plan and billing|billing (?:error|hard limit|not active)|payment required/],
  ["credit", SPENDING_LIMIT],
  ["quota", parts([/\bquotas?\b/, SPENT], [OTHER_LIMIT])],
  ["quota", /out of quota/],
  ["model", /model ?not ?found|\b(?:unknown|invalid|unsupported|no such) model\b|issue with the selected model/],
  ["model", parts([MODEL, GONE], [NOT_A_PROVIDERS_MODEL])],
  ["model", /not found error.{0,40}\bmodel\b/],
  ["auth", new RegExp(`(?:invalid|incorrect|missing|expired|revoked|\\bno|\\bbad) ${KEY}`)],
  [
    "auth",
    new RegExp(`${KEY} (?:(?:is|has|was|been) ){0,2}(?:invalid|not valid|expired|revoked|missing|not set|disabled)`),
  ],
  [
    "auth",
    /not (?:logged|signed) in|please (?:run \/login|(?:log|sign) ?in again)|authentication ?error|unauthenticated/,
  ],
  ["auth", /(?:specify|set|missing).{0,40}api key|set an auth method|organization has been disabled/],
  ["rate_limit", /rate[ -]?limit(?:ed|error| error| exceeded| reached| hit)|too many requests|throttlingexception/],
  ["rate_limit", /(?:exceed|exceeded|hit|reached) (?:[\w']+ ){0,3}rate[ -]?limit|resource (?:has been )?exhausted/],
  // A limit of no known kind, from which the provider promises a return.
  [
    "quota",
    { test: (words) => [LIMIT, SPENT, COMES_BACK].every((part) => part.test(words)) && !OTHER_LIMIT.test(words) },
  ],
  ["overloaded", /overloaded ?error|\b(?:is|are|currently|error:?) overloaded|^overloaded\W*$|at capacity|high demand/],
  ["overloaded", /service unavailable|bad gateway|gateway time-?out|internal server error/],
  ["network", /\b(?:enotfound|eai again|econnrefused|econnreset|etimedout|enetunreach|ehostunreach)\b|fetch failed/],
  ["network", /could(?: not|n't) resolve host|failure in name resolution|name or service not known|socket hang up/],
  ["network", /network is unreachable|connection ?(?:refused|reset|timed out)/],
  ["network", { test: (words) => NO_CONNECTION.test(words) && !TURNED_AWAY.test(words) }],
  ["network", /error sending request|stream disconnected|request timed out|waiting for network/],
];

const STATED_STATUS =
  /(?:^|\b(?:http(?:\/[\d.]+)?|status(?: ?code)?|error(?: code)?|rejected)\W{1,4})([45]\d\d)(?![\w.,]\d|\w)/;

/** The provider's words say more than its HTTP status: a 429 may be a rate limit, a spent quota or an empty account. */
export function causeOf(message: string, status: number | null = null): Cause | null {
  const words = plainWords(message);
  const statements = statementsIn(message);
  const byWords = SIGNS.find(([, sign]) => sign.test(words, statements))?.[0];
  if (byWords) return byWords;
  const known = status ?? Number(STATED_STATUS.exec(words)?.[1]);
  // A 404 in mere text may be any page's. One in a CLI's record answers a request to a model.
  return known === 404 && (status !== null || MODEL.test(words)) ? "model" : causeOfStatus(known);
}

export function isSpendingLimit(message: string): boolean {
  return SPENDING_LIMIT.test(plainWords(message));
}

/** Vendors say "quota exceeded", even with "check your plan and billing", for a minute's throttle and for an empty account. */
export function isVague(message: string): boolean {
  const words = plainWords(message);
  return /\bquotas?\b/.test(words) && !LASTING.test(words) && !SETTLED.test(words);
}

function causeOfStatus(status: number): Cause | null {
  if (status === 401 || status === 403) return "auth";
  if (status === 402) return "credit";
  if (status === 429) return "rate_limit";
  return [500, 502, 503, 504, 529].includes(status) ? "overloaded" : null;
}
