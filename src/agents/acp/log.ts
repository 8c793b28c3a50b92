import { type Fields, fields, parseFields, text } from "../reading/json.ts";

const MAX_JOINED_LENGTH = 1024 * 1024;
/** These may come between two pieces of one text. */
const ASIDES = ["usage_update", "plan"];

/** Joins the pieces in which the model's text comes into one record, since a secret can be masked only when it is whole. */
export class ChunkJoiner {
  #held: { message: Fields; update: Fields; said: string } | null = null;

  /** Takes whole lines, and returns those that are ready for the log. */
  add(lines: string): string {
    return lines.replace(/[^\n]*\n|[^\n]+/g, (line) => this.#take(line));
  }

  flush(): string {
    if (!this.#held) return "";
    const { message, update, said } = this.#held;
    this.#held = null;
    update.content = { type: "text", text: said };
    return `${JSON.stringify(message)}\n`;
  }

  #take(line: string): string {
    const message = parseFields(line);
    const update = fields(fields(message?.params).update);
    const [kind, content] = [text(update.sessionUpdate), fields(update.content)];
    if (ASIDES.includes(kind)) return line;
    if (!message || !kind.endsWith("_chunk") || content.type !== "text") return this.flush() + line;
    const held = this.#held;
    const goesOn =
      held?.update.sessionUpdate === kind &&
      (!update.messageId || update.messageId === held.update.messageId) &&
      held.said.length < MAX_JOINED_LENGTH;
    const earlier = goesOn ? "" : this.flush();
    this.#held ??= { message, update, said: "" };
    this.#held.said += text(content.text);
    return earlier;
  }
}
