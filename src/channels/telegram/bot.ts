import { buffer } from "node:stream/consumers";
// The build for the web has no HTTP client of its own, and cryo's is the one that knows the proxies.
import { Api, GrammyError, HttpError } from "grammy/web";
import * as v from "valibot";
import { DAY_MS, SECOND_MS } from "../../core/time/duration.ts";
import type { Variables } from "../dispatcher.ts";
import { ChannelFailure, maskSecrets } from "../failure.ts";
import { call, malformed, readJson, refusal, requestTimeout, TIMEOUT_MS } from "../http.ts";
import { botIdIn, DEFAULT_ENDPOINT, type TelegramTarget, TOKEN_VARIABLE } from "./target.ts";

const SERVICE = "Telegram";
const MAX_DOWNLOAD_BYTES = 20 * 1024 * 1024;
const NEW_TOKEN = `Get the bot's token from @BotFather, put ${TOKEN_VARIABLE}=… in .cryo/env, and run \`cryo reload\`.`;
export const WEBHOOK_IS_SET =
  "The bot has a webhook, which takes its posts. Make another bot for this chamber, or remove the webhook with the Bot API's deleteWebhook.";

const Answer = v.looseObject({ ok: v.boolean() });

/** The group has become a supergroup, with a new id. */
export class ChatMoved extends ChannelFailure {
  readonly chatId: number;

  constructor(chatId: number) {
    super(`The group has become the supergroup ${chatId}. Name that with --chat.`);
    this.chatId = chatId;
  }
}

/** grammy's client for one bot. No error that leaves it holds the token, which is part of every address. */
export class Bot {
  readonly #root: string;
  readonly #token: string;
  readonly #env: Variables;

  /** Fails unless `env` has the token of the target's bot. */
  static of({ endpoint, bot_id, bot_username }: TelegramTarget, env: Variables): Bot {
    const bot = new Bot(endpoint, env);
    if (botIdIn(env) === String(bot_id)) return bot;
    throw new ChannelFailure(
      `${TOKEN_VARIABLE} is another bot's than @${bot_username}. Put the right token back, or run \`cryo telegram init\`.`,
    );
  }

  constructor(endpoint: string | null | undefined, env: Variables) {
    this.#root = (endpoint ?? DEFAULT_ENDPOINT).replace(/\/+$/, "");
    this.#token = env[TOKEN_VARIABLE]?.trim() ?? "";
    this.#env = env;
    if (!this.#token) throw new ChannelFailure(`${TOKEN_VARIABLE} is not set. ${NEW_TOKEN}`);
    if (!botIdIn(env))
      throw new ChannelFailure(`${TOKEN_VARIABLE} is not a bot's token, which reads like 123456:AbC-dE. ${NEW_TOKEN}`);
  }

  async ask<Result>(
    use: (api: Api) => Promise<Result>,
    signal?: AbortSignal,
    timeoutMs: number = TIMEOUT_MS,
  ): Promise<Result> {
    const send = async (url: string, init: { headers: Record<string, string>; body: string | ReadableStream }) => {
      const body = typeof init.body === "string" ? init.body : await buffer(init.body);
      const headers = { "content-type": init.headers["content-type"] ?? "" };
      const reply = await call({ service: SERVICE, url, env: this.#env, headers, body, signal, timeoutMs });
      const answer = readJson(Answer, reply);
      if (!answer && !reply.ok) throw refusal(SERVICE, reply, "Check the endpoint, and any proxy.");
      return { json: async () => answer ?? malformed(SERVICE) };
    };
    // grammy's own timer is only a backstop.
    const options = { apiRoot: this.#root, fetch: send as never, timeoutSeconds: timeoutMs / SECOND_MS + 60 };
    return use(new Api(this.#token, options)).catch((error: unknown) => this.#fail(error));
  }

  async download(fileId: string, size: number | undefined, signal: AbortSignal): Promise<Buffer[]> {
    const { file_path } = await this.ask((api) => api.getFile(fileId), signal).catch((error: unknown) => {
      if ((size ?? 0) <= MAX_DOWNLOAD_BYTES || !(error instanceof ChannelFailure && error.details.mayBeTheMessage))
        throw error;
      throw new ChannelFailure("Telegram gives a bot no file over 20 MB.", { mayBeTheMessage: true });
    });
    const url = `${this.#root}/file/bot${this.#token}/${file_path}`;
    const timeoutMs = requestTimeout(size ?? MAX_DOWNLOAD_BYTES);
    const reply = await call({ service: SERVICE, url, env: this.#env, signal, timeoutMs }).catch((error: unknown) =>
      this.#fail(error),
    );
    return reply.ok ? [reply.bytes] : this.#fail(refusal(SERVICE, reply, "Send the file again."));
  }

  #fail(error: unknown): never {
    const cause = error instanceof HttpError ? error.error : error;
    const failure = cause instanceof GrammyError ? failureOf(cause) : cause;
    if (failure instanceof Error) failure.message = maskSecrets(failure.message, secretsOf(this.#env));
    throw failure;
  }
}

/** The part after the colon too, since an address may spell the colon otherwise. */
export function secretsOf(env: Variables): string[] {
  const token = env[TOKEN_VARIABLE]?.trim() ?? "";
  return [token, token.slice(token.indexOf(":") + 1)];
}

function failureOf({ error_code: code, description = "", parameters, method }: GrammyError): ChannelFailure {
  const { migrate_to_chat_id: movedTo, retry_after: waitSeconds } = parameters;
  if (typeof movedTo === "number") return new ChatMoved(movedTo);
  // A group that bars files still takes text.
  const isBarredFile = /^send(Photo|Document)$/.test(method) && /not enough rights/i.test(description);
  const fix = isBarredFile ? "" : fixFor(code, description);
  return new ChannelFailure(`Telegram answered ${code}.${fix && ` ${fix}`} It said: ${description}`, {
    holdMs: waitSeconds ? Math.min(waitSeconds * SECOND_MS, DAY_MS) : null,
    mayBeTheMessage: (code === 400 || code === 413) && !fix && method !== "getUpdates",
  });
}

function fixFor(code: number, description: string): string {
  if (code === 401) return `The token is wrong, or was revoked. ${NEW_TOKEN}`;
  if (code === 404) return `Check the endpoint and the token. ${NEW_TOKEN}`;
  if (code === 409 && /webhook/i.test(description)) return WEBHOOK_IS_SET;
  if (code === 409)
    return "Another program is polling this bot, and takes its posts. Stop that program, or make another bot for this chamber.";
  if (code === 403 || /chat not found|not enough rights/i.test(description))
    return "The bot can't write to the chat. Open the bot and press Start or unblock it, or add it to the group.";
  return "";
}
