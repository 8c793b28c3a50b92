import { currentSession } from "../../src/core/state/state.ts";
import { DAY, HOUR, MINUTE, SECOND } from "../support/core.ts";
import { settingsLoaded } from "./events.ts";
import { AGENTS, PROPOSAL_IDS } from "./scenario.ts";

/** What people, providers and the machine do to a chamber, each with its weight. */
export const HAPPENINGS = [
  [22, mail],
  [4, automatedMail],
  [8, slowMail],
  [6, mailForSession],
  [3, interrupt],
  [1, (sim) => sim.orders.push(`Order ${sim.serial++}`)],
  [3, (sim) => [1, 2, 3, 4, 5, 6, 7].forEach(() => void mail(sim))],
  [8, (sim) => sim.daemon?.report({ type: "files.changed", loop: watchedLoop(sim), paths: ["docs/a.md"] })],
  [2, (sim) => sim.disk.todos.shift()],
  [
    6,
    (sim) =>
      Object.assign(sim, {
        mood: sim.random.pick(["fine", "fine", "fine", "broken", "eager", "defeated", "spinning", "lavish"]),
      }),
  ],
  [5, outage],
  [10, neighbourWorks],
  [14, command],
  [3, (sim) => sim.moveClock("suspends", sim.random.between(MINUTE, 20 * DAY))],
  [2, (sim) => sim.moveClock("jumps", sim.random.pick([1, -1]) * sim.random.between(SECOND, 10 * DAY))],
  [1, (sim) => sim.daemon?.lifetime.stop("stopped")],
  [1, (sim) => sim.daemon?.request({ type: "stop" })],
  [2, (sim) => sim.daemon?.kill()],
  [1, reboot],
];

function mail({ disk, daemon }) {
  disk.inbox.deliver();
  daemon?.engine.reconcileSoon();
}

function automatedMail(sim) {
  sim.disk.inbox.deliver(`hook-${sim.serial++}.md`);
  sim.daemon?.engine.reconcileSoon();
}

/** Mail comes just after, so that a session is wanted while the other chamber has its stake. */
function neighbourWorks(sim) {
  sim.neighbour.work();
  if (sim.neighbour.stakeUsd > 0) mail(sim);
}

/** Written in place, piece by piece. Some writers pause for so long that the file seems whole. */
function slowMail(sim) {
  const { disk, random, time, settings } = sim;
  const name = disk.inbox.deliver(undefined, false);
  const wrote = () => {
    sim.daemon?.engine.reconcileSoon();
    if (random.chance(0.4)) return;
    const pauseMs = random.between(100, random.chance(0.7) ? settings.inboxSettleMs : 10 * MINUTE);
    time.after(pauseMs, () => {
      if (sim.isCalm) return;
      disk.inbox.append(name);
      wrote();
    });
  };
  sim.count("slow messages");
  wrote();
}

/** A message, and more while its session is likely to be running. */
function mailForSession(sim) {
  mail(sim);
  for (const _ of [1, 2]) sim.time.after(sim.random.between(SECOND, 5 * MINUTE), () => sim.isCalm || mail(sim));
}

function interrupt(sim) {
  mail(sim);
  sim.time.after(sim.random.between(SECOND, 3 * MINUTE), () => {
    if (sim.isCalm) return;
    const name = sim.disk.inbox.deliver();
    sim.daemon?.request({ type: "interrupt", mail: name });
  });
}

function watchedLoop({ settings, random }) {
  return random.pick(settings.loops.filter(({ trigger }) => trigger.kind === "watch"))?.name ?? "none";
}

/** The reset that a provider states may be right, early, already past or missing. */
function outage(sim) {
  const { random, time, settings } = sim;
  const cause = random.pick("quota quota quota auth credit model rate_limit overloaded network".split(" "));
  const lengthMs = random.between(10 * MINUTE, DAY);
  const resetAt = random.pick([time.now + lengthMs, time.now + MINUTE, time.now - HOUR, null]);
  const failure = { cause, message: cause, resetAt: cause === "quota" || cause === "rate_limit" ? resetAt : null };
  const [provider, agent] = [random.pick(settings.providers).name, random.pick([AGENTS[0], ...AGENTS])];
  const others = sim.outages.filter(({ untilAwakeMs }) => untilAwakeMs > time.awakeMs);
  sim.outages = [{ provider, agent, failure, untilAwakeMs: time.awakeMs + lengthMs }, ...others];
}

function command({ random, daemon, disk }) {
  const name = random.pick(["main", ...disk.state.loops.map((loop) => loop.name)]);
  const id = random.pick(PROPOSAL_IDS);
  const withdraws = currentSession(disk.state)
    ?.given.slice(0, 2)
    .map((mail) => mail.name);
  const event = random.weighted([
    [2, { type: "wake", force: random.chance(0.3) }],
    [1, { type: "pause" }],
    [5, { type: "resume" }],
    [1, { type: "start" }],
    [2, { type: "abort", ending: random.pick(["abort", "dismiss"]), withdraws }],
    [1, settingsLoaded()],
    [6, { type: "loop.control", name, verb: random.pick(["start", "start", "resume", "run", "run", "pause", "stop"]) }],
    [3, { type: "proposal.approve", id, approval: null }],
    [0.5, { type: "proposal.reject", id, reason: null }],
    [0.5, { type: "proposal.revise", id, feedback: "Shorter." }],
  ]);
  daemon?.request(event);
}

function reboot(sim) {
  sim.agents.clear();
  sim.checks.clear();
  sim.daemon?.kill();
}
