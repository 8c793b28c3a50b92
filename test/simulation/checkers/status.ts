import { isDeepStrictEqual } from "node:util";
import { decodeState, encodeState } from "../../../src/chamber/state/codec.ts";
import { outlook } from "../../../src/core/outlook.ts";
import { NOTHING_SHARED } from "../../../src/core/shared.ts";
import { SECOND } from "../../support/core.ts";

const FOLDER_CHECKS = ["prepare", "validate", "publish"];
const WAY_OUT = /`cryo [^`]+`/;
const A_TIME = /\d{4}-\d\d-\d\dT/;

/** Whenever the daemon goes to sleep, what status says is true, and its timer is set for what status has promised. */
export function noSilentStall(sim, check) {
  return {
    rested({ state, world, timerAt }) {
      const { settings, time, daemon } = sim;
      const { session, main, checks } = state;
      const wakesBy = (at) => timerAt !== null && timerAt <= at;
      const { settlesAt } = world.mail;
      check(settlesAt === null || wakesBy(settlesAt), "no timer is set for mail that is settling");
      // A session's time counts from when its process is there.
      if (session?.process) {
        const leftMs = session.startedAwakeMs + settings.sessionTimeoutMs - daemon.time.read().awakeMs;
        const isBeingEnded = daemon.children.isEnding || world.agent === null;
        check(isBeingEnded || wakesBy(time.now + leftMs + SECOND), `session ${session.number} can outlive its timeout`);
      }
      // A tick leaves loops overdue on purpose, and is judged by what it leaves behind.
      if (daemon.mode === "tick" || session || checks.some(({ kind }) => FOLDER_CHECKS.includes(kind))) return;

      const { phase, reason, nextRunAt, nextWakeAt } = outlook(
        { state, settings, shared: NOTHING_SHARED, now: time.now },
        world,
        true,
      );
      check(nextRunAt === null || nextRunAt > time.now, `something is overdue, and status says: ${reason}`);
      check(nextRunAt === null || wakesBy(nextRunAt), `no timer is set for: ${reason}`);
      const isStopped = ["held", "paused", "backoff"].includes(phase);
      check(!isStopped || WAY_OUT.test(reason) || A_TIME.test(reason), `no end and no way out in: ${reason}`);
      const isMailIgnored = world.mail.count > 0 && (settings.watchInbox || !WAY_OUT.test(reason));
      check(isStopped || !isMailIgnored, `mail waits, and status says: ${reason}`);
      const hasWake = main.mode === "waiting" && main.wakeAt !== null;
      check(isStopped || !hasWake || nextWakeAt !== null, `main has a wake, and status says: ${reason}`);
    },
  };
}

/** The state reads back from its file as it was, status needs no daemon, and history has each session once. */
export function plainFiles(sim, check) {
  const { disk, time } = sim;
  return {
    down() {
      const { settings } = sim;
      const state = decodeState("timer.json", encodeState(disk.state, settings.zone));
      check(isDeepStrictEqual(state, disk.state), "timer.json doesn't read back as it was written");
      const { phase, reason } = outlook(
        { state, settings, shared: NOTHING_SHARED, now: time.now },
        disk.world(),
        false,
      );
      check(["stopped", "complete"].includes(phase) && WAY_OUT.test(reason), `with no daemon, status says: ${reason}`);
    },
    ended() {
      const gap = disk.history.findIndex(({ session }, index) => session !== index + 1);
      check(gap < 0 && disk.history.length === disk.state.sessionNumber, "history doesn't hold each session once");
    },
  };
}
