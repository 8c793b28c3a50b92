export const WAIT_NOTICE = "The provider is rate limited. Retry-After:";

/**
 * A pi extension. The SDKs inside pi sit out a `Retry-After` of any length in silence, and its own hooks fire only
 * afterwards. This listens to Node's HTTP diagnostics, changes nothing, and names the wait on stderr.
 */
export const WAIT_NOTICE_EXTENSION = String.raw`import { subscribe } from "node:diagnostics_channel";

export default function () {
  subscribe("undici:request:headers", ({ request, response }) => {
    if (response.statusCode !== 429 || !Array.isArray(response.headers)) return;
    if (request.method !== "POST" || !/\/(messages|responses|completions)(\?|$)/.test(request.path)) return;
    const index = response.headers.findIndex((name) => String(name).toLowerCase() === "retry-after");
    if (index >= 0) console.error("${WAIT_NOTICE} " + response.headers[index + 1]);
  });
}
`;
