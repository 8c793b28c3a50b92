import { ACCESS_WORDS } from "../../src/sandbox/describe.ts";
import { PLACES } from "../../src/sandbox/paths.ts";
import { table } from "./markdown.ts";

export function sandboxBlocks(): Record<string, string> {
  const rows = Object.entries(ACCESS_WORDS).flatMap(([level, word]) =>
    Object.values(PLACES).flatMap(({ access, about }) => (access === level ? [[word, about]] : [])),
  );
  return { paths: table(["Inside, it is", "What"], rows) };
}
