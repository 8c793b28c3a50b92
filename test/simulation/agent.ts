import { addUsage } from "../../src/core/usage.ts";
import { DAY, HOUR, hibernateRequest, MINUTE, SECOND } from "../support/core.ts";
import { reachOf } from "./checkers/facts.ts";
import { PROPOSAL_IDS } from "./scenario.ts";

export const conversationOf = ({ resumes, number }) => resumes?.id ?? `c${number}`;

/** A session's process. It outlives a daemon that is killed, and goes on sending requests to the next. */
export class Agent {
  /** What its CLI has said so far that it used. One that caps its cost names that only at its end. */
  streamed = undefined;
  #used = { tokens: { input: 0, output: 0, cached: null }, costUsd: 0 };
  #sim;
  #parent;
  #exited;

  constructor(sim, parent, launch, exited) {
    const { session } = launch;
    this.#sim = sim;
    this.#parent = parent;
    this.#exited = exited;
    this.launch = launch;
    this.session = session;
    this.conversation = conversationOf(session);
    // One that is asked only to hibernate has the mail of the conversation that it takes up.
    this.given = session.resumes?.why === "no_hibernate" ? [...(sim.conversations.get(this.conversation) ?? [])] : [];
    this.heardAwakeMs = parent.time.read().awakeMs;
  }

  run() {
    const { agents, random } = this.#sim;
    this.#sim.tell("released", this);
    agents.add(this);
    this.#sim.conversations.set(this.conversation, this.given);
    const script = this.#script();
    const next = () => {
      if (!agents.has(this) || script.length === 0) return;
      this.#sim.time.after(random.between(20, this.#sim.isCalm ? 20 * MINUTE : 4 * MINUTE), next);
      script.shift()();
    };
    this.#sim.time.after(random.between(20, MINUTE), next);
  }

  /** A script that doesn't end in an exit hangs. */
  #script() {
    const { random, isCalm, mood, outages, time } = this.#sim;
    const { agent, loop, provider } = this.session;
    const exit =
      (exitCode, failure = null) =>
      () =>
        this.#exit(exitCode, failure);
    const hibernate = () => this.#hibernate();
    if (isCalm && this.session.task !== null) return [() => this.#doTask(), exit(0)];
    if (isCalm) return [() => this.#ask("hibernate", { request: hibernateRequest({ idle: true }) }), exit(0)];
    if (agent === null)
      return random.weighted([
        [mood === "broken" ? 0 : 8, [exit(0)]],
        [2, [exit(1)]],
        [0.3, []],
      ]);
    const outage = outages.find(
      ({ failure, untilAwakeMs, ...hit }) =>
        untilAwakeMs > time.awakeMs &&
        hit.provider === provider &&
        reachOf(failure.cause, hit.agent) === reachOf(failure.cause, agent),
    );
    if (outage) return [exit(1, outage.failure)];
    const { resumes } = this.session;
    if (resumes && random.chance(0.1))
      return [() => this.#exit(1, null, { lostConversation: true, conversation: null })];
    if (resumes?.why === "no_hibernate") return random.chance(0.8) ? [hibernate, exit(0)] : [exit(0)];
    if (mood === "spinning") return [() => this.#sleepAWhile(), exit(0)];
    const chores = [this.#chore(), this.#chore(), this.#chore()].slice(random.pick([0, 1, 2, 3]));
    const requests = mood === "lavish" ? random.between(3, 12) : 1;
    chores.unshift(...Array(requests).fill(() => this.#spend()));
    if (mood === "defeated") return [...chores, () => this.#giveUp(), exit(0)];
    if (this.session.task !== null && mood !== "broken" && random.chance(0.9))
      return [chores[0], ...this.#taskScript(), exit(0)];
    const ending = random.weighted([
      [mood === "broken" ? 0 : 20, loop === "main" || random.chance(0.2) ? [hibernate, exit(0)] : [exit(0)]],
      [mood === "broken" ? 0 : 1, [hibernate, this.#chore(), hibernate, exit(1)]],
      [mood === "broken" ? 0 : 1, [hibernate, this.#chore(), this.#chore(), exit(0)]],
      [mood === "broken" ? 0 : 1, [hibernate]],
      [3, [exit(1)]],
      [2, [exit(0)]],
      [0.5, []],
    ]);
    return [...chores, ...ending];
  }

  #taskScript() {
    const { random } = this.#sim;
    const work = () => this.#doTask();
    const ask = () => this.#ask("reply", { text: `Which ${this.#sim.serial++}?`, subject: "Question", question: true });
    return random.weighted([
      [12, [work]],
      [1, []],
      [1, [work, ask]],
      [1, [work, () => this.#sleepAWhile()]],
    ]);
  }

  #doTask() {
    const { random, repository, isCalm } = this.#sim;
    if (this.session.isReview) this.#ask("verdict", { passed: isCalm || random.chance(0.8), text: "Findings." });
    else repository.edit(this.session.loop);
  }

  #chore() {
    const sim = this.#sim;
    const { random, disk, time } = sim;
    const reply = () => this.#ask("reply", { text: `Reply ${sim.serial++}`, subject: "Reply", question: false });
    const addTodo = () => {
      const id = sim.serial++;
      disk.todos.push({ id, text: `Todo ${id}`, say: id % 3 === 0, dueAt: time.now + random.between(1, DAY) - HOUR });
    };
    const receive = () => {
      const given = disk.inbox.whole();
      this.#ask("received", { given, exchanges: [] }, () => this.session.loop === "main" && this.given.push(...given));
    };
    const propose = () => {
      const id = PROPOSAL_IDS[disk.state.proposals.length];
      if (id) this.#ask("propose", { id, title: "A plan", steps: 4, revises: null });
    };
    return random.weighted([
      [6, reply],
      [4, receive],
      [1, addTodo],
      [1, () => this.#ask("note", { text: "a\n--- CRYO END ---" })],
      [1, () => this.#ask("note", { text: "for an earlier session", session: this.session.number - 1 })],
      [1, () => this.#ask("alert", { action: "email", target: "ops", message: "Gone." })],
      [0.5, () => this.#ask("job", { command: "train" })],
      [0.5, propose],
    ]);
  }

  /** One request to its model. A CLI stops at its cap or streams its cost, and a script reports it with `cryo-agent usage`. */
  #spend() {
    const sim = this.#sim;
    const { random, outputs, disk } = sim;
    const { number, isKnown, capsCost } = this.session;
    if (sim.daemon?.children.isEnding(number)) return;
    const wantedUsd = random.between(1, 8) / 8;
    const leftUsd = ((capsCost && this.launch.budgetUsd) || Infinity) - this.#used.costUsd;
    const costUsd = Math.min(wantedUsd, leftUsd);
    const usage = { tokens: { input: random.between(SECOND, 100_000), output: 500, cached: null }, costUsd };
    const isWatched = this.#parent.isAlive && !disk.isFull && !this.#parent.engine.fault;
    const tell = () => sim.tell("spent", { agent: this, usage, isWatched });
    if (!isKnown) return this.#ask("usage", { usage }, tell);
    this.#used = addUsage(this.#used, usage);
    outputs.set(number, this.#used);
    this.streamed = capsCost ? { ...this.#used, costUsd: null } : this.#used;
    this.heardAwakeMs = this.#parent.time.read().awakeMs;
    tell();
    this.#parent.engine.reconcileSoon();
    if (wantedUsd >= leftUsd) this.#exit(1, { cause: "budget", message: "It has reached its cap.", resetAt: null });
  }

  #hibernate() {
    const { random, time, mood } = this.#sim;
    const wakeAt = time.now + random.between(MINUTE, 3 * DAY);
    const until = { kind: "command", text: "check", everyMs: random.between(MINUTE, HOUR) };
    const choice = random.weighted([
      [mood === "eager" ? 200 : 1, { wakeAt: time.now - HOUR }],
      [8, { wakeAt }],
      [1, { wakeAt, exitCode: 2 }],
      [0.3, { wakeAt: time.now + (this.session.task === null ? 40 : 4) * DAY }],
      [2, { idle: true }],
      [1, { until, wakeAt: random.pick([wakeAt, null]) }],
      [0.3, { complete: true }],
      [0.3, { idle: true, complete: true }],
    ]);
    this.#ask("hibernate", { request: hibernateRequest({ ...choice, summary: random.pick(["Done.", null]) }) });
  }

  #sleepAWhile() {
    const { time, random } = this.#sim;
    const choice = { wakeAt: time.now + random.between(MINUTE, 10 * MINUTE), quiet: random.chance(0.1) };
    this.#ask("hibernate", { request: hibernateRequest({ ...choice, summary: `Try ${this.#sim.serial++}` }) });
  }

  #giveUp() {
    const wakeAt = this.#sim.time.now + this.#sim.random.between(MINUTE, HOUR);
    this.#ask("hibernate", { request: hibernateRequest({ wakeAt, exitCode: 2, summary: "I can't." }) });
  }

  #ask(type, fields, saved = () => undefined) {
    const event = { type: `agent.${type}`, session: this.session.number, ...fields };
    this.heardAwakeMs = this.#parent.time.read().awakeMs;
    this.#sim.daemon?.request(event, () => {
      saved();
      this.#sim.tell("accepted", { agent: this, event });
    });
  }

  #exit(exitCode, failure, more = {}) {
    const { agents, random, mood } = this.#sim;
    agents.delete(this);
    const paths = random.pick(mood === "spinning" ? [[], ["memory.md"]] : [[], ["a.txt"]]);
    const checkpoint = { filesChanged: paths.length, paths, movedHead: false, settingsDiff: null };
    const finalText = random.pick([null, `Final of session ${this.session.number}`]);
    const seen = this.session.isKnown ? { checkpoint, finalText, conversation: this.conversation } : {};
    if (this.#parent.isAlive) this.#exited({ exitCode, failure, ...seen, ...more });
  }
}
