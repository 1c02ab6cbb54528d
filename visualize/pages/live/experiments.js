// Two ways to test a gradient: nudge one leaf, or take a step of descent on all of them.

import { Axes, css, marker, rangeOf, ticks, token } from "../runtime/canvas.js";
import { find, write } from "../runtime/dom.js";
import { beside, equality, factor, number } from "../runtime/numbers.js";

/** @import { State } from "./state.js" */

const SAMPLES = 80;
const NOISE = 1e-11; // a change of the root that is no larger, as a part of it, is rounding

/**
 * Show the change that the gradient predicts for a nudge, beside the real one.
 * @param {State} state a scratch one, which is overwritten
 * @param {number[]} leaves
 * @param {number} leaf
 * @param {number} size
 * @param {string[]} names of the root and of the leaf
 */
export function showNudge(state, leaves, leaf, size, [root, name]) {
  const x = leaves[leaf];
  const at = (/** @type {number} */ moved) => state.compute(leaves.with(leaf, moved)).result;
  const [after, before] = [at(x + size), at(x)];
  const gradient = state.faults.size ? NaN : state.machine.grads[leaf];
  const [predicted, real] = [gradient * size, after - before];
  const said = (/** @type {number} */ by, /** @type {number[]} */ ...from) => {
    return Number.isNaN(by) ? "no answer" : `${equality(by, ...from)} ${number(by)}`;
  };
  write(
    find("nudge-what", HTMLElement),
    `The change in ${root}, as ${name} goes ${change(x, x + size)}:`,
  );
  write(
    find("predicted-from", HTMLElement),
    Number.isNaN(predicted) ? "" : `${number(gradient)} × ${factor(size)}`,
  );
  write(find("predicted", HTMLElement), said(predicted, gradient, size));
  const subtracted = before < 0 ? `(${beside(before, after)})` : beside(before, after);
  write(
    find("real-from", HTMLElement),
    Number.isNaN(real) ? "" : `${beside(after, before)} − ${subtracted}`,
  );
  write(find("real", HTMLElement), said(real, after, before));

  const reach = Math.max(2.5 * Math.abs(size), 1, Math.abs(x) / 4);
  const curve = Array.from(
    { length: SAMPLES + 1 },
    (_, k) => x + reach * ((2 * k) / SAMPLES - 1),
  ).map((moved) => /** @type {[number, number]} */ ([moved, at(moved)]));
  const heights = rangeOf([...curve.map(([, y]) => y), before + predicted]);
  const axes = new Axes(
    find("curve", HTMLCanvasElement),
    rangeOf([x - reach, x + reach], 0),
    heights,
    ticks(heights, 4),
  );
  axes.line(curve, token("ink"));
  axes.line(
    [
      [x - reach, before - gradient * reach],
      [x + reach, before + gradient * reach],
    ],
    token("vermillion"),
    [5, 3],
  );
  dot(axes, x + size, before + predicted, "vermillion");
  dot(axes, x + size, after, "ink");
  dot(axes, x, before, "blue");
}

/**
 * The root's value at each step of descent, and what the last step did.
 * @param {number[]} path
 * @param {string} root
 * @param {boolean} uphill whether the last step's direction leads up, where it ended
 */
export function showDescent(path, root, uphill) {
  const rule = "Each parameter moves by −rate × its gradient.";
  write(find("verdict", HTMLElement), path.length > 1 ? verdict(path, root, uphill) : rule);
  const heights = rangeOf(path);
  const axes = new Axes(
    find("path", HTMLCanvasElement),
    [0, Math.max(5, path.length - 1)],
    heights,
    ticks(heights, 4),
  );
  axes.line(
    path.map((y, step) => [step, y]),
    token("ink"),
  );
  path.forEach((y, step) => dot(axes, step, y, step === path.length - 1 ? "blue" : "ink"));
}

/** @param {number[]} path @param {string} root @param {boolean} uphill */
function verdict(path, root, uphill) {
  const [before, after] = path.slice(-2);
  if (after === -Infinity)
    return `${root} fell past what a float can hold. It may have no minimum.`;
  if (!Number.isFinite(after))
    return `After the step, ${root} has no finite value. Try a lower rate.`;
  if (Math.abs(after - before) <= NOISE * Math.abs(before)) {
    return `${root} stayed at ${number(after)}${uphill ? ": the step jumped across the bottom" : ""}.`;
  }
  if (after > before) return `${root} rose ${change(before, after)}: the step overshot.`;
  return `${root} fell ${change(before, after)}${uphill ? ", but the step went past the bottom" : ""}.`;
}

/** @param {number} before @param {number} after */
function change(before, after) {
  return `from ${beside(before, after)} to ${beside(after, before)}`;
}

/** @param {Axes} axes @param {number} x @param {number} y @param {string} colour */
function dot(axes, x, y, colour) {
  marker(axes.pen, 0, axes.x(x), axes.y(y), 3.5);
  axes.pen.fillStyle = css(token(colour));
  axes.pen.fill();
}
