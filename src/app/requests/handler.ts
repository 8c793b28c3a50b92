import { holdOnWork, holdToCome } from "../../core/agenda.ts";
import type { Claim } from "../../core/claim.ts";
import { CryoError } from "../../core/errors.ts";
import { wordHeld } from "../../core/presenter.ts";
import { sessionOf } from "../../core/state/state.ts";
import { MAIN } from "../../core/vocabulary.ts";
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

/** Whose work a request has asked for, where null is anyone's. With a `trigger`, its claim is still to come. */
type Work = { loop: string | null } | ({ loop: string; endsSession?: boolean } & Pick<Claim, "trigger" | "byPerson">);

export const PERSONS_MAIL = { loop: MAIN, trigger: "mail", byPerson: "mail" } as const;
export const OTHER_MAIL = { loop: MAIN, trigger: "mail", byPerson: null } as const;

/** The answer to a request for work, with whatever keeps that from starting. */
export function promising({ isDaemon, chamber }: Host, message: string, work?: Work): Accepted {
  if (!isDaemon)
    return { message: `${message} The daemon is not running, so it waits for \`cryo start\`.`, held_by: "stopped" };
  if (!work) return { message };
  const view = chamber.view();
  // The running session may get to it.
  if ("trigger" in work && !work.endsSession && sessionOf(view.state, work.loop)) return { message };
  const hold =
    "trigger" in work ? holdToCome(view, work.loop, work) : holdOnWork(view, chamber.world(view.now), work.loop);
  if (!hold) return { message };
  // The daemon has only now begun to ask for a place, so it can't yet know whether one is free.
  if (hold.kind === "place") return { message: `${message} It starts as soon as parallel_sessions leaves room.` };
  const { text, on_page } = wordHeld(view, message, hold);
  return { message: text, on_page, held_by: hold.kind };
}
