import { isDeepStrictEqual } from "node:util";
import { decodeState, encodeState } from "../../../src/chamber/state/codec.ts";
import { outlook } from "../../../src/core/outlook.ts";
import { workers } from "../../../src/core/runs/slots.ts";
import { sessionsOf } from "../../../src/core/state/state.ts";
import { standings } from "../../../src/core/tasks/backlog.ts";
import { SECOND } from "../../support/core.ts";
import { isTask, slotsFor } from "./facts.ts";

const WAY_OUT = /`cryo [^`]+`/;
const A_TIME = /\d{4}-\d\d-\d\dT/;

/** Whenever the daemon goes to sleep, what status says is true, and its timer is set for what status has promised. */
export function noSilentStall(sim, check) {
  return {
    rested({ state, world, timerAt }) {
      const { settings, time, daemon } = sim;
      const { main } = state;
      const wakesBy = (at) => timerAt !== null && timerAt <= at;
      const { settlesAt } = world.mail;
      check(settlesAt === null || wakesBy(settlesAt), "no timer is set for mail that is settling");
      // A session's time counts from when its process is there.
      for (const { number, startedAwakeMs } of sessionsOf(state).filter(({ process }) => process)) {
        const leftMs = startedAwakeMs + settings.sessionTimeoutMs - daemon.time.read().awakeMs;
        const isBeingEnded = daemon.children.isEnding(number);
        check(isBeingEnded || wakesBy(time.now + leftMs + SECOND), `session ${number} can outlive its timeout`);
      }
      // A tick leaves loops overdue on purpose, and is judged by what it leaves behind.
      const busy = workers(state);
      if (daemon.mode === "tick") return;
      const mayLand = !state.paused && !state.checks.some(({ kind }) => kind === "land");
      for (const { loop, dueAt } of mayLand ? state.runs.filter(({ stage }) => stage === "land") : []) {
        const { status, note, task } = standings(sim.view(state), world.backlog).get(loop);
        // It waits for another's conflict, which has timers of its own.
        if (task.yields && state.backlog.tasks.some((other) => !other.yields && other.rounds.length > 0)) continue;
        check(
          status !== "waiting" || WAY_OUT.test(note) || (dueAt > time.now && wakesBy(dueAt)),
          `no timer is set for ${loop} to land`,
        );
      }
      const hasSlot = ({ spec: { name } }) =>
        busy.filter(({ loop }) => isTask(loop) === isTask(name)).length < slotsFor(settings, name);

      const { phase, reason, nextRunAt, nextWakeAt, entries } = outlook(sim.view(state), world, true);
      const hasFolder = ({ spec }) => spec.worktree || isTask(spec.name) || !busy.some(({ folder }) => folder === "");
      for (const { spec, startAt, hold } of entries.filter(hasSlot).filter(hasFolder)) {
        check(startAt === null || startAt > time.now, `${spec.name} is overdue, and status says: ${reason}`);
        check(startAt === null || wakesBy(startAt), `no timer is set for ${spec.name}`);
        if (hold?.kind !== "budget") continue;
        // It has no end and needs no way out, but nothing tells the daemon when another chamber lets go.
        sim.count("waits for a reservation");
        check(
          sessionsOf(state).length > 0 || sim.neighbour.stakeUsd,
          `${spec.name} waits for a reservation that nobody has`,
        );
        return check(!sim.neighbour.stakeUsd || wakesBy(time.now + SECOND), "no timer is set for the other's stake");
      }
      if (busy.length > 0 || state.checks.some(({ kind }) => kind === "land")) return;
      check(nextRunAt === null || (nextRunAt > time.now && wakesBy(nextRunAt)), `no timer is set for: ${reason}`);
      const isStopped = ["held", "paused", "backoff"].includes(phase);
      check(!isStopped || WAY_OUT.test(reason) || A_TIME.test(reason), `no end and no way out in: ${reason}`);
      const isMailIgnored = world.mail.count > 0 && (settings.watchInbox || !WAY_OUT.test(reason));
      check(isStopped || !isMailIgnored, `mail waits, and status says: ${reason}`);
      const hasWake = main.mode === "waiting" && main.wakeAt !== null;
      check(isStopped || !hasWake || nextWakeAt !== null, `main has a wake, and status says: ${reason}`);
    },
  };
}

/** The state reads back from its file as it was, and status needs no daemon. */
export function plainFiles(sim, check) {
  const { disk } = sim;
  return {
    down() {
      const { settings } = sim;
      const state = decodeState("timer.json", encodeState(disk.state, settings.zone));
      check(isDeepStrictEqual(state, disk.state), "timer.json doesn't read back as it was written");
      const { phase, reason } = outlook(sim.view(state), disk.world(), false);
      check(["stopped", "complete"].includes(phase) && WAY_OUT.test(reason), `with no daemon, status says: ${reason}`);
    },
  };
}
