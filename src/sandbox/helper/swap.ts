// Sees each request that the proxy can read. The library swaps a key's stand-in, and this does the rest: it swaps a
// login's, holds each to its port, and keeps the real value out of the answer.

import type { OutgoingHttpHeaders, ServerResponse } from "node:http";
import { finished } from "node:stream/promises";
import { SandboxManager } from "@anthropic-ai/sandbox-runtime";
import {
  matchesDomainPatternWithPort,
  stripDomainPatternPort,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/domain-pattern.js";
import { canonicalizeHost } from "@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js";
import type {
  FilterRequestCallback,
  RequestDecision,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/request-filter.js";
import { isProvidersHost } from "../../agents/models.ts";
import { markOf, readLogin, type TokenKind, tokenIn, type UserLogin } from "../logins.ts";
import type { Order } from "../wrap.ts";
import { type Answer, loggedOut, renew } from "./renew.ts";

/** Where the well-known providers take a key. They quote other headers in their errors, whole or in part. */
const KEY_HEADERS = /^(authorization|(x-(goog-)?)?api-key|openai-(organization|project))$/;
/** Where a login would be given a real key, as by Anthropic's `create_api_key`. An escaped letter could hide the word. */
const MAKES_KEYS = /api[_-]?key|%(2d|[4-7][\da-f])/i;
/** A shorter value may stand in any answer by chance. */
const MIN_MASKED_LENGTH = 8;

export function swapperFor(order: Order): FilterRequestCallback {
  return async (request, info) => {
    // The build adds this.
    const { response } = info as { response: ServerResponse };
    const url = new URL(request.url);
    const bearer = request.headers.get("authorization") ?? "";

    const renewable = order.logins.filter(({ renewsAt }) => renewsAt.includes(url.origin + url.pathname));
    const body = renewable.length > 0 ? await request.text() : "";
    const toRenew = renewable.find((login) => `${bearer} ${body}`.includes(markOf(login, "refresh")));
    if (toRenew) {
      const sent: string[] = [];
      const answer = await renew(toRenew, { url, headers: request.headers, body }, sent);
      maskAnswer(response, sent);
      return respond(response, answer);
    }

    const { real, misplaced } = keysIn(order, url, request.headers);
    const setHeaders: [string, string][] = [];
    for (const login of order.logins) {
      const kind = bearerKinds(login, url).find((one) => bearer.includes(markOf(login, one)));
      if (!kind) continue;
      const token = tokenIn(login, readLogin(login), kind);
      if (!token) return respond(response, loggedOut(login));
      setHeaders.push(["authorization", `Bearer ${token}`]);
      real.push(token);
      break;
    }
    maskAnswer(response, real);
    // A packed answer could not be masked.
    if (real.length > 0) setHeaders.push(["accept-encoding", "identity"]);
    return { action: "allow", removeHeaders: misplaced, setHeaders };
  };
}

/** Which of a login's tokens may go to this address. */
function bearerKinds({ addresses, isBearer }: UserLogin, url: URL): TokenKind[] {
  if (!addresses.includes(url.origin) || MAKES_KEYS.test(url.pathname)) return [];
  return isBearer ? ["access", "refresh"] : ["access"];
}

/** The keys that the library is about to put in, and the headers where it would although it must not. It goes by the host alone. */
function keysIn({ secrets, inClear }: Order, url: URL, headers: Headers): { real: string[]; misplaced: string[] } {
  const host = canonicalizeHost(url.hostname) ?? url.hostname;
  const port = Number(url.port || (url.protocol === "https:" ? 443 : 80));
  const isAmong = (entries: string[]): boolean => entries.some((one) => matchesDomainPatternWithPort(host, port, one));
  const isSafeWay = url.protocol === "https:" || inClear.includes(url.origin);
  const [real, misplaced]: [string[], string[]] = [[], []];
  // With no such address, the library swaps nothing in the clear.
  if (!isSafeWay && inClear.length === 0) return { real, misplaced };
  for (const [standIn, value] of SandboxManager.getSentinelRegistry().entries()) {
    const hosts = secrets.flatMap((secret) => (secret.value === value ? secret.hosts : []));
    if (!isAmong(hosts.map(stripDomainPatternPort))) continue;
    for (const [name, given] of headers) {
      if (!given.includes(standIn)) continue;
      if (isSafeWay && isAmong(hosts) && (!isProvidersHost(host) || KEY_HEADERS.test(name))) real.push(value);
      else misplaced.push(name);
    }
  }
  return { real, misplaced };
}

async function respond(response: ServerResponse, { status, headers, body }: Answer): Promise<RequestDecision> {
  response.writeHead(status, { "content-type": "application/json", ...headers, connection: "close" });
  response.end(body);
  await finished(response).catch(() => undefined);
  // The library then sends nothing on, and finds the request answered.
  return { action: "deny" };
}

/** Puts stars for each of these values, as many as it has letters, so that the answer keeps its length. */
function maskAnswer(response: ServerResponse, values: string[]): void {
  const hidden = values.filter(({ length }) => length >= MIN_MASKED_LENGTH);
  if (hidden.length === 0) return;
  const mask = (text: string): string =>
    hidden.reduce((rest, one) => rest.replaceAll(one, "*".repeat(one.length)), text);
  const [writeHead, write, end] = [
    response.writeHead.bind(response),
    response.write.bind(response),
    response.end.bind(response),
  ];
  let held = "";
  const take = (chunk: Buffer | string, isLast: boolean): Buffer => {
    const text = mask(held + Buffer.from(chunk).toString("latin1"));
    // Only what may be the start of a value waits, so a model's stream is not held up.
    const cut = isLast ? text.length : Math.min(...hidden.map((one) => startOfPart(text, one)));
    held = text.slice(cut);
    return Buffer.from(text.slice(0, cut), "latin1");
  };
  Object.assign(response, {
    writeHead: (status: number, headers: OutgoingHttpHeaders = {}) =>
      writeHead(status, JSON.parse(mask(JSON.stringify(headers)))),
    write: (chunk: Buffer | string) => write(take(chunk, false)),
    end: (chunk: Buffer | string = "") => end(take(chunk, true)),
  });
}

/** Where the text's end begins to spell the value, or else the text's length. */
function startOfPart(text: string, value: string): number {
  let at = text.indexOf(value.charAt(0), text.length - value.length + 1);
  while (at >= 0 && !value.startsWith(text.slice(at))) at = text.indexOf(value.charAt(0), at + 1);
  return at < 0 ? text.length : at;
}
