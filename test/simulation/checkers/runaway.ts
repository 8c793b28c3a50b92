import { MINUTE, SECOND } from "../../support/core.ts";
import { CANCELS, isMainHibernate, isNudge, RESTS, runIn } from "./facts.ts";

/** Retries, past wakes, command loops and chain cycles are paced. A clock that moves excuses the delay that it falls in. */
export function noRunaway(sim, check) {
  const { time, settings } = sim;
  const { baseMs, capMs } = settings.backoff;
  const backoff = (count) => Math.min(baseMs * 2 ** (count - 1), capMs);
  const roundLength = settings.rotateOn === "never" ? 1 : settings.providers.length;
  const earliest = new Map();
  let [failures, hurried, pastWakes, isPastWake] = [0, 0, 0, false];
  const isOnTime = (key) => time.now >= (earliest.get(key) ?? 0);

  function mainEnded({ ending, failure, exitCode, lostConversation }, { hibernate, resumes }) {
    earliest.delete("retry");
    if (hibernate) [failures, hurried] = [0, 0];
    if (hibernate || CANCELS.includes(ending) || RESTS.includes(failure?.cause)) return;
    // The limit paces these.
    if (ending === "budget" || failure?.cause === "budget") return;
    // Neither of these is a retry, and neither can come twice in a row.
    if (lostConversation || (exitCode === 0 && resumes?.why !== "no_hibernate")) return;
    failures += 1;
    earliest.set("retry", time.now + (roundLength === 1 ? backoff(failures) : Math.min(baseMs, MINUTE)));
  }

  function mainStarted({ trigger }) {
    hurried = trigger !== "retry" || isOnTime("retry") ? 0 : hurried + 1;
    check(hurried < roundLength, `retry ${failures} came before its backoff was over`);
    if (trigger !== "wake" || !isPastWake) return;
    pastWakes += 1;
    check(isOnTime("wake"), `past wake ${pastWakes} in a row was not paced`);
  }

  function loopStarted({ loop, agent }, run) {
    if (agent === null) {
      check(isOnTime(`command ${loop}`), `command loop ${loop} started twice within a second`);
      earliest.set(`command ${loop}`, time.now + SECOND);
    }
    const isFirstSession = run.summary === null;
    check(
      !isOwnLap(loop, run) || !isFirstSession || isOnTime(`lap ${loop}`),
      `the cycle of loop ${loop} was not paced`,
    );
  }

  return {
    jumped: () => earliest.clear(),
    accepted(fact) {
      if (!isMainHibernate(fact)) return;
      const { wakeAt } = fact.event.request;
      isPastWake = wakeAt !== null && wakeAt <= time.now;
      if (!isPastWake) pastWakes = 0;
      earliest.set("wake", pastWakes < 2 ? 0 : time.now + backoff(pastWakes - 1));
    },
    saved({ event, before, ended }) {
      if (isNudge(event)) earliest.delete("retry");
      // Another cause that is due takes the next lap with it.
      for (const { name, request } of before.loops)
        if (request && !isOwnLap(name, request)) earliest.delete(`lap ${name}`);
      if (!ended) return;
      const { loop } = ended;
      if (loop === "main") mainEnded(event.end, ended);
      else if (!before.loops.find(({ name }) => name === loop)?.request) earliest.set(`lap ${loop}`, time.now + baseMs);
      else earliest.delete(`lap ${loop}`);
    },
    started({ session, state }) {
      if (session.loop === "main") mainStarted(session);
      else loopStarted(session, runIn(state, session.loop));
    },
  };
}

/** Only a loop that is its own successor is sure to be in a cycle. */
function isOwnLap(loop, { trigger, context }) {
  return trigger === "chain" && context.startsWith(`Loop ${loop} `);
}
