import * as v from "valibot";
import { CryoError, messageOf } from "../core/errors.ts";
import { clip, oneLine } from "../core/text.ts";
import { DURATION_FORMS, readDuration } from "../core/time/duration.ts";

/** Parses JSON against a schema, and throws an error that names the first wrong field. */
export function parseJson<Output>(schema: v.GenericSchema<unknown, Output>, text: string): Output {
  return parseValue(schema, JSON.parse(text.replace(/^\ufeff/, "")));
}

export function parseValue<Output>(schema: v.GenericSchema<unknown, Output>, value: unknown): Output {
  const result = v.safeParse(schema, value, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  throw new Error(`${v.getDotPath(issue) ?? "its top level"}: ${issue.message}`);
}

/** A value that `read` understands. Where it gives null, the issue's message is `expected`. */
export function readBy<Output>(
  expected: string,
  read: (input: unknown) => Output | null,
): v.GenericSchema<unknown, Output> {
  return v.pipe(
    v.unknown(),
    v.rawTransform(({ dataset, addIssue, NEVER }) => {
      const output = read(dataset.value);
      if (output === null) addIssue({ message: expected });
      return output ?? NEVER;
    }),
  );
}

/** A duration, in milliseconds. */
export function duration(minimumMs: number = 0): v.GenericSchema<unknown, number> {
  return readBy(minimumMs > 0 ? `${DURATION_FORMS}, of at least ${minimumMs / 1000} s` : DURATION_FORMS, (input) => {
    const durationMs = typeof input === "string" || typeof input === "number" ? readDuration(input) : null;
    return durationMs !== null && durationMs >= minimumMs ? durationMs : null;
  });
}

export function wholeNumber(
  minimum: number = 0,
  maximum: number = Number.MAX_SAFE_INTEGER,
): v.GenericSchema<unknown, number> {
  const range = maximum === Number.MAX_SAFE_INTEGER ? `${minimum} or more` : `from ${minimum} to ${maximum}`;
  return readBy(`a whole number, ${range}`, (input) =>
    typeof input === "number" && Number.isInteger(input) && input >= minimum && input <= maximum ? input : null,
  );
}

export const amount = readBy("a number, 0 or more, such as 2.5", (input) =>
  typeof input === "number" && input >= 0 && input <= 1e15 ? input : null,
);

export const flag = v.boolean("true or false");

/** Text that can go on a command line. */
export const words = readBy("text in quotes, not empty", (input) =>
  typeof input === "string" && input.trim() && !input.includes("\0") ? input : null,
);

export function oneOf<const Options extends readonly string[]>(
  options: Options,
): v.GenericSchema<unknown, Options[number]> {
  return v.picklist(options, `one of ${options.map((option) => `"${option}"`).join(", ")}`);
}

/** A state file that can't be read is named and kept, never taken for an empty one. */
export function damaged(path: string, problem: unknown): CryoError {
  const why = clip(oneLine(messageOf(problem)), 200);
  return new CryoError(
    "damaged",
    `${path} is damaged (${why}), and was left as it is. Run \`cryo doctor --fix\` to move it aside and rebuild what can be rebuilt.`,
  );
}

export function refuseNewer(path: string, version: unknown, known: number): void {
  if (typeof version !== "number" || version <= known) return;
  throw new CryoError(
    "failed",
    `${path} has version ${version}, from a newer cryo; this one reads up to version ${known}. It was left as it is. Upgrade cryo-supervisor.`,
  );
}
