// The network: an edge for each weight, and a tile for each neuron that shows what it responds to.

import { find, make, typeset, write } from "../runtime/dom.js";
import { number, plural } from "../runtime/numbers.js";
import { contextOf, css, paintCells, rangeOf, token } from "../runtime/canvas.js";

/** @import { Field } from "./field.js" */
/** @import { Probe } from "./probe.js" */
/** @import { Model, Unit } from "./types.js" */
/**
 * @typedef {object} Actions
 * @property {(parameter: number) => void} choose
 * @property {(parameter: number, value: number) => void} set
 * @property {((layer: number, by: number) => void) | null} resize for an MLP that can be changed
 * @property {number[]} sizes that a layer can have
 */

const MAX_UNITS = 12; // that are drawn in a column
const MAX_COLUMNS = 14;
const PIXELS_PER_UNIT = 60; // of a weight, as its edge is dragged up or down
const ROOMY = 135; // pixels for a column, with which its tiles and numbers can stand side by side
const SVG = "http://www.w3.org/2000/svg";

/** The columns that are drawn, each with its place in the whole network. @param {Model} model */
export function shownColumns({ columns }) {
  const all = columns.map((units, index) => ({ index, count: units.length, units: units.slice(0, MAX_UNITS) }));
  return all.filter(({ index }) => index < MAX_COLUMNS / 2 || index >= all.length - MAX_COLUMNS / 2);
}

export class NetworkView {
  /** @param {Probe} probe @param {Field} field @param {Actions} actions */
  constructor(probe, field, actions) {
    this.probe = probe;
    this.field = field;
    this.actions = actions;
    this.root = find("network", HTMLElement);
    this.svg = document.createElementNS(SVG, "svg");
    const columns = shownColumns(probe.model);
    this.tiles = columns.flatMap(({ units, index }) => units.map((unit) => this.#tile(unit, index)));
    this.edges = this.#edges();
    this.root.replaceChildren(this.svg, ...columns.map(({ index, count, units }, shown) => {
      const cards = this.tiles.filter((tile) => tile.column === index).map((tile) => tile.card);
      const notes = [
        count > units.length ? `and ${(count - units.length).toLocaleString("en")} more` : "",
        index > shown && shown === MAX_COLUMNS / 2 ? `after ${plural(index - shown, "column")} more` : "",
      ];
      const stack = make("div", { className: "units" }, ...cards, ...notes.filter(Boolean).map((note) => make("small", {}, note)));
      return make("div", { className: "column" }, this.#heading(index), stack);
    }));
    this.columns = columns.length;
    this.root.style.setProperty("--rows", String(Math.max(...columns.map(({ units }) => units.length))));
    this.root.classList.toggle("blocky", field.kind === "examples");
    this.placed = "";
  }

  /** @param {number} index */
  #heading(index) {
    const { columns } = this.probe.model;
    const { resize, sizes } = this.actions;
    const count = columns[index].length;
    const hidden = index > 0 && index < columns.length - 1;
    const noun = index === 0 ? "input" : !hidden ? "output" : columns[index][0].z === undefined ? "value" : "neuron";
    if (!resize || !hidden) return make("div", { className: "heading" }, plural(count, noun));
    const [fewer, more] = [-1, 1].map((by) => make("button", {
      id: `resize-${index}-${by}`,
      ariaLabel: `${by < 0 ? "Remove a neuron from" : "Add a neuron to"} layer ${index}`,
      ariaDisabled: String(count === sizes.at(by < 0 ? 0 : -1)),
      onclick: () => resize(index - 1, by),
    }, by < 0 ? "−" : "+"));
    return make("div", { className: "heading stepper" }, fewer, make("span", {}, String(count)), more);
  }

  /** @param {Unit} unit @param {number} column */
  #tile(unit, column) {
    const { machine, model, weights } = this.probe;
    const name = model.names[unit.a] ?? "";
    const canvas = make("canvas");
    const lines = (unit.z === undefined ? [""] : ["z", "a", "δ"]).map((symbol) => ({ symbol, text: make("span") }));
    const numbers = make("div", { className: "numbers" }, ...lines.map(({ symbol, text }) => {
      return make("div", { className: symbol === "δ" ? "gradient" : "" }, make("i", {}, symbol), text);
    }));
    const label = unit.z === undefined ? [make("span", { className: "name" }, ...typeset(name))] : [];
    const card = make("div", { className: "unit", title: name }, ...label, canvas, numbers);
    const bias = unit.z === undefined ? undefined : machine.operandsOf(unit.z).at(-1);
    if (bias !== undefined && bias < weights.length) card.onclick = () => this.actions.choose(bias);
    return { unit, column, card, canvas, lines, bias };
  }

  #edges() {
    const { machine, weights } = this.probe;
    const bySlot = new Map(this.tiles.flatMap((tile) => [tile.unit.z, tile.unit.a].map((slot) => [slot, tile])));
    return this.tiles.flatMap((to) => {
      const operands = to.unit.z === undefined ? [] : [...machine.operandsOf(to.unit.z)];
      const n = operands.length >> 1;
      return (to.unit.sources ?? operands.slice(n, 2 * n)).flatMap((source, k) => {
        const from = bySlot.get(source);
        if (!from) return [];
        const parameter = operands[k] < weights.length ? operands[k] : -1;
        const [path, handle] = [document.createElementNS(SVG, "path"), document.createElementNS(SVG, "path")];
        this.svg.prepend(path);
        if (parameter >= 0) this.#makeEditable(handle, parameter);
        return [{ from, to, parameter, path, handle, look: "" }];
      });
    });
  }

  /** A click chooses the weight, and a mouse can drag it. @param {SVGElement} handle @param {number} parameter */
  #makeEditable(handle, parameter) {
    this.svg.append(handle);
    handle.classList.add("handle");
    handle.appendChild(document.createElementNS(SVG, "title")).textContent = this.probe.model.names[parameter];
    handle.onclick = () => this.actions.choose(parameter);
    handle.onpointerdown = (down) => {
      if (down.pointerType === "touch") return; // a finger that moves is scrolling
      const start = this.probe.weights[parameter];
      this.actions.choose(parameter);
      handle.setPointerCapture(down.pointerId);
      let dragging = false;
      handle.onpointermove = ({ clientY }) => {
        dragging ||= Math.abs(down.clientY - clientY) > 3;
        if (dragging) this.actions.set(parameter, start + (down.clientY - clientY) / PIXELS_PER_UNIT);
      };
      handle.onlostpointercapture = () => (handle.onpointermove = null);
    };
  }

  /** Run the edges between the tiles, wherever CSS has put those. @param {boolean} numbers whether z, a and δ show */
  place(numbers) {
    this.root.classList.toggle("inspecting", numbers);
    this.root.classList.toggle("tight", (this.root.parentElement?.clientWidth ?? 0) < ROOMY * this.columns);
    const wanted = [numbers, this.root.clientWidth, this.root.clientHeight].join();
    if (wanted === this.placed) return;
    this.placed = wanted;
    const origin = this.root.getBoundingClientRect();
    const boxes = new Map(this.tiles.map((tile) => [tile, tile.card.getBoundingClientRect()]));
    for (const { from, to, path, handle } of this.edges) {
      const [a, b] = [boxes.get(from) ?? origin, boxes.get(to) ?? origin];
      const [x1, y1] = [a.right - origin.left, a.top + a.height / 2 - origin.top];
      const [x2, y2] = [b.left - origin.left, b.top + b.height / 2 - origin.top];
      const middle = (x1 + x2) / 2;
      for (const line of [path, handle]) line.setAttribute("d", `M${x1},${y1}C${middle},${y1} ${middle},${y2} ${x2},${y2}`);
    }
  }

  /** @param {Set<Unit>} dead @param {number} chosen parameter */
  draw(dead, chosen) {
    for (const edge of this.edges) {
      const weight = this.probe.weights[edge.parameter] ?? 0;
      const kind = edge.parameter < 0 ? "plain" : weight < 0 ? "negative" : "positive";
      const width = (Math.round(4 * (0.6 + 4.4 * Math.tanh(Math.abs(weight) / 2.5))) / 4).toFixed(2);
      const look = `${kind}${edge.parameter === chosen ? " chosen" : ""}`;
      if (look + width === edge.look) continue;
      edge.look = look + width;
      edge.handle.classList.toggle("chosen", edge.parameter === chosen);
      edge.path.setAttribute("class", look);
      edge.path.setAttribute("stroke-width", width);
    }
    for (const { unit, card, canvas, bias } of this.tiles) {
      card.classList.toggle("silent", dead.has(unit));
      card.classList.toggle("chosen", bias === chosen);
      this.#paint(canvas, this.field.of(unit.a));
    }
  }

  /** Write the numbers of the example that the probe has just differentiated. */
  drawNumbers() {
    const { values, grads } = this.probe.machine;
    for (const { unit: { a, z = a }, lines } of this.tiles) {
      for (const { symbol, text } of lines) write(text, number(symbol === "δ" ? grads[z] : values[symbol === "z" ? z : a], 3));
    }
  }

  /** @param {HTMLCanvasElement} canvas @param {Float64Array} numbers */
  #paint(canvas, numbers) {
    const { kind, side } = this.field;
    const [negative, positive] = [token("negative"), token("blue")];
    if (kind === "line") {
      const size = (canvas.width = canvas.height = 64);
      const [low, high] = rangeOf([0, ...numbers], 0.15);
      const pen = contextOf(canvas);
      numbers.forEach((y, i) => pen.lineTo((size * i) / (side - 1), (size * (high - y)) / (high - low)));
      [pen.strokeStyle, pen.lineWidth] = [css(positive), 4];
      pen.stroke();
      return;
    }
    const stride = Math.ceil(side / 24);
    const small = Math.floor(side / stride);
    const cells = new Float64Array(small * small);
    let largest = 0;
    for (let cell = 0; cell < cells.length; cell++) {
      cells[cell] = numbers[(Math.floor(cell / small) * side + (cell % small)) * stride];
      if (Math.abs(cells[cell]) > largest) largest = Math.abs(cells[cell]);
    }
    paintCells(canvas, small, (cell) => (cells[cell] < 0 ? negative : positive), (cell) => Math.abs(cells[cell]) / largest);
  }
}
