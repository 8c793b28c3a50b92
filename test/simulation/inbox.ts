export const isByPerson = (name) => name.startsWith("mail-");

/** The inbox. A file that is renamed in is whole at once, and one that is written in place once it has been quiet. */
export class Inbox {
  files = new Map();
  #sim;

  constructor(sim) {
    this.#sim = sim;
  }

  deliver(name = `mail-${this.#sim.serial++}.md`, isWhole = true) {
    this.#put(name, isWhole);
    this.#sim.tell("delivered", name);
    return name;
  }

  /** Its writer goes on, unless the file has gone meanwhile. */
  append(name) {
    if (this.files.has(name)) this.#put(name, false);
  }

  /** A file that has changed since it was given stays. */
  archive({ name, stamp }) {
    if (this.files.get(name)?.stamp !== stamp) return;
    this.files.delete(name);
    this.#sim.tell("archived", { name, stamp });
  }

  /** The whole files, or those of them that are named, in that order. */
  whole(names = [...this.files.keys()]) {
    this.#look();
    return names.flatMap((name) => (this.files.get(name)?.isWhole ? { name, stamp: this.files.get(name).stamp } : []));
  }

  view() {
    let [count, sum, newestAt, settlesAt] = [0, 0, null, null];
    for (const { stamp, isWhole, quietSinceAt } of this.#look()) {
      newestAt = Math.max(newestAt ?? 0, quietSinceAt);
      if (isWhole) [count, sum] = [count + 1, sum + Number(stamp)];
      else settlesAt = Math.min(settlesAt ?? Infinity, quietSinceAt + this.#sim.settings.inboxSettleMs);
    }
    const personAt = this.#look().findLast(({ name, isWhole }) => isWhole && isByPerson(name))?.quietSinceAt;
    const waiting = this.whole().map(({ name }) => ({ name, byPerson: isByPerson(name) }));
    return { waiting, count, digest: `${count}-${sum}`, newestAt, settlesAt, personAt };
  }

  #put(name, isWhole) {
    this.files.set(name, { name, stamp: String(this.#sim.serial++), isWhole, quietSinceAt: this.#sim.time.now });
  }

  #look() {
    const { time, settings } = this.#sim;
    const files = [...this.files.values()];
    for (const file of files) {
      file.quietSinceAt = Math.min(file.quietSinceAt, time.now);
      file.isWhole ||= file.quietSinceAt + settings.inboxSettleMs <= time.now;
    }
    return files;
  }
}
