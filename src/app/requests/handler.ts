import { CryoError } from "../../core/errors.ts";
import type { Accepted, Call, CheckedParams, Command, CommandsOf, Data, Group } from "../../protocol/requests.ts";
import type { Host } from "../host.ts";

export type Handled<Name extends Command> = Accepted &
  (Data<Name> extends undefined ? { data?: undefined } : { data: Data<Name> });

/** `session` is the one that asks, if any. `call` sends a person's request to the same host. */
export type Handler<Name extends Command> = (
  host: Host,
  params: CheckedParams<Name>,
  session: number | null,
  call: Call,
) => Handled<Name> | Promise<Handled<Name>>;

/** One for each row of a group in protocol/requests.ts. */
export type Handlers<Name extends Group> = { [Cmd in CommandsOf<Name>]: Handler<Cmd> };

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
