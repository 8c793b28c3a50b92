import { parseProposal } from "../../src/chamber/proposals.ts";
import { DAY, HOUR, MINUTE, settingsFrom } from "../support/core.ts";

/** Each zone with the days on which its clocks change. */
const ZONES = [
  ["America/New_York", ["2027-03-14", "2027-11-07"]],
  ["Europe/Berlin", ["2027-03-28", "2027-10-31"]],
  ["Australia/Adelaide", ["2027-04-04", "2027-10-03"]],
  ["America/Santiago", ["2027-04-04", "2027-09-05"]],
];

const TRIGGERS = [
  'every = "7h"',
  'every = "20m"',
  'cron = "30 1 * * *"',
  'cron = "30 2 * * *"\ntimezone = "America/New_York"',
  'cron = "0 */6 * * 1-5"',
  'watch = ["docs/**"]',
  'git = { ref = "origin/main", every = "3h" }',
  "continuous = true",
  "",
];

/** Loops that run often, so that sessions overlap. */
const BUSY_TRIGGERS = ['every = "20m"', 'every = "1h"', "continuous = true"];

/** Main's agent comes first. The second is the same program with another model. Only that program can cap its cost. */
export const AGENTS = ["claude", "claude --model old", "codex", "./agent.sh"];

export const PROPOSAL_IDS = ["p1", "p2", "p3"];

export const hasTasks = (seed) => seed % 11 < 4;

function drawTasks(random, providers) {
  return [
    `[tasks]\nvalidate = "check"\nparallel = ${random.pick([1, 2, 4])}\nmax_iterations = ${random.pick([2, 5])}`,
    `review = ${random.pick([true, false, `"${providers.at(-1)}"`])}\napprove = ${random.chance(0.3)}`,
    random.chance(0.4) ? "cost_per_task = 2" : "",
  ].join("\n");
}

/** A chamber's settings and weather, all drawn from the seed. It starts shortly before its clocks change. */
export function drawScenario(random, seed) {
  const [zone, changes] = random.pick(ZONES);
  const maybe = (probability, line) => (random.chance(probability) ? line : "");
  // In turn, so that a few seeds meet both.
  const slots = [3, 1, 3, 1, 1][seed % 5];
  const providers = ["a", "b", "c"].slice(0, random.pick([1, 2, 3]));
  const settings = [
    `agent = "${AGENTS[0]}"\ntimezone = "${zone}"\nallow_agent_commands = true\nmax_session_duration = 3600\nstuck_after = 3`,
    `rotate_on = "${random.pick(["never", "never", "quick-exit", "any-failure", "provider-error"])}"`,
    maybe(0.5, 'max_silence = "10m"'),
    maybe(0.4, "circuit_breaker = 4"),
    maybe(0.5, 'inbox_settle = "30s"'),
    maybe(0.1, "watch_inbox = false"),
    maybe(0.3, 'validate = "check"'),
    maybe(0.15, 'active_hours = "22:00-09:30"'),
    maybe(0.2, 'on_stuck = "pause"'),
    maybe(0.5, `report_interval = ${random.pick([12, 24, 168])}`),
    "[limits]",
    maybe(0.6, `sessions_per_hour = ${random.pick([3, 10])}`),
    maybe(0.4, `sessions_per_day = ${random.pick([8, 30])}`),
    maybe(slots > 1 ? 0.5 : 0.3, `cost_per_day = ${random.pick([3, 12])}`),
    maybe(0.2, "cost_per_month = 40"),
    maybe(0.2, "tokens_per_day = 300000"),
    ...providers.map((name) => `[[providers]]\nname = "${name}"`),
    hasTasks(seed) ? drawTasks(random, providers) : "",
  ].join("\n");

  const names = ["v", "w", "x", "y", "z"].slice(0, random.pick(slots > 1 ? [3, 4, 5] : [0, 1, 2, 3, 4]));
  const drawLoop = (index) =>
    [
      random.weighted([
        [1, 'prompt = "Work."'],
        [2, `prompt = "Work."\nagent = "${random.pick(AGENTS)}"`],
        [1, 'run = "make"'],
      ]),
      // In turn, so that a few seeds meet every trigger.
      slots > 1 && index < 2 ? random.pick(BUSY_TRIGGERS) : TRIGGERS[(seed + 4 * index) % TRIGGERS.length],
      `max_retries = ${random.pick([0, 1, 3])}\ncircuit_breaker = ${random.pick([1, 2, 5])}\nmax_iterations = 3`,
      ...["when", "setup", "validate", "publish"].map((key) => maybe(0.2, `${key} = "check"`)),
      maybe(slots > 1 ? 0.75 : 0.2, `worktree = true\nmax_open_prs = ${random.pick([0, 2])}`),
      ...["on_success", "on_failure"].map((key) => maybe(0.2, `${key} = "${random.pick(names)}"`)),
    ].join("\n");
  const loops = Object.fromEntries(names.map((name, index) => [name, drawLoop(index)]));
  const approvals = PROPOSAL_IDS.map((id) => parseProposal(id, "## One\nvalidate: check\n## Two\n## Three\n## Four\n"));

  return {
    startAt: Date.parse(random.pick(changes)) - random.between(DAY, 5 * DAY),
    settings: { ...settingsFrom({ settings, loops, approvals, hasPlan: random.chance(0.9) }), slots },
    /** The limit for this chamber and its neighbour together, or 0. */
    sharedCostPerDay: random.pick([0, 0, 0, 4, 16]),
    /** The mean time between things that happen to the chamber. */
    paceMs: random.pick([10 * MINUTE, HOUR, 6 * HOUR]),
    /** The share of its daemons that are `cryo tick`. In turn, so that a few seeds meet each. */
    tickShare: [0, 0.3, 0, 0.9][seed % 4],
    /** The chance of a kill, and of a full disk, at each point between two writes or effects. */
    faultRate: random.pick([0.0005, 0.002, 0.01]),
  };
}
