import { GROUPS } from "../../src/cli/definitions/index.ts";

function flatten(definitions, parents) {
  return definitions.flatMap((definition) => {
    const path = [...parents, definition.name];
    return [{ ...definition, path }, ...flatten(definition.subcommands ?? [], path)];
  });
}

/** Every command of `cryo`, each with the words that lead to it as `path`. */
export const CRYO_COMMANDS = flatten(
  GROUPS.flatMap(({ commands }) => commands),
  [],
);
