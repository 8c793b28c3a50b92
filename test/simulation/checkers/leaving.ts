import { agenda } from "../../../src/core/agenda.ts";
import { runIn } from "./facts.ts";

/** A daemon that leaves by itself, as a tick does, has done what was due and has waited for mail that was settling. */
export function nothingLeftBehind(sim, check) {
  return {
    down(reason) {
      if (reason !== "idle" && reason !== "complete") return;
      const { disk, time } = sim;
      const { state } = disk;
      const world = disk.world();
      check(world.mail.settlesAt === null, `it left as ${reason} while mail was settling`);
      check(
        !state.runs.some(({ session }) => session) && state.checks.length === 0,
        `it left as ${reason} in the middle of work`,
      );
      for (const { spec, trigger, hold, dueAt } of agenda(sim.view(state), world)) {
        const loop = state.loops.find(({ name }) => name === spec.name);
        const hadRound = reason === "idle" && trigger === spec.trigger.kind && loop?.restUntilAt > state.startedAt;
        check(hold || dueAt > time.now || hadRound, `it left as ${reason} with ${spec.name} due: ${trigger}`);
      }
    },
  };
}

/** A tick must come to an end, so no loop begins a second run by its own trigger. */
export function oneRoundPerTick(sim, check) {
  const finished = new Set();
  return {
    down: () => finished.clear(),
    jumped: () => finished.clear(),
    saved({ event: { name: named, verb }, before, state }) {
      if (sim.daemon.mode !== "tick") return;
      if (verb === "resume" || verb === "start") finished.delete(named);
      for (const { name, trigger } of sim.settings.loops) {
        const [was, is] = [before, state].map((state) => runIn(state, name));
        if (was && !is) finished.add(name);
        if (was || is?.trigger !== trigger.kind || trigger.kind === "manual") continue;
        check(!finished.has(name), `loop ${name} began a second run in one tick`);
      }
    },
  };
}
