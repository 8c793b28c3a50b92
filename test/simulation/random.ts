/** A small seeded generator (splitmix32), so that a seed replays a whole run. */
export class Random {
  #state;

  constructor(seed) {
    this.#state = Math.imul(seed, 0x2545f491);
  }

  next() {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let mixed = Math.imul(this.#state ^ (this.#state >>> 16), 0x21f0aaad);
    mixed = Math.imul(mixed ^ (mixed >>> 15), 0x735a2d97);
    return ((mixed ^ (mixed >>> 15)) >>> 0) / 2 ** 32;
  }

  chance(probability) {
    return this.next() < probability;
  }

  pick(items) {
    return items[Math.floor(this.next() * items.length)];
  }

  /** As likely in each order of magnitude, so that short and long delays both come up. */
  between(least, most) {
    return Math.round(least * (most / least) ** this.next());
  }

  /** One of `[weight, item]` pairs. */
  weighted(pairs) {
    let left = this.next() * pairs.reduce((sum, [weight]) => sum + weight, 0);
    for (const [weight, item] of pairs) {
      left -= weight;
      if (left < 0) return item;
    }
    return pairs[0][1];
  }
}
