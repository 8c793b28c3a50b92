/** Virtual time. Actions are queued by awake time, so a suspend or a clock jump only moves the wall clock. */
export class Timeline {
  awakeMs = 0;
  #offsetMs;
  #queue = [];

  constructor(now) {
    this.#offsetMs = now;
  }

  get now() {
    return this.awakeMs + this.#offsetMs;
  }

  jump(ms) {
    this.#offsetMs += ms;
  }

  after(ms, action) {
    const entry = { awakeMs: this.awakeMs + ms, action };
    this.#queue.splice(this.#queue.findLastIndex(({ awakeMs }) => awakeMs <= entry.awakeMs) + 1, 0, entry);
    return entry;
  }

  cancel(entry) {
    this.#queue = this.#queue.filter((other) => other !== entry);
  }

  /** Moves to the next action and returns it. */
  next() {
    const { awakeMs, action } = this.#queue.shift();
    this.awakeMs = awakeMs;
    return action;
  }
}
