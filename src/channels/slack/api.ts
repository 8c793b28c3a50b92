import {
  type Logger,
  LogLevel,
  WebAPIPlatformError,
  WebAPIRequestError,
  WebClient,
  type WebClientOptions,
} from "@slack/web-api";
import * as v from "valibot";
import { MINUTE_MS } from "../../core/time/duration.ts";
import type { Variables } from "../dispatcher.ts";
import { ChannelFailure } from "../failure.ts";
import { call, malformed, refusal } from "../http.ts";
import { APP_TOKEN, BOT_TOKEN, DEFAULT_ENDPOINT } from "./target.ts";

export const SERVICE = "Slack";

export interface Account {
  endpoint?: string | null;
  /** The chamber's variables, with the tokens and any proxy. */
  env: Variables;
}

type TokenName = typeof APP_TOKEN | typeof BOT_TOKEN;

const WHERE: Record<TokenName, string> = {
  [APP_TOKEN]: "an app-level token (xapp-…) with the scope connections:write, from the app's Basic Information",
  [BOT_TOKEN]: "the Bot User OAuth Token (xoxb-…), from the app's OAuth & Permissions",
};
const BAD_TOKEN = /^(invalid_auth|not_authed|token_revoked|token_expired|account_inactive|not_allowed_token_type)$/;
const BAD_MESSAGE = /^(invalid_blocks|invalid_arguments|msg_|no_text|file_|missing_argument|storage_limit)/;
const BAD_THREAD = /thread|^cannot_reply_to_message$/;
const FIXES: Record<string, string> = {
  not_in_channel: "Add the app to the channel: type /invite there, and choose it.",
  channel_not_found: "Check the channel's id, and if it is private, add the app to it with /invite.",
  is_archived: "Unarchive the channel, or name another with `cryo slack init --channel`.",
  missing_scope: "Give the app the manifest that `cryo slack manifest` prints, and reinstall it.",
};

const nothing = (): undefined => undefined;
/** The libraries would print addresses and whole messages. Their failures reach us as errors. */
export const SILENT: Logger = {
  debug: nothing,
  info: nothing,
  warn: nothing,
  error: nothing,
  setLevel: nothing,
  setName: nothing,
  getLevel: () => LogLevel.ERROR,
};

/** An answer with `ok: false`. */
class SlackRefusal extends ChannelFailure {
  readonly reason: string;

  constructor(reason: string, fix: string) {
    super(`${SERVICE} answered ${reason}. ${fix}`.trim(), {
      mayBeTheMessage: BAD_MESSAGE.test(reason) || BAD_THREAD.test(reason),
      holdMs: /^rate_?limited$/.test(reason) ? MINUTE_MS : null,
    });
    this.reason = reason;
  }
}

export function tokenOf({ env }: Account, name: TokenName): string {
  const token = env[name]?.trim();
  if (token) return token;
  throw new ChannelFailure(`${name} is not set. ${newToken(name)}`);
}

export function tokensOf({ env }: Account): string[] {
  return [APP_TOKEN, BOT_TOKEN].flatMap((name) => env[name]?.trim() || []);
}

/** The requests go through `call`, for its proxies and its bounds, and retrying is left to the relay. */
export function clientOptions({ endpoint, env }: Account, signal?: AbortSignal): WebClientOptions {
  return {
    slackApiUrl: endpoint ?? DEFAULT_ENDPOINT,
    retryConfig: { retries: 0 },
    fetch: async (url, { headers, body } = {}) => {
      const answer = await call({ service: SERVICE, url, env, headers, body: String(body ?? ""), signal });
      if (answer.status !== 200) throw refusal(SERVICE, answer, "Check the endpoint, and any proxy.");
      return new Response(answer.text, {
        headers: { "x-oauth-scopes": String(answer.headers["x-oauth-scopes"] ?? "") },
      });
    },
  };
}

export interface Ask {
  method: string;
  params?: Record<string, unknown>;
  token?: TokenName;
  signal?: AbortSignal;
}

export async function askSlack<Output>(
  account: Account,
  { method, params, token = BOT_TOKEN, signal }: Ask,
  schema: v.GenericSchema<unknown, Output>,
): Promise<Output> {
  const client = new WebClient(tokenOf(account, token), { ...clientOptions(account, signal), logger: SILENT });
  const answer = await client.apiCall(method, params).catch((error: unknown) => {
    throw failureOf(error, token);
  });
  const parsed = v.safeParse(schema, answer);
  return parsed.success ? parsed.output : malformed(SERVICE);
}

export function failureOf(error: unknown, token: TokenName): unknown {
  if (error instanceof WebAPIRequestError) return error.original;
  if (!(error instanceof WebAPIPlatformError)) return error;
  const reason = String(error.data.error);
  // The library gives a reply that isn't JSON as the error's name.
  if (!/^\w{1,80}$/.test(reason)) return malformed(SERVICE);
  const isToken = BAD_TOKEN.test(reason) || (token === APP_TOKEN && reason === "missing_scope");
  return new SlackRefusal(reason, isToken ? newToken(token) : (FIXES[reason] ?? ""));
}

/** For a promise's `catch`: passes over these refusals. */
export function unlessRefused(...reasons: string[]): (error: unknown) => null {
  return (error) => {
    if (error instanceof SlackRefusal && reasons.includes(error.reason)) return null;
    throw error;
  };
}

function newToken(name: TokenName): string {
  return `In .cryo/env, set ${name} to ${WHERE[name]}. Then run \`cryo reload\`.`;
}
