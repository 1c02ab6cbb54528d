// The training loop: batches, steps of the optimiser, and stopping when a run goes wrong.

import { RULES } from "../runtime/generated.js";
import { Machine } from "../runtime/machine.js";
import { number } from "../runtime/numbers.js";
import { Random } from "./random.js";

/** @import { Data, Model, Setup } from "./types.js" */

const BLOW_UP = 1e6; // a cost this many times the first has diverged, although it is still finite

/** Why a step was not taken. Nothing has moved. */
export class Stopped extends Error {}

export class Trainer {
  /** @param {Model} model @param {Data} data @param {number} seed */
  constructor(model, data, seed) {
    this.model = model;
    this.rows = data.training;
    this.machine = new Machine(model.training ?? model.evaluation);
    this.weights = Float64Array.from(model.weights);
    const frozen = new Set(model.frozen);
    this.trained = model.weights.map((_, k) => k).filter((k) => !frozen.has(k));
    this.random = new Random(seed);
    this.order = Int32Array.from(this.rows.keys());
    this.position = 0; // how many examples of this epoch have had their turn
    this.epochs = 0;
    this.steps = 0;
    this.ceiling = Infinity;
    this.lr = 0;
    this.decay = 0;
    this.batch = this.rows.length;
    this.optimizer = 0;
    this.state = new Float64Array();
    this.counts = new Float64Array();
    this.moved = new Float64Array();
    this.choose(0);
  }

  /**
   * Start an optimiser afresh, or from `memory`.
   * @param {number} optimizer
   * @param {Setup["memory"]} memory
   */
  choose(optimizer, memory = null) {
    const n = this.trained.length;
    this.optimizer = optimizer;
    this.state = Float64Array.from(memory?.state ?? Array(n * RULES[optimizer].remembers).fill(0));
    this.counts = Float64Array.from(memory?.counts ?? Array(n).fill(0));
    this.moved = new Float64Array(n + this.state.length);
  }

  /** Epochs so far, with the part of this one. */
  get progress() {
    return this.epochs + this.position / this.rows.length;
  }

  /** Take one step on the next batch, or throw `Stopped`. */
  step() {
    const n = this.rows.length;
    if (this.position === 0 && this.batch < n) this.random.shuffle(this.order);
    const start = this.batch < n ? this.position : 0;
    const end = Math.min(start + this.batch, n);
    const cost = this.#differentiate(start, end);
    if (!Number.isFinite(cost) || cost > this.ceiling)
      throw diverged(`a batch's cost reached ${number(cost)}`);
    this.#update(end - start);
    if (this.steps++ === 0) this.ceiling = BLOW_UP * (1 + Math.abs(cost));
    this.position = end % n;
    if (end === n) this.epochs++;
  }

  /**
   * The batch's mean cost. The sum of its gradients is left in the machine.
   * @param {number} start
   * @param {number} end
   */
  #differentiate(start, end) {
    const { machine, weights } = this;
    const loss = machine.graph.outputs[machine.graph.outputs.length - 1];
    machine.values.set(weights);
    machine.grads.fill(0);
    let cost = 0;
    for (let i = start; i < end; i++) {
      const row = this.rows[this.order[i]];
      let slot = weights.length;
      for (let k = 0; k < row.length; k++) machine.values[slot++] = row[k];
      while (slot < machine.first) machine.values[slot++] = this.random.bits();
      const advice = machine.forward();
      if (advice) {
        throw new Stopped(
          `Stopped: an operation has no answer for example ${this.order[i] + 1}. ${advice}`,
        );
      }
      cost += machine.values[loss] / (end - start);
      machine.backward(loss, weights.length);
    }
    return cost;
  }

  /** Move all the parameters, or none. @param {number} size of the batch */
  #update(size) {
    const { weights, trained, state, counts, moved, lr, decay } = this;
    const { grads } = this.machine;
    const rule = RULES[this.optimizer];
    const m = rule.remembers;
    const next = new Float64Array(1 + m);
    /** @type {number[]} */
    const factors = [];
    for (let j = 0; j < trained.length; j++) {
      if (j === 0 || counts[j] !== counts[j - 1]) rule.schedule(counts[j] + 1, lr, decay, factors);
      rule.update(
        weights[trained[j]],
        grads[trained[j]] / size,
        state,
        j * m,
        factors,
        lr,
        decay,
        next,
      );
      for (let k = 0; k <= m; k++) {
        if (!Number.isFinite(next[k])) throw diverged("the next step was not finite");
        moved[j * (m + 1) + k] = next[k];
      }
    }
    for (let j = 0; j < trained.length; j++) {
      weights[trained[j]] = moved[j * (m + 1)];
      for (let k = 0; k < m; k++) state[j * m + k] = moved[j * (m + 1) + k + 1];
      counts[j]++;
    }
  }
}

/** @param {string} cause */
function diverged(cause) {
  return new Stopped(`The run diverged: ${cause}. Lower the learning rate, and press Reset.`);
}
