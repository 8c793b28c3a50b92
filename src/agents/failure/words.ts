export const NUMBERS = [
  "one",
  "two",
  "three",
  "four",
  "five",
  "six",
  "seven",
  "eight",
  "nine",
  "ten",
  "eleven",
  "twelve",
];

/** Makes `rate_limit_error` and `You’ve` read like the rest. The cut bounds the time that matching takes. */
export function plainWords(message: string): string {
  return message
    .slice(0, 2000)
    .toLowerCase()
    .replace(/[‘’]/g, "'")
    .replace(/[\s_]+/g, " ")
    .trim();
}

/** The sentences of a message, and the fields of a JSON body, in plain words. */
export function statementsIn(message: string): string[] {
  return message
    .slice(0, 2000)
    .split(/[.!?;]\s|\n|", ?"/)
    .map(plainWords);
}
