import { taskOutcome } from "../support/core.ts";

/**
 * Stands in for git and for the stages of `src/daemon/tasks/checks.ts`, and answers as they do. A tree is a set of
 * changes. It fails its check if it has all the changes of some fault, and lacks that fault's fix.
 */
export class Repository {
  /** The branch that tasks land on, and whether a person has it checked out. */
  tip;
  isCheckedOut = false;
  /** The changes in each task's working copy. */
  copies = new Map();
  #sim;
  #commits = new Map();
  #trees = new Map();
  #faults = [];
  /** What was about to land for each commit of a task. */
  #attempts = new Map();

  constructor(sim) {
    this.#sim = sim;
    this.tip = this.#commit([], null);
  }

  /** The commits of the branch, newest first. */
  get log() {
    const log = [];
    for (let id = this.tip; id !== null; id = log.at(-1).parent) log.push(this.#commits.get(id));
    return log;
  }

  /** A person's, which may break the base. Returns the change. */
  commitByHand(breaks) {
    const change = `by hand ${this.#sim.serial++}`;
    const changes = this.#changesOf(this.tip);
    if (breaks) this.#addFault([change]);
    this.tip = this.#commit([...changes, ...(breaks ? [] : this.#missingFixes(changes)), change], this.tip);
    return change;
  }

  /** An agent's, which may fail alone, or only together with what another task is doing. */
  edit(loop) {
    const { random, isCalm } = this.#sim;
    const [copy, change] = [this.copies.get(loop), `edit ${this.#sim.serial++}`];
    if (isCalm || random.chance(0.8)) copy.push(...this.#missingFixes(copy));
    const beside = [...this.copies.values()].map((other) => other.at(-1)).filter((other) => !copy.includes(other));
    if (!isCalm && random.chance(0.3)) this.#addFault([change, ...beside.slice(0, 1)]);
    copy.push(change);
    this.#sim.tell("edited", { loop, change });
  }

  /** Reads what a stage reads as it starts, and returns the rest of it. */
  begin({ loop, kind }) {
    const { backlog, runs } = this.#sim.disk.state;
    const [task, run] = [backlog.tasks, runs].map((all) => all.find((one) => one.loop === loop));
    const stage = { task, run, known: backlog.base, tip: this.tip };
    return () => this[kind](stage);
  }

  prepare({ task, run, known, tip }) {
    const start = task.commit ?? task.base;
    if (start && (task.commit !== null || run.lastSession !== null)) {
      if (task.needsReset || !this.copies.has(task.loop)) this.#checkOut(task, start);
      return taskOutcome({ kind: "ready" });
    }
    const { tree } = this.#commits.get(tip);
    const mustCheck = task.priority !== "high" && (known?.tree !== tree || known.problem !== null);
    if (mustCheck && !this.passes(tip)) return this.#baseFails(tip);
    this.#checkOut(task, tip);
    const base = mustCheck ? { tree, problem: null, isNews: true } : undefined;
    return taskOutcome({ kind: "ready", work: { branch: task.loop, base: tip }, base });
  }

  validate({ task }) {
    const commit = this.#collect(task);
    if (!commit) return taskOutcome({ kind: "empty", work: { commit: null } });
    return this.passes(commit)
      ? taskOutcome({ kind: "passed", work: { commit, passedTree: this.#commits.get(commit).tree } })
      : taskOutcome({ kind: "sent back", by: "check", work: { commit } }, "It fails.");
  }

  land(stage) {
    const { task, tip } = stage;
    const { random, isCalm } = this.#sim;
    const earlier = this.#attempts.get(task.commit);
    if (this.log.some(({ id }) => id === earlier)) return taskOutcome({ kind: "landed", work: { landed: earlier } });
    if (this.isCheckedOut) return taskOutcome({ kind: "blocked" }, "The branch is checked out.");
    const changes = [...this.#changesOf(tip), ...this.#changesOf(task.commit)];
    const work = { base: tip, commit: this.#commit(changes, tip) };
    const { tree } = this.#commits.get(work.commit);
    if (tree === this.#commits.get(tip).tree) return taskOutcome({ kind: "empty", work: { base: tip, commit: null } });
    if (tip !== task.base && !isCalm && random.chance(0.2))
      return taskOutcome({ kind: "sent back", by: "conflict", work }, "It conflicts.");
    if (!this.hasPassed(task, tree)) {
      this.#checkOut(task, work.commit);
      if (!this.passes(work.commit))
        return task.priority === "high" || this.passes(tip)
          ? taskOutcome({ kind: "sent back", by: "check", work }, "Together, they fail.")
          : this.#baseFails(tip);
    }
    const landed = this.#commit(changes, tip, task.loop);
    this.#attempts.set(task.commit, landed);
    if (!this.move(landed, tip)) return this.land({ ...stage, tip: this.tip });
    this.#sim.tell("landed", this.#commits.get(landed));
    return taskOutcome({ kind: "landed", work: { landed }, base: { tree, problem: null, isNews: true } });
  }

  cleanup({ task }) {
    const hasLeftovers = task.end === "dropped" && this.copies.has(task.loop) && task.base !== null && !task.needsReset;
    const commit = (hasLeftovers && this.#collect(task)) || task.commit;
    this.copies.delete(task.loop);
    return taskOutcome({ kind: "ready", work: { commit } });
  }

  hasPassed({ passedTree }, tree) {
    return tree === passedTree;
  }

  passes(commit) {
    const { changes, tree } = this.#commits.get(commit);
    const passes = this.#missingFixes(changes).length === 0;
    if (passes) this.#sim.tell("passed", tree);
    return passes;
  }

  move(commit, from) {
    if (this.tip !== from) return false;
    this.tip = commit;
    return true;
  }

  #baseFails(tip) {
    const base = { tree: this.#commits.get(tip).tree, problem: "The base fails.", isNews: true };
    return taskOutcome({ kind: "base fails", base }, base.problem);
  }

  #checkOut({ loop }, commit) {
    this.copies.set(loop, [...this.#changesOf(commit)]);
  }

  #collect({ loop, base }) {
    const commit = this.#commit(this.copies.get(loop), base);
    return this.#commits.get(commit).tree === this.#commits.get(base).tree ? null : commit;
  }

  #addFault(changes) {
    this.#faults.push({ changes, fix: `fix ${this.#faults.length}` });
  }

  #missingFixes(changes) {
    const has = new Set(changes);
    return this.#faults
      .filter((one) => one.changes.every((change) => has.has(change)) && !has.has(one.fix))
      .map(({ fix }) => fix);
  }

  #changesOf(commit) {
    return this.#commits.get(commit).changes;
  }

  #commit(all, parent, task = null) {
    const changes = [...new Set(all)].sort();
    const [id, key] = [(this.#commits.size + 1).toString(16), changes.join()];
    if (!this.#trees.has(key)) this.#trees.set(key, id);
    this.#commits.set(id, { id, parent, task, changes, tree: this.#trees.get(key) });
    return id;
  }
}
