// What a row of the request table is made of. It takes no library, since `cryo-agent` and the client's types hold it.
import { CryoError } from "../core/errors.ts";
import { DURATION_FORMS, readDuration } from "../core/time/duration.ts";

/** A kind of parameter. A caller gives an `Input`, and the handler gets a `Value`. */
export interface Param<Value, Input = Value> {
  /** Completes "must be …". */
  expected: string;
  /** Undefined for what is not of this kind. An absent parameter is read as null. */
  read(input: unknown): Value | undefined;
  /** Never set: it only carries the type. */
  input?: [Input];
}

export function param<Value, Input = Value>(
  expected: string,
  read: (input: unknown) => Value | undefined,
): Param<Value, Input> {
  return { expected, read };
}

function kind<Value>(expected: string, fits: (input: unknown) => boolean): Param<Value> {
  return param(expected, (input) => (fits(input) ? (input as Value) : undefined));
}

const isText = (input: unknown): input is string => typeof input === "string";

export const anyText = kind<string>("text", isText);
export const text = kind<string>("text, not empty", (input) => isText(input) && input.trim() !== "");
/** Text that can go on a command line. */
export const words = kind<string>(
  "text in quotes, not empty",
  (input) => isText(input) && input.trim() !== "" && !input.includes("\0"),
);
export const index = kind<number>("a whole number", Number.isInteger);
export const amount = kind<number>(
  "a number, 0 or more, such as 2.5",
  (input) => typeof input === "number" && input >= 0 && input <= 1e15,
);
export const texts = kind<string[]>("a list of texts", (input) => Array.isArray(input) && input.every(isText));

export function count(maximum?: number): Param<number> {
  return kind(
    `a whole number, ${maximum === undefined ? "0 or more" : `from 0 to ${maximum}`}`,
    (input) => Number.isSafeInteger(input) && Number(input) >= 0 && Number(input) <= (maximum ?? Infinity),
  );
}

export function oneOf<Option extends string>(options: readonly Option[]): Param<Option> {
  return kind(options.map((option) => `"${option}"`).join(" or "), (input) => options.includes(input as Option));
}

export function table(expected: string): Param<Record<string, unknown>> {
  return kind(expected, (input) => typeof input === "object" && input !== null && !Array.isArray(input));
}

/** The handler gets it in milliseconds. */
export function duration(minimumMs: number): Param<number, string | number> {
  return param(`${DURATION_FORMS}, of at least ${minimumMs / 1000} s`, (input) => {
    const durationMs = isText(input) || typeof input === "number" ? readDuration(input) : null;
    return durationMs !== null && durationMs >= minimumMs ? durationMs : undefined;
  });
}

/** An absent parameter and a null one mean the same. */
export function maybe<Value, Input>({ expected, read }: Param<Value, Input>): Param<Value | null, Input | null> {
  return param(expected, (input) => (input === null ? null : read(input)));
}

export const maybeText = maybe(anyText);
export const maybeCount = maybe(count());
export const maybeFlag = maybe(kind<boolean>("true or false", (input) => typeof input === "boolean"));
export const maybeTexts = maybe(
  kind<string[]>("a list of 1,000 texts at most", (input) => (texts.read(input)?.length ?? Infinity) <= 1000),
);

export type Shape = Record<string, Param<unknown>>;

export interface Rules {
  /** `agent`: one of cryo-agent's requests. `person`: refused inside a session. */
  from: "anyone" | "agent" | "person";
  /** For one of anyone's that cryo-agent sends too, and that a request file may therefore hold. */
  isAgentsToo?: true;
  /**
   * What it takes with no daemon: nothing, since it only reads or adds a file; the chamber's ownership, with sound
   * settings; the ownership alone, since it loads settings itself; or it can't do without a daemon.
   */
  needs: "nothing" | "ownership" | "ownership-to-load" | "daemon";
  /** It changes nothing, so it wakes no daemon, and may be asked again when one went away before it answered. */
  reads?: true;
  /** An untrusted session may send it. Only for what neither reads a person's mail nor changes what later sessions do. */
  untrusted?: true;
  /** The web page may send it. Only for a person's requests, and for none that runs a command that it carries. */
  page?: true;
  /** The parameter that `id` may stand for, as people naturally write it, though `id` is also the request's own. */
  byId?: string;
  /** Whether it copies files, and so may take minutes. */
  isSlow?(fields: Record<string, unknown>): boolean;
}

export interface Row<Params extends Shape = Shape, Data = unknown> extends Rules {
  params: Params;
  /** Never set: it only carries the type of the reply's `data`. */
  data?: [Data];
}

/** A row whose reply has no `data`, unless `gives` says what it is. */
export function row<Params extends Shape = Record<never, never>>(
  rules: Rules,
  params: Params = {} as Params,
): Row<Params, undefined> & { gives<Data>(): Row<Params, Data> } {
  return { ...rules, params, gives: () => ({ ...rules, params }) };
}

type InputOf<Kind> = Kind extends Param<unknown, infer Input> ? Input : never;

/** The parameters as a caller gives them. */
export type Given<Params> = {
  [Key in keyof Params as null extends InputOf<Params[Key]> ? never : Key]: InputOf<Params[Key]>;
} & { [Key in keyof Params as null extends InputOf<Params[Key]> ? Key : never]?: InputOf<Params[Key]> };

/** The parameters as a handler gets them. */
export type Checked<Params> = {
  [Key in keyof Params]: Params[Key] extends Param<infer Value, unknown> ? Value : never;
};

export function checkParams(cmd: string, { params, byId }: Row, fields: Record<string, unknown>): object {
  const given = byId ? { [byId]: fields.id, ...fields } : fields;
  return Object.fromEntries(
    Object.entries(params).map(([key, { expected, read }]) => {
      const value = read(given[key] ?? null);
      if (value !== undefined) return [key, value];
      throw new CryoError("bad_request", `${cmd}: "${key}" must be ${expected}.`);
    }),
  );
}
