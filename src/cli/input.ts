import { decodeText } from "../chamber/decode.ts";
import { CryoError } from "../core/errors.ts";

/** The words of a text argument, or all of stdin when it is "-". */
export async function textOf(words: string[]): Promise<string> {
  if (words.length !== 1 || words[0] !== "-") return words.join(" ");
  const chunks: Buffer[] = [];
  for await (const chunk of process.stdin) chunks.push(chunk);
  return decodeText(Buffer.concat(chunks)).trimEnd();
}

/** Asks a yes-or-no question. No answer at all, as from a script, is an error that names `flag`. */
export async function confirm(question: string, flag: string): Promise<boolean> {
  const { createInterface } = await import("node:readline");
  const lines = createInterface({ input: process.stdin, terminal: false });
  process.stderr.write(`${question} [y/N] `);
  for await (const line of lines) {
    process.stdin.destroy();
    return /^y(es)?$/i.test(line.trim());
  }
  process.stderr.write("\n");
  throw new CryoError("failed", `No answer came, so nothing was done. Pass ${flag} to go ahead without the question.`);
}
