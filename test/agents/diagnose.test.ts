import { expect, test } from "vitest";
import { diagnoseOutput } from "../../src/agents/diagnose.ts";

/** A Friday, 10:03 in the machine's zone. */
const NOW = Date.parse("2026-06-05T10:03:00+02:00");
const diagnose = (tail, now = NOW) => diagnoseOutput(tail, now, "Europe/Berlin");

test.each([
  ["Claude AI usage limit reached|1780660800", "2026-06-05T12:00Z"],
  ["Claude usage limit reached. Your limit will reset at 5pm (Europe/Warsaw).", "2026-06-05T17:00+02:00"],
  ["5-hour limit reached ∙ resets 12pm", "2026-06-05T12:00+02:00"],
  ["You've hit your weekly limit · resets Jun 7, 4pm (Europe/Rome)", "2026-06-07T16:00+02:00"],
  ["You've hit your usage limit. Upgrade or try again in 2 days 17 hours 14 minutes.", "2026-06-08T03:17+02:00"],
  ["You’ve hit your usage limit. Upgrade or try again at Jun 11th, 2026 12:27 AM.", "2026-06-11T00:27+02:00"],
  ["You have exhausted your capacity on this model. Your quota will reset after 8h44m7s.", "2026-06-05T18:47:07+02:00"],
  ["You have exhausted your daily quota on this model.", null],
  ["You've hit your limit · resets 10am", "2026-06-05T10:00+02:00"],
  ["You've hit your limit · resets 8am", "2026-06-06T08:00+02:00"],
  ["You've hit your session limit · resets 7:30pm (America/New_York)", "2026-06-05T19:30-04:00"],
  ["You've hit your limit · resets 7pm (America/Argentina/Buenos_Aires)", "2026-06-05T19:00-03:00"],
  ["You've hit your limit · resets 3pm (Mars/Olympus)", "2026-06-05T15:00+02:00"],
  ["You're out of extra usage · resets Mon 9am", "2026-06-08T09:00+02:00"],
  ["Opus weekly limit reached ∙ resets Wednesday at 9:00 a.m. PT", "2026-06-10T09:00-07:00"],
  ["Weekly limit reached, resets on 9 June at 14:30 UTC", "2026-06-09T14:30Z"],
  ["Weekly limit reached, resets at 2pm on June 9", "2026-06-09T14:00+02:00"],
  ["Daily quota exceeded. It resets at midnight Pacific time.", "2026-06-06T00:00-07:00"],
  ["Usage limit exceeded; available again tomorrow at 09:00", "2026-06-06T09:00+02:00"],
  ["usage limit reached until 2026-06-05T15:00:00Z", "2026-06-05T15:00Z"],
  ["Usage limit reached for 5 hour. Your limit will reset at 2026-06-05 13:04:11", "2026-06-05T13:04:11+02:00"],
  [
    'API Error: 400 {"error":{"message":"You have reached your specified workspace API usage limits. You will regain access on 2026-07-01 at 00:00 UTC."}}',
    "2026-07-01T00:00Z",
  ],
  [
    "The usage cap that your admin set for this team has now been exceeded. Access is restored on June 9.",
    "2026-06-09T00:00+02:00",
  ],
  [
    "You've reached the limit for your team. You will regain access to this model in 3 hours.",
    "2026-06-05T13:03+02:00",
  ],
  ["You have used up your daily free allocation of 10,000 neurons", null],
  ["Your monthly spend limit was reached. It resets for all members on 1 July.", "2026-07-01T00:00+02:00"],
  ["Quota for the project was exhausted. Try again with this key tomorrow at 9am.", "2026-06-06T09:00+02:00"],
  ["Usage limit reached. Try again later. Prices change on June 9.", null],
  ["Monthly quota exhausted, renews on 2026-07-01", "2026-07-01T00:00+02:00"],
  ["Usage limit reached, resets 18:00 (UTC+5:30)", "2026-06-05T18:00+05:30"],
  ["Usage limit reached. Try again in ~90 min.", "2026-06-05T11:33+02:00"],
  ["Usage limit reached. Try again in an hour.", "2026-06-05T11:03+02:00"],
  ["Usage limit reached, resets in 1 hour and 5 minutes", "2026-06-05T11:08+02:00"],
  ['{"error":{"type":"usage_limit_reached","resets_at":1780660800}}', "2026-06-05T12:00Z"],
  ['{"error":{"type":"usage_limit_reached","resets_in_seconds":3600}}', "2026-06-05T11:03+02:00"],
  ['usage limit reached {"resetsAt":1780660800000}', "2026-06-05T12:00Z"],
  ["\u001b[31mError: usage limit reached.\u001b[0m\r\nIt resets at 3 PM.\r\n", "2026-06-05T15:00+02:00"],
  ["Rate limit reached on tokens per day (TPD). Please try again in 7m12s.", "2026-06-05T10:10:12+02:00"],
  ["429 Too Many Requests\nRetry-After: 7200", "2026-06-05T12:03+02:00"],
  ["429 Too Many Requests\nRetry-After: Fri, 05 Jun 2026 12:00:00 GMT", "2026-06-05T12:00Z"],
  ["Usage limit reached, resets Feb 30, 4pm", null],
  ["Usage limit reached, resets in 900 days", null],
])("%j is a spent quota", (tail, reset) => {
  expect(diagnose(tail)).toMatchObject({ cause: "quota", resetAt: reset && Date.parse(reset) });
});

test.each([
  ["resets Jan 2, 4pm", "2026-12-30T10:00+01:00", "2027-01-02T16:00+01:00"],
  ["resets Dec 31, 11:50pm", "2027-01-01T00:05+01:00", "2026-12-31T23:50+01:00"],
  ["resets 11:50pm", "2026-06-06T00:05+02:00", "2026-06-05T23:50+02:00"],
  ["resets 4am", "2026-03-28T23:30+01:00", "2026-03-29T04:00+02:00"],
])("%j is read across the turn of a day, a year or the clocks", (words, now, reset) => {
  expect(diagnose(`Usage limit reached, ${words}`, Date.parse(now)).resetAt).toBe(Date.parse(reset));
});

test.each([
  ["Usage limit reached for 5 hour. Your limit will reset at 2026-06-05 20:04:11", 5],
  ["5-hour limit reached ∙ resets 8am", 5],
  ["You've hit your five hour usage limit, resets 11pm", 5],
  ["Usage limit reached (5h), resets 11pm", 5],
  ["Quota exceeded: 600 prompts every 4 hours. Resets 11pm", 4],
  ["Hourly limit reached, resets 6pm", 1],
  ["Daily quota exceeded, resets 2026-06-06 18:00", 24],
  ["You've hit your weekly limit · resets Jun 20", 7 * 24],
])("%j waits no longer than its window", (tail, hours) => {
  // The rest ends a minute after the reset.
  expect(diagnose(tail)).toMatchObject({ cause: "quota", resetAt: NOW + hours * 3600_000 - 60_000 });
});

test.each([
  ["It will reset at 01-02 09:30:00 UTC", "2027-01-02T09:30Z"],
  ["It will reset at 02-01 09:30:00 UTC", "2027-01-02T09:30Z"],
  ["It will reset at 12-31T23:00:00Z", "2026-12-31T23:00Z"],
  ["It will reset at 2027-01-02 09:30:00.123 +0800 CST", "2027-01-02T01:30:00.123Z"],
  ["It will reset at 01-02 09:30:00.5 UTC", "2027-01-02T09:30Z"],
  ["Resets 1/2 at 9:30 AM PT", "2027-01-02T17:30Z"],
  ["Resets 1/2/27, 9.30pm EST", "2027-01-03T02:30Z"],
  ["Resets on 31/12", "2026-12-31T00:00+01:00"],
  ["Resets 13/01/2027 08:00 GMT", "2027-01-13T08:00Z"],
  ["Resets 02.01. 09:30 CET", "2027-01-02T08:30Z"],
  ["Resets 2027/01/02 09:30 (UTC+8)", "2027-01-02T01:30Z"],
  ["Resets 2027.1.2 9h30 MSK", "2027-01-02T06:30Z"],
  ["Resets 02-Jan-2027 09:30 [UTC]", "2027-01-02T09:30Z"],
  ["Resets Jan-02 09:30 Beijing time", "2027-01-02T01:30Z"],
  ["Resets 2. Januar, 09:30", "2027-01-02T08:30Z"],
  ["Resets Sat Jan  2 09:30:00 UTC 2027", "2027-01-02T09:30Z"],
  ["Resets Saturday, the 2nd of January - 9:30 UTC", "2027-01-02T09:30Z"],
  ["Resets 09:30 UTC on 01-02", "2027-01-02T09:30Z"],
  ["Reset time is 24:00 UTC", "2026-12-31T00:00Z"],
  ["It renews on the 15th", "2027-01-15T00:00+01:00"],
  ["It renews at the start of next month", "2027-01-01T00:00+01:00"],
  ["It renews next Monday at 9am", "2027-01-04T08:00Z"],
  ["Resets 9pm CST", "2026-12-30T13:00Z"],
  ["Resets 6pm IST", "2026-12-30T12:30Z"],
  ["Resets in 02:15:00", "2026-12-30T12:15Z"],
  ["Resets in 2-3 hours", "2026-12-30T12:00Z"],
  ["Resets in three days", "2027-01-02T10:00Z"],
  ["Resets in half an hour", "2026-12-30T10:30Z"],
  ["Resets after PT5H30M", "2026-12-30T15:30Z"],
  ["Requests available: 1/5", null],
  ["Resets at 13-13 09:30", null],
  ["Resets 2025-01-02 09:30", null],
])("%j is read by its parts", (words, reset) => {
  const { resetAt } = diagnose(`Usage limit reached. ${words}`, Date.parse("2026-12-30T10:00Z"));
  expect(resetAt).toBe(reset && Date.parse(reset));
});

test.each([
  ["01-02 09:30 UTC", "2027-01-02T15:00Z", "2027-01-02T09:30Z"],
  ["01-02 09:30 UTC", "2027-01-03T10:00Z", "2027-02-01T09:30Z"],
  ["01-02 09:30 CST", "2027-01-02T03:00Z", "2027-01-02T15:30Z"],
])("%j, if it is still said at %s, means %s", (words, now, reset) => {
  expect(diagnose(`Usage limit reached, resets ${words}`, Date.parse(now)).resetAt).toBe(Date.parse(reset));
});

test.each([
  [
    '429 {"error":{"code":"insufficient_quota","message":"Allocated quota exceeded, please increase your quota limit."}}',
    true,
  ],
  ["You exceeded your current quota, please check your plan and billing details.", true],
  ["Quota exceeded for this project", true],
  ["You are out of quota", true],
  ["insufficient_quota: your credit balance is too low", false],
  ["Daily quota exceeded", false],
  ["insufficient_quota. It will reset at 06-07 09:30:00 UTC", false],
  ["Insufficient balance", false],
])("whether %j may be a passing throttle is %s", (tail, mayPass) => {
  expect(diagnose(tail).mayPass ?? false).toBe(mayPass);
});

test("of two windows the longer one bounds the wait", () => {
  const { resetAt } = diagnose("Weekly limit reached, though your 5-hour limit is not. Resets in 3 days");
  expect(resetAt).toBe(NOW + 72 * 3600_000);
});

test.each([
  ["The model `gpt-4-32k` does not exist or you do not have access to it.", "model"],
  ['404 {"type":"error","error":{"type":"not_found_error","message":"model: claude-2.1"}}', "model"],
  ["models/gemini-1.0-pro is not found for API version v1beta", "model"],
  ["Error code: 400 - The model `llama2-70b` has been decommissioned", "model"],
  ["Your project has exceeded its monthly spending cap.", "credit"],
  ["Rate limit exceeded, please reduce your usage", "rate_limit"],
  ["429 RESOURCE_EXHAUSTED: check quota", "rate_limit"],
  ["You've hit your weekly limit. Raise your spending limit to go on.", "quota"],
  ["Usage exceeded the rate limit of 50 requests per minute", "rate_limit"],
  ["Credit balance is too low", "credit"],
  ["Your workspace is out of credits.", "credit"],
  ["Insufficient balance", "credit"],
  ["You exceeded your current quota, please check your plan and billing details.", "credit"],
  ["Error code: 402", "credit"],
  ["Invalid API key · Please run /login", "auth"],
  ["Not logged in", "auth"],
  ["OAuth token has expired", "auth"],
  ["API key not valid. Please pass a valid API key.", "auth"],
  ["openai.AuthenticationError: Error code: 401", "auth"],
  ["Server is temporarily limiting requests (not your usage limit) · Rate limited", "rate_limit"],
  ["litellm.RateLimitError: slow down", "rate_limit"],
  ["curl: (22) The requested URL returned error: 429", "rate_limit"],
  ['API Error: 529 {"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}', "overloaded"],
  ["503 Service Unavailable", "overloaded"],
  ["Error: getaddrinfo EAI_AGAIN api.example.com\n    at lookup (node:dns:1:1)\n}", "network"],
  ["curl: (6) Could not resolve host: api.example.com", "network"],
  ["anthropic.APIConnectionError: Connection error.", "network"],
  ["Rate limited\nreading the plan\nInvalid API key", "auth"],
])("%j is %s", (tail, cause) => {
  expect(diagnose(tail)).toMatchObject({ cause, resetAt: null });
});

test("a stated delay comes back as a time", () => {
  expect(diagnose("Rate limit exceeded. Please try again in 20.5s.")).toEqual({
    cause: "rate_limit",
    message: "Rate limit exceeded. Please try again in 20.5s.",
    resetAt: NOW + 20_500,
  });
});

test.each([
  "",
  "TypeError: undefined is not a function\n    at run (main.js:429:401)",
  "429 files checked",
  "error: 4290 rows, status 500.5 ms",
  "write failed: Disk quota exceeded",
  "RecursionError: recursion limit reached",
  "context length limit exceeded",
  "memory usage went up, and the limit was exceeded",
  "curl: (22) The requested URL returned error: 404",
  "model file not found",
  "Warning: this model will be retired in March",
  'notes.md says "usage limit reached"',
  "src/api.ts:12: throw new Error('Invalid API key')",
  '+  if (text.includes("usage limit reached")) {',
  "# What to do when the usage limit is reached",
  "FAILED tests/test_api.py::test_rate_limited",
  "AssertionError: expected 'Invalid API key'",
  "Approaching your usage limit · resets 3pm",
  "not rate limited",
  "npm error Not logged in",
  "Error: cannot connect to database orders: password authentication failed for user app",
  "Rate limited\nretry succeeded\nSegmentation fault",
  `usage limit reached\n${"working\n".repeat(30)}Segmentation fault`,
])("%j is no provider's error", (tail) => {
  expect(diagnose(tail)).toBeNull();
});
