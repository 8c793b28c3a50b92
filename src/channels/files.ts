import { MAX_ATTACHMENT_BYTES } from "../core/attachments.ts";
import { ChannelFailure } from "./failure.ts";
import { call, type HttpCall, type HttpReply, refusal, requestTimeout } from "./http.ts";

const MAX_REDIRECTS = 5;

/** A file that no later try would get either. `why` is a clause. */
export function fileFailure(why: string): ChannelFailure {
  return new ChannelFailure(why, { mayBeTheMessage: true });
}

export interface Download extends HttpCall {
  /** For a refusal that is about this file. */
  fix: string;
  /** The headers for an address that it is redirected to, or null if that must not be asked. */
  follow?(url: URL): Record<string, string> | null;
  /** Whether a web page of this size can be the file. Otherwise it is one that asks to sign in. */
  mayBePage?(size: number): boolean;
}

export async function download({ fix, follow, mayBePage, ...request }: Download): Promise<Buffer[]> {
  const { service } = request;
  for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects += 1) {
    const answer = await call({ timeoutMs: requestTimeout(MAX_ATTACHMENT_BYTES), ...request });
    const { ok, status, bytes, headers } = answer;
    if (ok && isPage(answer) && !mayBePage?.(bytes.length))
      throw fileFailure(`${service} gave a web page in its place, as it does to ask for a login. ${fix}`);
    if (ok) return [bytes];
    if (status === 429 || status >= 500) throw refusal(service, answer, "");
    const { location } = headers;
    if (status >= 400 || !location || !URL.canParse(location, String(request.url)))
      throw fileFailure(`${service} answered ${status}. ${fix}`);
    request.url = new URL(location, request.url);
    const next = follow?.(request.url);
    if (!next) throw fileFailure(`${service} redirected it to ${request.url.host}, which is not one of its own hosts`);
    request.headers = next;
  }
  throw fileFailure(`${service} redirected it over ${MAX_REDIRECTS} times`);
}

function isPage({ headers, bytes }: HttpReply): boolean {
  const type = headers["content-type"];
  return type ? /^text\/html\b/i.test(type) : /^\s*<(!doctype )?html/i.test(bytes.toString("latin1", 0, 200));
}

/** The body, type and time of a request that posts a form with a file in it. */
export async function formWith(form: FormData): Promise<Pick<HttpCall, "body" | "headers" | "timeoutMs">> {
  const encoded = new Response(form);
  const headers = { "content-type": encoded.headers.get("content-type") ?? "" };
  const body = Buffer.from(await encoded.arrayBuffer());
  return { headers, body, timeoutMs: requestTimeout(body.length) };
}
