import * as v from "valibot";
import { readBy, wholeNumber } from "../../chamber/schema.ts";
import { CryoError } from "../../core/errors.ts";
import type { Accepted, Command, Data, Requests } from "../../protocol/requests.ts";
import type { Host } from "../host.ts";

export type Handled<Name extends Command> = Accepted &
  (Data<Name> extends undefined ? { data?: undefined } : { data: Data<Name> });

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
}

export const READS: Rules = { from: "anyone", needs: "nothing" };

export interface Handler<Name extends Command> extends Rules {
  run(host: Host, fields: Record<string, unknown>, session: number | null): Handled<Name> | Promise<Handled<Name>>;
}

export type Handlers<Names extends Command> = { [Name in Names]: Handler<Name> };

/** One row of the request table. The schema's output must fit the parameters that the protocol declares. */
export function handler<
  Name extends Command,
  Entries extends { [Key in keyof Requests[Name]["params"]]-?: v.GenericSchema },
>(
  cmd: Name,
  rules: Rules,
  entries: Entries & v.ObjectEntries,
  run: (
    host: Host,
    params: { [Key in keyof Entries]: v.InferOutput<Entries[Key]> },
    session: number | null,
  ) => Handled<Name> | Promise<Handled<Name>>,
): Handler<Name> {
  const parse = (fields: Record<string, unknown>): never =>
    Object.fromEntries(
      Object.entries<v.GenericSchema>(entries).map(([key, schema]) => {
        const result = v.safeParse(schema, fields[key] ?? null);
        if (result.success) return [key, result.output];
        throw new CryoError("bad_request", `${cmd}: "${key}" must be ${result.issues[0].message}.`);
      }),
    ) as never;
  return { ...rules, run: (host, fields, session) => run(host, parse(fields), session) };
}

/** Lets `id` stand for the parameter `key`, as people naturally write it, though `id` is also the request's own. */
export function orById<Name extends Command>(key: string, inner: Handler<Name>): Handler<Name> {
  return { ...inner, run: (host, fields, session) => inner.run(host, { [key]: fields.id, ...fields }, session) };
}

export const text = readBy("text, not empty", (input) => (typeof input === "string" && input.trim() ? input : null));
export const maybeText = v.nullable(v.string("text"));
export const maybeTexts = v.nullable(
  readBy("a list of 1,000 texts at most", (input): string[] | null =>
    Array.isArray(input) && input.length <= 1000 && input.every((item) => typeof item === "string") ? input : null,
  ),
);
export const maybeCount = v.nullable(wholeNumber());
export const maybeFlag = v.nullable(v.boolean("true or false"));

/** For what must run exactly as it was given, and so can't be masked. */
export function refuseSecrets({ chamber }: Host, what: string, given: string | null): void {
  if (given === null || !chamber.secrets.areIn(given)) return;
  throw new CryoError(
    "not_allowed",
    `${what} holds a secret, which would be stored and shown, so it was refused. Write the variable's name instead, ` +
      "in single quotes so that your shell leaves it alone, as in 'curl -u \"$API_KEY\" …'.",
  );
}

/** The answer to a request for work, which a stopped chamber can't act on yet. */
export function promising({ isDaemon }: Host, message: string): Accepted {
  if (isDaemon) return { message };
  return { message: `${message} The daemon is not running, so it waits for \`cryo start\`.`, held_by: "stopped" };
}
