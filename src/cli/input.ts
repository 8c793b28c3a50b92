import { createReadStream, statSync } from "node:fs";
import { CryoError } from "../core/errors.ts";

const MAX_INPUT_MIB = 50;

/** The words of a text argument, or all of stdin when it is "-". */
export async function textOf(words: string[]): Promise<string> {
  if (words.length !== 1 || words[0] !== "-") return words.join(" ");
  return (await readText(process.stdin, "The text on stdin")).trimEnd();
}

/** The text of a file, or of stdin when the path is "-". */
export function textOfFile(path: string): Promise<string> {
  if (path === "-") return textOf([path]);
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory() !== false)
    throw new CryoError("not_found", `There is no file ${path}. Give a file's path, or - with the text on stdin.`);
  return readText(createReadStream(path), path);
}

export async function readText(source: AsyncIterable<Buffer>, name: string): Promise<string> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  for await (const chunk of source) {
    bytes += chunk.length;
    if (bytes > MAX_INPUT_MIB * 1024 * 1024)
      throw new CryoError(
        "bad_request",
        `${name} is larger than the limit of ${MAX_INPUT_MIB} MiB. Put it in a file, and send its path.`,
      );
    chunks.push(chunk);
  }
  // Loaded here, since most commands get their text as words.
  const { decodeText } = await import("../chamber/decode.ts");
  return decodeText(Buffer.concat(chunks));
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
