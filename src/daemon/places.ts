import { setTimeout as delay } from "node:timers/promises";
import { readSharedConfig } from "../chamber/shared/config.ts";
import { type Place, Ticket, takePlace } from "../chamber/shared/places.ts";
import { messageOf } from "../core/errors.ts";
import { isBusy } from "../core/runs/slots.ts";
import { findSession } from "../core/state/state.ts";
import type { Context } from "./context.ts";
import type { Part } from "./part.ts";

const NEXT_IN_LINE_POLL_MS = 40;
const POLL_MS = 300;

/** Queues for a place when the core wants one, and gives it back after one session, so that every chamber gets its turn. */
export function queueForPlaces({ chamber, engine, log }: Context): Part {
  let ticket: Ticket | null = null;
  /** The place that no session has taken yet, and those that are taken, by their sessions' numbers. */
  let place: Place | null = null;
  const taken = new Map<number, Place>();
  let isWanted = false;
  let isPolling = false;
  chamber.hasPlace = false;

  const poll = async (): Promise<void> => {
    // A chamber that is busy with a command keeps its turn, and is passed over meanwhile.
    while (isWanted && ticket) {
      const { parallelSessions } = readSharedConfig().limits;
      const ahead = ticket.renew();
      place = ahead === 0 ? await takePlace(parallelSessions) : null;
      if (place || parallelSessions === 0) break;
      await delay(ahead < parallelSessions ? NEXT_IN_LINE_POLL_MS : POLL_MS);
    }
    chamber.hasPlace = place !== null;
  };

  const leaveQueue = (): void => {
    ticket?.drop();
    ticket = null;
  };

  /** What is left of a session stays on record, for the next to take the place to end. */
  const release = (): void => {
    for (const [number, held] of taken) {
      if (findSession(chamber.state, number)) continue;
      held.release();
      taken.delete(number);
    }
    place?.release();
    place = null;
    chamber.hasPlace = false;
  };

  return {
    perform(effect): void {
      const session =
        effect.type === "session.spawn" || effect.type === "session.release"
          ? findSession(chamber.state, effect.session)
          : null;
      if (!session?.agent) return;
      if (effect.type === "session.spawn") {
        if (place) taken.set(session.number, place);
        [place, chamber.hasPlace] = [null, false];
        leaveQueue();
      }
      taken.get(session.number)?.note(session.mark, session.process);
    },
    sync(reconciled): void {
      const { state } = chamber;
      isWanted = reconciled?.decision.effects.some(({ type }) => type === "place.wanted") ?? false;
      if (state.pending.length === 0) release();
      if (!isWanted && !isBusy(state)) leaveQueue();
      if (!isWanted || place || isPolling) return;
      isPolling = true;
      ticket ??= new Ticket();
      void poll()
        .catch((error) => {
          log(`can't queue for a place among parallel_sessions: ${messageOf(error)}`);
          return delay(25_000, undefined, { ref: false });
        })
        .then(() => {
          isPolling = false;
          engine.reconcileSoon();
        });
    },
    isChecking: () => isWanted,
    close(): void {
      isWanted = false;
      leaveQueue();
      release();
    },
  };
}
