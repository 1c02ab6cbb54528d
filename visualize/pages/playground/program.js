// "Copy as Python": a program that rebuilds the model as it is now, and carries on training it.

import { RULES } from "../runtime/generated.js";

/** @import { Trainer } from "./trainer.js" */
/** @import { Data, Feature, Problem, Setup } from "./types.js" */

const WIDTH = 92; // of a line of numbers
const EPOCHS = 100;

/**
 * @param {Trainer} trainer
 * @param {Setup} setup
 * @param {Problem} problem
 * @param {Data} data
 * @param {Feature[]} features
 */
export function program(trainer, setup, problem, data, features) {
  const { model } = trainer;
  const optimizer = setup.optimizers[trainer.optimizer];
  const n = problem.inputs.length;
  const needs = [model.python, problem.loss, optimizer.python].flatMap((python) => python.needs);
  const isImport = (/** @type {string} */ text) => /^(import|from) /.test(text);
  const imports = ["import nn", ...(features.length ? ["import math"] : []), ...(problem.shape ? ["import numpy as np"] : []), ...needs.filter(isImport)];

  /** @param {string} suffix @param {number[][]} rows */
  function examples(suffix, rows) {
    const X = `X${suffix}`;
    const coordinates = problem.inputs.map((_, k) => `x${k + 1}`).join(", ");
    return [
      `${X} = ${literal(rows.map((row) => row.slice(0, n)))}`,
      ...(features.length ? [`${X} = [[${features.map((f) => f.python).join(", ")}] for [${coordinates}] in ${X}]`] : []),
      ...(problem.shape ? [`${X} = np.reshape(${X}, (-1, ${problem.shape.join(", ")}))`] : []),
      `y${suffix} = ${literal(rows.map((row) => (row.length > n + 1 ? row.slice(n) : row[n])))}`,
    ].join("\n");
  }

  const m = RULES[trainer.optimizer].remembers;
  const trained = model.frozen.length ? "[p for p in model.parameters() if p.requires_grad]" : "model.parameters()";
  const options = [trained, `lr=${trainer.lr}`, `weight_decay=${trainer.decay}`, optimizer.options].filter(Boolean);
  const validation = data.validation.length ? " validation=(X_validation, y_validation)," : "";
  const resumed = trainer.counts.some(Boolean);
  const blocks = [
    [...new Set(imports)].sort().join("\n"),
    ...new Set(needs.filter((text) => !isImport(text))),
    examples("", data.training),
    validation && examples("_validation", data.validation),
    `weights = ${literal([...trainer.weights])}`,
    resumed && `state = ${literal(trainer.trained.map((_, j) => [...trainer.state.subarray(j * m, (j + 1) * m)]))}`,
    resumed && `counts = ${literal([...trainer.counts])}`,
    `model = ${model.python.expression}\nfor p, weight in zip(model.parameters(), weights):\n    p.data = weight`,
    model.frozen.length && `parameters = model.parameters()\nfor k in ${literal(model.frozen)}:\n    parameters[k].requires_grad = False`,
    `optimizer = ${optimizer.python.expression}(${options.join(", ")})` +
      (resumed ? `\noptimizer.load_state_dict(optimizer.state_dict() | {"state": state, "counts": counts})` : ""),
    `history = nn.fit(\n    model, X, y, loss=${problem.loss.expression}, optimizer=optimizer,\n` +
      `    epochs=${EPOCHS}, batch_size=${Math.min(trainer.batch, data.training.length)},${validation}\n)\nprint(history)`,
  ];
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

/** A list of numbers, or of lists of them, filled into lines. @param {(number | number[])[]} items */
function literal(items) {
  const lines = [""];
  for (const item of items) {
    const text = Array.isArray(item) ? `[${item.join(", ")}],` : `${item},`;
    if (lines[lines.length - 1] && lines[lines.length - 1].length + text.length > WIDTH) lines.push("");
    lines[lines.length - 1] += ` ${text}`;
  }
  return `[\n${lines.map((line) => `   ${line}\n`).join("")}]`;
}
