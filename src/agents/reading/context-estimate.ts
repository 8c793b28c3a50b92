import type { OutputItem, Tokens, Usage } from "../../core/vocabulary.ts";
import { sum } from "./json.ts";

const CHARACTERS_PER_TOKEN = 4;
/** About what a CLI's own instructions and tools add to each request. */
const OPENING_TOKENS = 8000;

/** The size of one request, with its answer. */
export function requestSize({ tokens }: Usage): number | null {
  return sum(tokens.input, tokens.cached, tokens.output);
}

/** What a transcript tells of the requests behind it, for a CLI that reports only their sum, and only at its end. */
export class ContextEstimate {
  #requests = 1;
  #awaitsResult = false;
  #characters = 0;
  /** Those that the model wrote. */
  #written = 0;
  /** What had been added to the conversation before each request, summed. */
  #charactersSent = 0;

  add(items: OutputItem[]): void {
    for (const { kind, text } of items) {
      this.#characters += text.length;
      if (kind !== "tool_result") this.#written += text.length;
      // The results of calls that were made together go back in one request.
      if (kind === "tool_result" && this.#awaitsResult) {
        this.#requests += 1;
        this.#charactersSent += this.#characters;
      }
      if (kind !== "text") this.#awaitsResult = kind === "tool_call";
    }
  }

  /** Low rather than high: it sees no thinking and no earlier session, and takes all that is sent again for cached. */
  get tokens(): Tokens {
    const tokensIn = (characters: number): number => Math.round(characters / CHARACTERS_PER_TOKEN);
    const sentAgain = Math.max(0, this.#charactersSent - this.#characters);
    return {
      input: OPENING_TOKENS + tokensIn(this.#characters - this.#written),
      output: tokensIn(this.#written),
      cached: (this.#requests - 1) * OPENING_TOKENS + tokensIn(sentAgain),
    };
  }

  get hasCalledTools(): boolean {
    return this.#awaitsResult || this.#requests > 1;
  }

  /** The mean request, and what the conversation has gained over that mean. */
  from(allInput: number | null): number | null {
    if (allInput === null) return null;
    const gained = (this.#characters - this.#charactersSent / this.#requests) / CHARACTERS_PER_TOKEN;
    // A CLI may print more of a tool's output than it gives the model.
    return Math.round(Math.min(allInput, allInput / this.#requests + gained));
  }
}
