// A CLI's request to renew its login is answered here. The agent can make that request too, so the one that goes to the
// provider is written anew, and the answer is made from the user's login. Only the provider's word ever changes that.

import { once } from "node:events";
import { accessSync, constants } from "node:fs";
import type { IncomingMessage } from "node:http";
import { request as httpsRequest } from "node:https";
import { dirname } from "node:path";
import { text as textOf } from "node:stream/consumers";
import {
  resolveParentProxy,
  shouldBypassParentProxy,
} from "@anthropic-ai/sandbox-runtime/dist/sandbox/parent-proxy.js";
import { ParentTunnelAgent } from "@anthropic-ai/sandbox-runtime/dist/sandbox/parent-tunnel.js";
import { amount, type Fields, parseFields, text } from "../../agents/reading/json.ts";
import { messageOf } from "../../core/errors.ts";
import { webAddress } from "../../core/web-address.ts";
import {
  readLogin,
  saveLogin,
  standInFor,
  tokenIn,
  type UserLogin,
  valueIn,
  versionOf,
  withValues,
} from "../logins.ts";

/** What came from inside. */
export interface Asked {
  url: URL;
  headers: Headers;
  body: string;
}

export interface Answer {
  status: number;
  headers?: Record<string, string>;
  body: string;
}

/** Those that say which program asks, and pi's proof for Google. */
const SENT_HEADERS = /^(user-agent|originator|dpop|(anthropic|editor|copilot)-.+)$/;
const RETURNED_HEADERS = /^(content-type|date|retry-after|dpop-nonce)$/;
/** The CLIs renew a token five minutes before its end. */
const STILL_GOOD_MS = 600_000;
const USUAL_LIFE_S = 3600;
const TIMEOUT_MS = 30_000;
/** No sooner than Claude Code and pi do we take a lock for left behind, and we touch ours more often than they look. */
const LOCK = { stale: 60_000, update: 2000, retries: { retries: 350, minTimeout: 200, maxTimeout: 200 } };

let underWay: Promise<unknown> = Promise.resolve();
let isEnding = false;

/** A refresh token works once, so the helper must not end before the new one is saved. */
export function endRenewals(): Promise<unknown> {
  isEnding = true;
  return underWay;
}

/** A refusal is in the provider's own words, which may hold a token. `sent` is told each that went out. */
export async function renew(login: UserLogin, asked: Asked, sent: string[]): Promise<Answer> {
  try {
    // Otherwise the lock would be tried for a minute.
    accessSync(dirname(login.lock), constants.W_OK);
    const { lock } = await import("proper-lockfile");
    const options = { ...LOCK, lockfilePath: login.lock, realpath: false, onCompromised: () => undefined };
    const release = await lock(login.file, options);
    const answer = renewAlone(login, asked, sent).finally(() => release().catch(() => undefined));
    underWay = Promise.allSettled([underWay, answer]);
    return await answer;
  } catch (error) {
    return failure(502, `cryo could not renew the login in ${login.keychain ?? login.file}: ${messageOf(error)}`);
  }
}

export function loggedOut({ file, keychain }: UserLogin): Answer {
  return failure(401, `Not logged in: ${keychain ?? file} no longer has this login. Log in again in your terminal.`);
}

async function renewAlone(login: UserLogin, asked: Asked, sent: string[]): Promise<Answer> {
  const before = readLogin(login);
  const token = tokenIn(login, before, "refresh");
  if (!token) return loggedOut(login);
  // The user or another sandbox has renewed it since, and may be using that token.
  const isBehind = !`${asked.headers.get("authorization")} ${asked.body}`.includes(versionOf(login, before));
  if (isBehind && lifeLeftMs(login, before) > STILL_GOOD_MS) return answerFrom(login, before);

  if (isEnding) throw new Error("The sandbox has ended.");
  // If it can't be saved, find out while the old token still works.
  saveLogin(login, before);
  sent.push(token);
  const answer = await askProvider(login, asked, token);
  const now = readLogin(login);
  const current = tokenIn(login, now, "refresh");
  // Not every CLI takes the lock, and what the user has done meanwhile holds.
  if (current !== token) return current ? answerFrom(login, now) : loggedOut(login);
  if (answer.status >= 300) return answer;
  const renewed = withRenewal(login, now, parseFields(answer.body) ?? {});
  saveLogin(login, renewed);
  return answerFrom(login, renewed);
}

async function askProvider(login: UserLogin, asked: Asked, token: string): Promise<Answer> {
  const { url } = asked;
  const json = parseFields(asked.body);
  const given = json ?? Object.fromEntries(new URLSearchParams(asked.body));
  const isProviders = (address: string): boolean =>
    Boolean(webAddress(address)) && login.addresses.includes(new URL(address).origin);
  // With no scope, the new token has that of the old one.
  const form = Object.entries({
    grant_type: "refresh_token",
    refresh_token: token,
    client_id: text(given.client_id),
    client_secret: text(given.client_secret),
    resource: isProviders(text(given.resource)) ? text(given.resource) : "",
  }).filter(([, value]) => value);
  const body = json ? JSON.stringify(Object.fromEntries(form)) : String(new URLSearchParams(form));
  const headers = {
    ...Object.fromEntries([...asked.headers].filter(([name]) => SENT_HEADERS.test(name))),
    accept: "application/json",
    ...(login.isBearer
      ? { authorization: `Bearer ${token}` }
      : { "content-type": json ? "application/json" : "application/x-www-form-urlencoded" }),
  };

  const parent = resolveParentProxy();
  const way = parent && !shouldBypassParentProxy(parent, url.hostname) ? parent.httpsUrl : undefined;
  const request = httpsRequest(url.origin + url.pathname, {
    method: login.isBearer ? "GET" : "POST",
    headers,
    agent: way ? new ParentTunnelAgent({ url: way }, {}) : false,
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  request.on("error", () => undefined).end(login.isBearer ? undefined : body);
  const [response] = (await once(request, "response")) as [IncomingMessage];
  const returned = Object.entries(response.headers).filter(([name]) => RETURNED_HEADERS.test(name));
  return {
    status: response.statusCode ?? 502,
    headers: Object.fromEntries(returned.map(([name, value]) => [name, String(value)])),
    body: await textOf(response),
  };
}

/** Copilot's answer has `token` and `expires_at`, and all others are OAuth's. */
function withRenewal(login: UserLogin, saved: Fields, answer: Fields): Fields {
  const { names } = login;
  const access = text(answer.access_token ?? answer.token);
  if (!access) throw new Error("The provider's answer has no token.");
  const after = (seconds: number | null): number | null => seconds && Math.round(Date.now() + seconds * 1000);
  const expires = after(amount(answer.expires_in)) || (amount(answer.expires_at) ?? 0) * 1000 || after(USUAL_LIFE_S);
  return withValues(login, saved, [
    [names.access, access],
    [names.refresh, text(answer.refresh_token)],
    [names.id, text(answer.id_token)],
    [names.expires, expires],
    [names.refreshExpires, after(amount(answer.refresh_token_expires_in))],
    [names.renewed, new Date().toISOString()],
  ]);
}

function answerFrom(login: UserLogin, saved: Fields): Answer {
  const access = standInFor(login, saved, "access");
  const seconds = Math.max(1, Math.floor(lifeLeftMs(login, saved) / 1000));
  const scope = [valueIn(login, saved, "scopes") ?? valueIn(login, saved, "scope")].flat().join(" ");
  const oauth = {
    token_type: "Bearer",
    access_token: access,
    refresh_token: standInFor(login, saved, "refresh"),
    id_token: standInFor(login, saved, "id"),
    expires_in: seconds,
    scope: scope || undefined,
  };
  const copilot = { token: access, expires_at: Math.floor(Date.now() / 1000) + seconds };
  return { status: 200, body: JSON.stringify(login.isBearer ? copilot : oauth) };
}

/** Codex keeps no time but that in the token. */
function lifeLeftMs(login: UserLogin, saved: Fields): number {
  const claims = Buffer.from(tokenIn(login, saved, "access").split(".")[1] ?? "", "base64url").toString();
  const end = amount(valueIn(login, saved, login.names.expires)) ?? (amount(parseFields(claims)?.exp) ?? 0) * 1000;
  return end - Date.now();
}

function failure(status: number, message: string): Answer {
  return { status, body: JSON.stringify({ error: { type: "sandbox_error", message } }) };
}
