// Seeded random numbers, so that one address always gives one run.

export class Random {
  /** @param {number} seed */
  constructor(seed) {
    this.counter = seed | 0;
  }

  /** A whole number below 2³²: a counter, with its bits mixed. */
  bits() {
    let x = (this.counter = (this.counter + 0x9e3779b9) | 0);
    x = Math.imul(x ^ (x >>> 16), 0x85ebca6b);
    x = Math.imul(x ^ (x >>> 13), 0xc2b2ae35);
    return (x ^ (x >>> 16)) >>> 0;
  }

  /** Between 0 and 1, and never either. */
  uniform() {
    return (this.bits() + 0.5) / 2 ** 32;
  }

  normal() {
    return Math.sqrt(-2 * Math.log(this.uniform())) * Math.cos(2 * Math.PI * this.uniform());
  }

  /** @param {Int32Array} items */
  shuffle(items) {
    for (let i = items.length - 1; i > 0; i--) {
      const j = Math.floor(this.uniform() * (i + 1));
      [items[i], items[j]] = [items[j], items[i]];
    }
  }
}
