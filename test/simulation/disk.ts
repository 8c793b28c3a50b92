import { initialState } from "../../src/core/state.ts";

/** What outlives a daemon. Like the real writes, each of these is safe to repeat. */
export class Disk {
  inbox = new Map();
  outbox = new Map();
  history = [];
  todos = [];
  isFull = false;
  #posted = new Set();
  #tell;

  constructor(now, tell) {
    this.state = initialState(now);
    this.#tell = tell;
  }

  deliver(name, at) {
    this.inbox.set(name, { name, stamp: String(at), at });
    this.#tell("delivered", name);
  }

  write({ id, write, decidedAt }) {
    if (write.type === "record") {
      if (this.history.at(-1)?.session !== write.record.session) this.history.push(write.record);
    } else if (write.type === "archive") {
      for (const { name } of write.files) if (this.inbox.delete(name)) this.#tell("archived", name);
    } else if (!this.#posted.has(id)) {
      this.#posted.add(id);
      if (write.box === "inbox") this.deliver(id, decidedAt);
      else this.outbox.set(id, write.letter ?? { subject: "Report", body: "" });
      if (write.box === "outbox") this.#tell("posted", write.letter);
    }
  }

  world() {
    const mail = [...this.inbox.values()];
    const digest = `${mail.length} ${mail.at(-1)?.name}`;
    return {
      mail: { count: mail.length, digest, newestAt: mail.at(-1)?.at ?? null, settlesAt: null },
      reminders: this.todos,
      agent: null,
      oneRound: false,
    };
  }
}
