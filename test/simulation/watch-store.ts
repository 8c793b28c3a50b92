import { Bug } from "../../src/core/errors.ts";
import { findSession } from "../../src/core/state/state.ts";

/** Tells the checkers what a store decides and saves, and fails the run on a bug, which the engine would only report. */
export function watchStore(sim, daemon, store, saved) {
  const [decide, commit] = [store.decide.bind(store), store.commit.bind(store)];
  const events = new WeakMap();

  store.decide = (event, clock) => {
    if (!daemon.isAlive) return decide(event, clock);
    sim.countEvent(event);
    if (event.type === "daemon.bug") sim.fail(new Error(event.message));
    try {
      const decision = decide(event, clock);
      events.set(decision, event);
      if (event.type === "reconcile") daemon.time.namedAt = decision.timerAt;
      return decision;
    } catch (error) {
      if (error instanceof Bug) sim.fail(error);
      throw error;
    }
  };

  store.commit = (decision) => {
    const before = sim.disk.state;
    const hasChanged = commit(decision);
    if (!daemon.isAlive) return hasChanged;
    const event = events.get(decision);
    const ended = event.type === "session.ended" ? findSession(before, event.session) : null;
    const fact = { event, before, state: sim.disk.state, ended };
    saved(event);
    sim.tell("saved", fact);
    for (const { type, launch } of decision.effects)
      if (type === "session.spawn") sim.tell("started", { ...fact, launch, session: launch.session });
    return hasChanged;
  };
}
