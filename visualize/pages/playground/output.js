// The data, over the model's decision regions or its fitted curve.

import { find, make } from "../runtime/dom.js";
import {
  Axes,
  MARKERS,
  classColour,
  contextOf,
  css,
  marker,
  paintCells,
  rangeOf,
  signedColour,
  token,
} from "../runtime/canvas.js";

/** @import { Field } from "./field.js" */
/** @import { Data, Problem } from "./types.js" */

const REACH = 30; // pixels from a click to its example, at most

export class OutputView {
  /**
   * @param {Field} field
   * @param {Problem} problem
   * @param {Data} data
   * @param {(example: number) => void} pick
   */
  constructor(field, problem, data, pick) {
    this.field = field;
    this.trained = data.training.length;
    this.canvas = find("regions", HTMLCanvasElement);
    this.front = find("points", HTMLCanvasElement);
    this.cells = make("canvas");
    const { probe, rows } = field;
    const targets = rows.map((row) => row.slice(probe.inputs));
    this.classes = rows.map((row) => probe.classOf(row));
    const byClass = probe.classes.length > 0 && probe.outputs.length > 1;
    this.targetRange = rangeOf(byClass ? [0, 1] : targets.flat(), 0.15);
    /** Where each example is drawn, and in which series. A row with several targets has several. */
    this.dots = rows.flatMap((row, example) => {
      const series = Math.max(0, this.classes[example]);
      if (field.kind === "plane" || byClass)
        return [{ example, series, x: row[0], y: field.kind === "plane" ? row[1] : 1 }];
      return targets[example].map((y, k) => ({ example, series: series + k, x: row[0], y }));
    });
    /** @type {Axes | null} */
    this.axes = null;
    this.painted = ""; // what the dots were last drawn for

    find("output", HTMLElement).hidden = field.kind === "examples";
    find("output-title", HTMLElement).textContent =
      field.kind === "line" ? "Fitted curve" : probe.classes.length ? "Decision regions" : "Output";
    find("output-axes", HTMLElement).textContent =
      field.kind === "line"
        ? `${problem.inputs[0]} →`
        : `${problem.inputs[0]} →   ${problem.inputs[1]} ↑`;
    const legend = probe.classes.map(({ name }, c) => {
      return make(
        "span",
        {},
        make("span", { className: "swatch" }, MARKERS[c % MARKERS.length]),
        name,
      );
    });
    if (data.validation.length) legend.push(make("span", {}, "○ validation"));
    this.legend = find("legend", HTMLElement);
    this.legend.replaceChildren(...legend);
    this.canvas.classList.toggle("in-front", field.kind === "line");
    this.front.onclick = (event) => {
      const near = this.#nearest(event.offsetX, event.offsetY);
      if (near >= 0) pick(near);
    };
  }

  /** @param {number} chosen the example that the inspector shows */
  draw(chosen) {
    const { field } = this;
    if (field.kind === "examples") return;
    const plane = field.kind === "plane";
    const axes = (this.axes = new Axes(
      this.canvas,
      field.ranges[0],
      plane ? field.ranges[1] : this.#heights(),
    ));
    if (plane) {
      this.#paintPlane();
      axes.pen.drawImage(this.cells, axes.left, axes.top, axes.width, axes.height);
    } else {
      field.probe.outputs.forEach((slot, k, all) => {
        const points = field.points.map(
          ([x], i) => /** @type {[number, number]} */ ([x, field.of(slot)[i]]),
        );
        axes.line(points, all.length > 1 ? classColour(k) : token("ink"));
      });
      this.#noteIfOffChart(axes);
    }
    const wanted = [
      chosen,
      axes.left,
      axes.width,
      axes.height,
      axes.yRange,
      token("ink"),
      devicePixelRatio,
    ].join();
    if (wanted !== this.painted) this.#drawDots(axes, chosen);
    this.painted = wanted;
  }

  /** @param {Axes} axes */
  #noteIfOffChart({ pen, left, top, width, height, yRange: [low, high] }) {
    const outputs = this.field.probe.outputs.flatMap((slot) => [...this.field.of(slot)]);
    const [above, below] = [outputs.every((y) => y > high), outputs.every((y) => y < low)];
    if (!above && !below) return;
    [pen.fillStyle, pen.textAlign] = [css(token("ink")), "center"];
    const note = above ? "↑ the output is above the chart" : "↓ the output is below the chart";
    pen.fillText(note, left + width / 2, above ? top + 4 : top + height - 16);
  }

  /** The targets' range; and the outputs' too where the targets are classes, as for logits. */
  #heights() {
    const { field } = this;
    if (!field.probe.classes.length) return this.targetRange;
    return rangeOf(
      [...this.targetRange, ...field.probe.outputs.flatMap((slot) => [...field.of(slot)])],
      0,
    );
  }

  /** An output or a target, from −1 at the lowest target to 1 at the highest. @param {number} y */
  #level(y) {
    const [low, high] = this.targetRange;
    return (1.3 * (2 * y - low - high)) / (high - low);
  }

  #paintPlane() {
    const { classes, margins, probe, side } = this.field;
    if (probe.classes.length) {
      const colours = probe.classes.map((_, c) => classColour(c));
      const widest = margins.reduce((a, b) => Math.max(a, b), 0.45);
      const strength = (/** @type {number} */ cell) =>
        classes[cell] < 0 ? 0 : 0.06 + (0.3 * margins[cell]) / widest;
      paintCells(this.cells, side, (cell) => colours[Math.max(0, classes[cell])], strength);
    } else {
      const levels = this.field.of(probe.outputs[0]).map((y) => this.#level(y));
      const [negative, positive] = [token("negative"), token("blue")];
      const strength = (/** @type {number} */ cell) => 0.8 * Math.min(1, Math.abs(levels[cell]));
      paintCells(this.cells, side, (cell) => (levels[cell] < 0 ? negative : positive), strength);
    }
  }

  /** @param {Axes} axes @param {number} chosen */
  #drawDots(axes, chosen) {
    const { field, front } = this;
    [front.width, front.height] = [this.canvas.width, this.canvas.height];
    const pen = contextOf(front);
    pen.scale(devicePixelRatio, devicePixelRatio);
    const graded = field.kind === "plane" && !field.probe.classes.length;
    const radius = Math.max(1.5, Math.min(6, 55 / Math.sqrt(this.dots.length)));
    const ground = css(token("background"));
    for (const { example, series, x, y } of this.dots) {
      const colour = css(
        graded ? signedColour(this.#level(field.rows[example][2])) : classColour(series),
      );
      const heldOut = example >= this.trained;
      marker(pen, series, axes.x(x), axes.y(y), heldOut ? radius - 0.5 : radius);
      pen.fillStyle = heldOut ? ground : colour;
      [pen.strokeStyle, pen.lineWidth] = heldOut
        ? [colour, 1.5]
        : [graded ? css(token("muted")) : ground, 0.75];
      pen.fill();
      pen.stroke();
    }
    [pen.strokeStyle, pen.lineWidth] = [css(token("ink")), 2];
    for (const { x, y } of this.dots.filter((dot) => dot.example === chosen)) {
      marker(pen, 0, axes.x(x), axes.y(y), radius + 5);
      pen.stroke();
    }
    this.legend.querySelectorAll(".swatch").forEach((swatch, c) => {
      swatch.setAttribute("style", `color: ${css(classColour(c))}`);
    });
  }

  /** @param {number} left @param {number} top */
  #nearest(left, top) {
    let [best, shortest] = [-1, REACH];
    for (const { example, x, y } of this.dots) {
      const distance = this.axes
        ? Math.hypot(this.axes.x(x) - left, this.axes.y(y) - top)
        : Infinity;
      if (distance < shortest) [best, shortest] = [example, distance];
    }
    return best;
  }
}
