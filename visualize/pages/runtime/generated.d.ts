// The types of generated.js, which javascript.py writes for each page.

/** A row of the table. Operand k is `v[at[i + k]]`. */
export interface Operation {
  /** Its value; or, outside its domain, what `outside` gives. */
  forward(v: Float64Array, at: Int32Array, i: number): number;
  /** Put upstream × slope in `shares`, for each operand. */
  backward(
    v: Float64Array,
    at: Int32Array,
    i: number,
    out: number,
    upstream: number,
    shares: Float64Array,
  ): void;
}

/** An optimiser's rule. A parameter's state is `remembers` numbers, from `state[i]` on. */
export interface Rule {
  remembers: number;
  /** Put in `factors` what depends only on the number of the step. */
  schedule(t: number, lr: number, decay: number, factors: number[]): void;
  /** Put the new parameter in `next`, and its new state after it. */
  update(
    p: number,
    g: number,
    state: Float64Array,
    i: number,
    factors: number[],
    lr: number,
    decay: number,
    next: Float64Array,
  ): void;
}

export const OPERATIONS: Operation[];
export const RULES: Rule[];
