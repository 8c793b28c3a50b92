import type { Cause } from "../../core/vocabulary.ts";

const LIMIT = String.raw`(?:usage|session|weekly|daily|monthly|hourly|plan|message|opus|sonnet|\d+[- ]?h(?:our|r)?) (?:usage )?(?:limit|cap|quota|allowance)s?`;
const SPENT = "(?:reached|hit|exceeded|exhausted|used up|spent|depleted)";
const KEY = "(?:x-)?(?:api ?-?key|(?:oauth|auth|bearer|refresh) token|authentication(?: credentials| token)?)";

/** The first match wins, so a narrow sentence stands above a broad one that it contains. Matched against `plainWords`. */
const PHRASES: [Cause, RegExp][] = [
  ["rate_limit", /not your usage limit|temporarily limiting requests/],
  ["quota", /(?:quota|limit|requests|tokens).{0,80}\bper[ -]?day\b|\((?:tpd|rpd)\)/],
  ["quota", new RegExp(`${LIMIT} (?:(?:has|have|was|is|been) ){0,2}${SPENT}`)],
  ["quota", new RegExp(`${SPENT} (?:your|the|its|their) (?:[\\w-]+ ){0,2}${LIMIT}`)],
  ["quota", /(?:hit|reached) your limit|exhausted your capacity|out of (?:extra )?usage|terminalquotaerror/],
  ["quota", /\blimit reached\W{1,5}resets?\b|(?:quota|your limit) (?:will )?resets?\b/],
  // Anthropic's words for a spent subscription; a limit per minute names the organization instead.
  ["quota", /exceed your account's rate limit/],
  ["rate_limit", /quota.{0,200}\b(?:retry in|retry(?:ing)? after|per minute)|retryablequotaerror/],
  ["credit", /(?:credit|account) balance is too low|out of credits?\b|\b(?:no|not enough) credits\b|more credits/],
  ["credit", /insufficient (?:account )?(?:balance|credits?|funds|quota)|credits? (?:\w+ ){0,2}(?:exhausted|depleted)/],
  ["credit", /plan and billing|billing (?:error|hard limit|not active)|payment required|spend(?:ing)? (?:limit|cap)/],
  [
    "quota",
    new RegExp(`(?<!disk )quota (?:(?:has|was|is|been) ){0,2}${SPENT}|${SPENT} your (?:\\w+ )?quota|out of quota`),
  ],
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
  ["overloaded", /overloaded ?error|\b(?:is|are|currently|error:?) overloaded|^overloaded\W*$|at capacity|high demand/],
  ["overloaded", /service unavailable|bad gateway|gateway time-?out|internal server error/],
  ["network", /\b(?:enotfound|eai again|econnrefused|econnreset|etimedout|enetunreach|ehostunreach)\b|fetch failed/],
  ["network", /could(?: not|n't) resolve host|failure in name resolution|name or service not known|socket hang up/],
  [
    "network",
    /network is unreachable|connection ?(?:error|refused|reset|timed out|failed)|(?:unable to|cannot) connect/,
  ],
  ["network", /error sending request|stream disconnected|request timed out|waiting for network/],
];

const STATED_STATUS =
  /(?:^|\b(?:http(?:\/[\d.]+)?|status(?: ?code)?|error(?: code)?|rejected)\W{1,4})([45]\d\d)(?![\w.,]\d|\w)/;

/** The provider's words say more than its HTTP status: a 429 may be a rate limit, a spent quota or an empty account. */
export function causeOf(message: string, status: number | null = null): Cause | null {
  const words = plainWords(message);
  const byPhrase = PHRASES.find(([, phrase]) => phrase.test(words))?.[0];
  return byPhrase ?? causeOfStatus(status ?? Number(STATED_STATUS.exec(words)?.[1]));
}

function causeOfStatus(status: number): Cause | null {
  if (status === 401 || status === 403) return "auth";
  if (status === 402) return "credit";
  if (status === 429) return "rate_limit";
  return [500, 502, 503, 504, 529].includes(status) ? "overloaded" : null;
}

/** Makes `rate_limit_error` and `You’ve` read like the rest. The cut bounds the time that matching takes. */
function plainWords(message: string): string {
  return message
    .slice(0, 2000)
    .toLowerCase()
    .replace(/[‘’]/g, "'")
    .replace(/[\s_]+/g, " ")
    .trim();
}
