import { agenda } from "../../../src/core/agenda.ts";
import { HOUR, MINUTE } from "../../support/core.ts";
import { CANCELS, isForced, RESTS, reachOf } from "./facts.ts";

export function noRestingProvider({ time }, check) {
  let rests = [];
  const lift = (isLifted) => {
    rests = rests.filter((rest) => !isLifted(rest));
  };
  const liftKeyRests = () => lift(({ cause }) => cause !== "quota");
  const restEnd = ({ cause, resetAt }) =>
    cause === "quota" && resetAt !== null ? Math.max(resetAt, time.now) + MINUTE : time.now + HOUR;
  return {
    jumped: (ms) => ms < 0 && liftKeyRests(),
    saved({ event: { type, end, name, verb }, ended: session }) {
      if (["wake", "resume", "settings.loaded"].includes(type) || (name === "main" && verb === "run")) liftKeyRests();
      if (!session?.agent) return;
      const rest = restAfter(session, end);
      const isGood = session.hibernate || (session.loop !== "main" && end.exitCode === 0);
      if (rest || isGood) lift((earlier) => holds(earlier, session));
      if (rest) rests.push({ ...rest, untilAt: restEnd(end.failure) });
    },
    started(fact) {
      const { session } = fact;
      const rest = session.agent && rests.find((rest) => rest.untilAt > time.now && holds(rest, session));
      check(!rest || isForced(fact), `${session.agent} on ${session.provider} rests after ${rest?.cause}`);
    },
  };
}

/** A loop waits for a rest only if its own agent has been refused. The first provider is always among its choices. */
export function restHoldsOnlyItsOwn(sim, check) {
  let refusals = [];
  return {
    saved({ event: { end }, ended: session }) {
      if (!session?.agent) return;
      if (session.hibernate) refusals = refusals.filter((refusal) => !holds(refusal, session));
      refusals = refusals.concat(restAfter(session, end) ?? []);
    },
    rested({ state, world }) {
      const { settings } = sim;
      if (state.providers.rests.length === 0) return;
      for (const { spec, hold } of agenda(sim.view(state), world)) {
        const use = {
          provider: spec.provider ?? settings.providers[0].name,
          agent: spec.access.agent ?? settings.access.agent,
        };
        const isOwn = hold?.kind !== "rest" || refusals.some((refusal) => holds(refusal, use));
        check(isOwn, `${spec.name} waits, though ${use.agent} was never refused on ${use.provider}`);
      }
    },
  };
}

function restAfter({ provider, agent, hibernate }, { failure, ending }) {
  if (hibernate || !RESTS.includes(failure?.cause) || CANCELS.includes(ending)) return null;
  return { provider, cause: failure.cause, reach: reachOf(failure.cause, agent) };
}

function holds({ provider, cause, reach }, use) {
  return provider === use.provider && reach === reachOf(cause, use.agent);
}
