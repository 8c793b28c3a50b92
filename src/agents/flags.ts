/** Whether the user's command line has one of these flags, as `--name`, `--name=value` or `-nvalue`. */
export function hasFlag(argv: string[], ...names: string[]): boolean {
  return flagValues(argv, ...names).length > 0;
}

/** What follows each use of these flags; empty text when nothing does. */
export function flagValues(argv: string[], ...names: string[]): string[] {
  const [words] = splitAtDashes(argv.slice(1));
  return words.flatMap((word, index) => {
    if (names.includes(word)) return [words[index + 1] ?? ""];
    const name = names.find((name) => word.startsWith(name.startsWith("--") ? `${name}=` : name));
    return name === undefined ? [] : [word.slice(name.length).replace(/^=/, "")];
  });
}

/** Our words, unless the user gave the first of them or one of its `rivals`. */
export function unlessGiven(argv: string[], words: [flag: string, ...values: string[]], ...rivals: string[]): string[] {
  return hasFlag(argv, words[0], ...rivals) ? [] : words;
}

/** Adds flags after the user's own, but before a `--`, past which they would be read as text. */
export function withFlags(argv: string[], flags: string[]): string[] {
  const [before, after] = splitAtDashes(argv);
  return [...before, ...flags, ...after];
}

/** Adds values to a flag that takes a list, after the user's own use of it if there is one. */
export function withListed(argv: string[], names: [string, ...string[]], values: string[]): string[] {
  if (values.length === 0) return argv;
  const index = splitAtDashes(argv)[0].findIndex((word) => names.includes(word.split("=")[0] ?? ""));
  if (index < 0) return withFlags(argv, [names[0], ...values]);
  const [flag = "", ...joined] = argv[index]?.split("=") ?? [];
  return argv.toSpliced(index, 1, flag, ...values, ...(joined.length > 0 ? [joined.join("=")] : []));
}

/** Takes these flags out, each with the words up to the next flag. `only` narrows that by the flag's value. */
export function withoutFlags(argv: string[], names: string[], only: RegExp = /^/): string[] {
  const [words, after] = splitAtDashes(argv);
  let isDropped = false;
  const kept = words.filter((word, index) => {
    const [name = "", ...joined] = word.split("=");
    if (word.startsWith("-"))
      isDropped = names.includes(name) && only.test(joined.join("=") || (words[index + 1] ?? ""));
    return !isDropped;
  });
  return [...kept, ...after];
}

/** Puts the subcommand straight after the program, unless the user wrote it. */
export function withSubcommand(argv: string[], name: string, ...aliases: string[]): string[] {
  const isGiven = argv.slice(1).some((word) => word === name || aliases.includes(word));
  return isGiven ? argv : argv.toSpliced(1, 0, name);
}

function splitAtDashes(words: string[]): [string[], string[]] {
  const index = words.indexOf("--");
  return index < 0 ? [words, []] : [words.slice(0, index), words.slice(index)];
}
