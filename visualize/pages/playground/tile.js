// One unit of the network: a small map of what it responds to, and one example's numbers.

import { classColour, contextOf, css, paintCells, rangeOf, token } from "../runtime/canvas.js";
import { make, typeset, write } from "../runtime/dom.js";
import { number } from "../runtime/numbers.js";

/** @import { Field } from "./field.js" */
/** @import { Probe } from "./probe.js" */
/** @import { Unit } from "./types.js" */

const MAX_CELLS = 24; // along a side of a map
const CURVE_PIXELS = 64;

export class Tile {
  /** @param {Unit} unit @param {Probe} probe @param {(parameter: number) => void} choose */
  constructor(unit, { machine, model, weights, outputs, classes }, choose) {
    this.unit = unit;
    this.machine = machine;
    /** A neuron's weights, its inputs and its bias. Empty for any other unit. */
    this.operands = unit.z === undefined ? [] : [...machine.operandsOf(unit.z)];
    this.bias = this.operands.at(-1) ?? Infinity;
    const output = classes.length ? outputs.indexOf(unit.a) : -1;
    /** An output is high where its class is, so it takes that class's colour. The first is blue. */
    this.series = output >= 0 && outputs.length === 1 ? 1 : Math.max(0, output);
    /** The least size that gets the full colour: a probability is not stretched to 1. */
    this.fullScale = output >= 0 ? 1 : 0;
    this.canvas = make("canvas");
    const symbols = unit.z === undefined ? [""] : ["z", "a", "δ"];
    this.texts = symbols.map(() => make("span"));
    const lines = symbols.map((symbol, k) => {
      const className = symbol === "δ" ? "gradient" : "";
      return make("div", { className }, make("i", {}, symbol), this.texts[k]);
    });
    const title = model.names[unit.a] ?? "";
    const numbers = make("div", { className: "numbers" }, ...lines);
    this.card = make("div", { className: "unit", title }, this.canvas, numbers);
    if (unit.z === undefined) {
      this.card.prepend(make("span", { className: "name" }, ...typeset(title)));
    }
    if (this.bias < weights.length) this.card.onclick = () => choose(this.bias);
  }

  /** @param {Field} field @param {boolean} dead @param {number} chosen parameter */
  draw(field, dead, chosen) {
    this.card.classList.toggle("silent", dead);
    this.card.classList.toggle("chosen", this.bias === chosen);
    if (field.kind === "line") this.#drawCurve(field.of(this.unit.a));
    else this.#drawMap(field.of(this.unit.a), field.side);
  }

  /** Write the numbers of the example that the machine has just differentiated. */
  drawNumbers() {
    const { values, grads } = this.machine;
    const { a, z } = this.unit;
    const shown = z === undefined ? [values[a]] : [values[z], values[a], grads[z]];
    shown.forEach((x, k) => write(this.texts[k], number(x, 3)));
  }

  /** @param {Float64Array} numbers */
  #drawCurve(numbers) {
    const size = (this.canvas.width = this.canvas.height = CURVE_PIXELS);
    const [low, high] = rangeOf([0, ...numbers], 0.15);
    const pen = contextOf(this.canvas);
    numbers.forEach((y, i) => {
      pen.lineTo((size * i) / (numbers.length - 1), (size * (high - y)) / (high - low));
    });
    [pen.strokeStyle, pen.lineWidth] = [css(classColour(this.series)), 4];
    pen.stroke();
  }

  /** @param {Float64Array} numbers of a square @param {number} side */
  #drawMap(numbers, side) {
    const [negative, positive] = [token("negative"), classColour(this.series)];
    const stride = Math.ceil(side / MAX_CELLS);
    const small = Math.floor(side / stride);
    const cells = new Float64Array(small * small);
    let largest = this.fullScale;
    for (let cell = 0; cell < cells.length; cell++) {
      cells[cell] = numbers[(Math.floor(cell / small) * side + (cell % small)) * stride];
      if (Math.abs(cells[cell]) > largest) largest = Math.abs(cells[cell]);
    }
    paintCells(
      this.canvas,
      small,
      (cell) => (cells[cell] < 0 ? negative : positive),
      (cell) => Math.abs(cells[cell]) / largest,
    );
  }
}
