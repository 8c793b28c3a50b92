import * as v from "valibot";
import { HOUR_MS, MINUTE_MS, SECOND_MS } from "../../core/time/duration.ts";
import type { Variables } from "../dispatcher.ts";
import { ChannelFailure } from "../failure.ts";
import { call, type HttpReply, malformed, readJson, refusal, retryAfterMs } from "../http.ts";
import { findToken, howToLogIn } from "./token.ts";

const SERVICE = "GitHub";

const Envelope = v.object({
  data: v.optional(v.unknown()),
  errors: v.optional(v.array(v.object({ message: v.string(), type: v.optional(v.string()) })), []),
});

/** GitHub's GraphQL API, as the owner of a token from the environment or from the `gh` login. */
export class Github {
  readonly #endpoint: string;
  readonly #env: Variables;
  #token = "";
  #isTokenStale = true;

  constructor(endpoint: string, env: Variables) {
    this.#endpoint = endpoint;
    this.#env = env;
  }

  secrets(): string[] {
    return [this.#token];
  }

  async ask<Output>(
    query: string,
    variables: object,
    schema: v.GenericSchema<unknown, Output>,
    signal?: AbortSignal,
  ): Promise<Output> {
    if (this.#isTokenStale) this.#token = await findToken(this.#endpoint, this.#env, signal);
    this.#isTokenStale = false;
    const headers = { authorization: `Bearer ${this.#token}`, "content-type": "application/json" };
    const body = JSON.stringify({ query, variables });
    const answer = await call({ service: SERVICE, url: this.#endpoint, env: this.#env, headers, body, signal });
    // The user may log in again at any time.
    this.#isTokenStale = answer.status === 401;
    const result = v.safeParse(schema, dataOf(answer, howToLogIn(this.#endpoint)));
    return result.success ? result.output : malformed(SERVICE);
  }
}

/** Most failures come with HTTP 200, a spent rate limit included. */
function dataOf(answer: HttpReply, logIn: string): unknown {
  const envelope = readJson(Envelope, answer);
  const [error] = envelope?.errors ?? [];
  const said = error?.message ?? readJson(v.object({ message: v.string() }), answer)?.message;
  if (error?.type?.startsWith("RATE_LIMIT") || /rate limit|submitted too quickly/i.test(said ?? ""))
    throw new ChannelFailure("GitHub's rate limit is spent for now.", { holdMs: holdMsOf(answer) });
  if (!answer.ok) throw refusal(SERVICE, answer, answer.status === 404 ? "Check --endpoint." : logIn, said);
  if (!error) return envelope?.data;
  throw new ChannelFailure(
    `GitHub refused. Check that the repository and the discussion exist, and that the token may write discussions. It said: ${said}`,
    // What is not found may be only the comment that it answers.
    { mayBeTheMessage: error.type === "UNPROCESSABLE" || error.type === "NOT_FOUND" },
  );
}

function holdMsOf(answer: HttpReply): number {
  const { "x-ratelimit-remaining": remaining, "x-ratelimit-reset": reset } = answer.headers;
  const untilResetMs = remaining === "0" ? Number(reset) * SECOND_MS - Date.now() : Number.NaN;
  // With neither header, GitHub asks for a minute.
  return retryAfterMs(answer) ?? (Number.isNaN(untilResetMs) ? MINUTE_MS : Math.min(untilResetMs, HOUR_MS));
}
