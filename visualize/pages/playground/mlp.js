// Builds an MLP from pieces of graph that Python traced: sums, activations, dropout and the loss.

import { Random } from "./random.js";

/** @import { Graph } from "../runtime/machine.js" */
/** @import { Model, Parts, Plan, Problem, Start, Unit } from "./types.js" */

/** @param {Plan} plan @param {Problem} problem @param {Parts} parts @returns {Model} */
export function buildMlp(plan, problem, parts) {
  if (!problem.mlp) throw new TypeError("This problem has no MLP to change.");
  const { outputs, output } = problem.mlp;
  const sizes = [
    plan.features.length || problem.inputs.length,
    ...plan.layers.map((layer) => layer.size),
    outputs,
  ];
  const activations = [...plan.layers.map((layer) => parts.activations[layer.activation]), output];
  const random = new Random(plan.seed);

  /** @type {number[]} */
  const weights = [];
  /** @type {Model["names"]} */
  const names = {};
  const groups = activations.map((activation, l) => {
    const readsRelu = l === plan.layers.length && plan.layers[l - 1]?.activation === "relu";
    const start = parts.starts[activation.starts[plan.init][Number(readsRelu)]];
    const parameters = startingPoints(start, sizes[l], sizes[l + 1], random).flatMap(
      (neuron, j) => {
        return neuron.map((weight, k) => {
          names[weights.length] =
            k < sizes[l] ? notation("w", l + 1, j + 1, k + 1) : notation("b", l + 1, j + 1);
          return weights.push(weight) - 1;
        });
      },
    );
    return { name: `layer ${l + 1}`, parameters };
  });

  const targets = output.graph.inputs - outputs;
  const row = Array.from({ length: problem.inputs.length + targets }, (_, k) => weights.length + k);
  const [x, y] = [row.slice(0, problem.inputs.length), row.slice(problem.inputs.length)];
  const dropout = parts.dropouts[plan.dropout];
  const keys = dropout ? plan.layers.reduce((count, layer) => count + layer.size, 0) : 0;

  /** @param {boolean} training */
  function wire(training) {
    const builder = new Builder(weights.length + row.length + keys);
    let key = weights.length + row.length;
    let a = plan.features.length
      ? plan.features.map((feature) => builder.splice(feature.graph, x)[0])
      : x;
    /** @type {Unit[][]} */
    const columns = [a.map((slot) => ({ a: slot }))];
    groups.forEach(({ parameters }, l) => {
      const n = sizes[l];
      const z = Array.from({ length: sizes[l + 1] }, (_, j) => {
        const own = parameters.slice(j * (n + 1), (j + 1) * (n + 1));
        return builder.add([parts.sums[n], ...own.slice(0, n), ...a, own[n]]);
      });
      const hidden = plan.layers[l];
      a = hidden
        ? z.map((slot) => builder.splice(activations[l].graph, [slot])[0])
        : builder.splice(output.graph, [...z, ...y]);
      columns.push(z.map((slot, j) => ({ z: slot, a: a[j], relu: hidden?.activation === "relu" })));
      if (hidden && training) a = a.map((slot) => builder.splice(dropout, [slot, key++])[0]);
    });
    return { graph: builder.finish(a), columns };
  }

  const { graph, columns } = wire(false);
  columns.forEach((column, l) => {
    column.forEach((unit, j) => {
      names[unit.a] = l ? notation("a", l, j + 1) : (plan.features[j]?.name ?? problem.inputs[j]);
      if (unit.z !== undefined) names[unit.z] = notation("z", l, j + 1);
    });
  });
  const hidden = activations.slice(0, -1).map(({ python }) => python.expression);
  const given = [
    sizes[0],
    `[${sizes.slice(1).join(", ")}]`,
    new Set(hidden).size === 1 ? hidden[0] : `[${hidden.join(", ")}]`,
  ];
  const needs = activations.flatMap(({ python }) => python.needs);
  let expression = `nn.MLP(${given.join(", ")}, ${output.python.expression})`;
  if (keys) {
    needs.push(`*hidden, last = ${expression}.layers`);
    needs.push(`layers = [x for layer in hidden for x in (layer, nn.Dropout(${plan.dropout}))]`);
    expression = "nn.Sequential(*layers, last)";
  }
  const training = keys ? wire(true).graph : null;
  return {
    evaluation: graph,
    training,
    weights,
    frozen: [],
    names,
    columns,
    groups,
    python: { expression, needs },
  };
}

/**
 * Each neuron's weights, and then its bias.
 * @param {Start} start @param {number} inputs @param {number} size @param {Random} random
 */
function startingPoints(start, inputs, size, random) {
  const draw = () => (start.normal ? random.normal() : 2 * random.uniform() - 1);
  /** @type {number[]} */
  let weights = [];
  return Array.from({ length: size }, (_, j) => {
    const fresh = () => Array.from({ length: inputs }, () => start.scales[inputs][size] * draw());
    weights = start.paired && j % 2 ? weights.map((w) => -w) : fresh();
    return [...weights, start.bias];
  });
}

/**
 * As nn.labels writes it: w⁽²⁾₁₃.
 * @param {string} symbol
 * @param {number} layer
 * @param {number[]} indices
 */
function notation(symbol, layer, ...indices) {
  const below = indices.join(indices.some((i) => i > 9) ? "," : "");
  const raised = String(layer).replace(/\d/g, (digit) => "⁰¹²³⁴⁵⁶⁷⁸⁹"[Number(digit)]);
  return `${symbol}⁽${raised}⁾${below.replace(/\d/g, (digit) => "₀₁₂₃₄₅₆₇₈₉"[Number(digit)])}`;
}

/** A graph under construction. Until `finish`, constant k has the slot −1 − k. */
class Builder {
  /** @param {number} inputs */
  constructor(inputs) {
    /** @type {Graph} */
    this.graph = { inputs, nodes: [], constants: [], outputs: [] };
  }

  /** @param {number[]} node */
  add(node) {
    return this.graph.inputs + this.graph.nodes.push(node) - 1;
  }

  /**
   * Copy a graph in, on these inputs, and return its outputs.
   * @param {Graph} piece
   * @param {number[]} inputs
   */
  splice(piece, inputs) {
    const next = this.graph.inputs + this.graph.nodes.length;
    const slots = [
      ...inputs.slice(0, piece.inputs),
      ...piece.nodes.map((_, n) => next + n),
      ...piece.constants.map((constant) => -this.graph.constants.push(constant)),
    ];
    for (const [operation, ...operands] of piece.nodes)
      this.add([operation, ...operands.map((k) => slots[k])]);
    return piece.outputs.map((k) => slots[k]);
  }

  /** @param {number[]} outputs @returns {Graph} */
  finish(outputs) {
    const { inputs, nodes, constants } = this.graph;
    const placed = (/** @type {number} */ slot) =>
      slot < 0 ? inputs + nodes.length - 1 - slot : slot;
    return {
      inputs,
      nodes: nodes.map((node) => node.map(placed)),
      constants,
      outputs: outputs.map(placed),
    };
  }
}
