import { initialState } from "../../src/core/state/state.ts";
import { Inbox } from "./inbox.ts";

/** What outlives a daemon. Like the real writes, each of these is safe to repeat. */
export class Disk {
  todos = [];
  backlog = { files: new Map(), ended: new Map(), settlesAt: null };
  taskCount = 0;
  isFull = false;
  #written = new Set();
  #sim;

  constructor(sim) {
    this.#sim = sim;
    this.state = initialState(sim.time.now);
    this.inbox = new Inbox(sim);
  }

  /** Returns the file's name if it is a message. */
  write({ id, write, decidedAt }) {
    const sim = this.#sim;
    if (write.type === "archive") for (const file of write.files) this.inbox.archive(file);
    if (!this.#written.has(id)) {
      this.#written.add(id);
      if (write.type === "record") sim.tell("recorded", write.record);
      if (write.type === "task") this.backlog.ended.set(write.task.loop, write.task);
      if (write.type === "spend") sim.neighbour.record(write.costUsd, decidedAt);
      if (write.box === "inbox") this.inbox.deliver(id);
      if (write.box === "outbox") sim.tell("posted", write.letter);
    }
    return write.type === "post" || write.type === "report" ? id : null;
  }

  world() {
    return { mail: this.inbox.view(), reminders: this.todos, agents: [], backlog: this.backlog, oneRound: false };
  }
}
