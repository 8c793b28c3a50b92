import { NOTHING_SHARED, stakeOf } from "../../src/core/shared.ts";
import { MINUTE, SECOND } from "../support/core.ts";
import { calendarOf } from "./checkers/facts.ts";

const machineCalendar = calendarOf(undefined);

/** A second chamber, and the files that it shares with this one. It keeps to the rules, so any excess is this one's. */
export class Neighbour {
  /** What it has reserved. Null until it has been at work. */
  stakeUsd = null;
  #costs = new Map();
  #sim;

  constructor(sim) {
    this.#sim = sim;
  }

  shared() {
    const costPerDay = this.#sim.sharedCostPerDay;
    if (costPerDay === 0) return NOTHING_SHARED;
    return {
      ...NOTHING_SHARED,
      limits: { ...NOTHING_SHARED.limits, costPerDay },
      days: [...this.#costs].map(([day, costUsd]) => ({ day, costUsd })),
      stakes: this.stakeUsd === null ? [] : [{ reservedUsd: this.stakeUsd, warnings: [] }],
    };
  }

  /** Either chamber's cost goes on record. */
  record(costUsd, at) {
    const { day } = machineCalendar(at);
    this.#costs.set(day, (this.#costs.get(day) ?? 0) + costUsd);
  }

  /** One session, on some or all of what is free. */
  work() {
    const sim = this.#sim;
    const { random, time, disk, sharedCostPerDay } = sim;
    if (sharedCostPerDay === 0 || this.stakeUsd > 0) return;
    const startedAt = time.now;
    const spentUsd = this.#costs.get(machineCalendar(startedAt).day) ?? 0;
    const freeUsd = sharedCostPerDay - spentUsd - stakeOf(disk.state).reservedUsd;
    if (freeUsd <= 0) return;
    this.stakeUsd = freeUsd * random.pick([0.25, 0.5, 1]);
    time.after(random.between(SECOND, 2 * MINUTE), () => {
      const costUsd = this.stakeUsd * random.pick([0, 0.25, 1]);
      this.record(costUsd, startedAt);
      this.stakeUsd = 0;
      sim.tell("neighbourSpent", { costUsd, at: startedAt });
    });
  }
}
