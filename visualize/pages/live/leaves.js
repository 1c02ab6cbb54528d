// A slider and a number field for each leaf.

import { find, make, onNumber, typeset } from "../runtime/dom.js";

/** @typedef {{ name: string, label: string, start: number | string, learns: boolean }} Leaf */

const PIXELS = 300; // of dragging a box, for the whole length of its slider

export class LeafControl {
  /** @param {Leaf} leaf @param {(value: number) => void} set */
  constructor(leaf, set) {
    this.set = set;
    this.value = Number(leaf.start);
    this.slider = make("input", { type: "range", ariaLabel: leaf.label });
    this.field = make("input", { type: "number", step: "any", ariaLabel: leaf.label });
    const name = make("span", { title: leaf.label }, ...typeset(leaf.name));
    find("leaves", HTMLElement).append(
      make("div", { className: leaf.learns ? "leaf" : "leaf data" }, name, this.slider, this.field),
    );
    for (const input of [this.slider, this.field]) onNumber(input, set);
    this.field.onblur = () => this.show(this.value);
    this.centre(this.value);
  }

  /** Give the slider a round range about 0, which takes in the value. @param {number} value */
  centre(value) {
    const size = Number.isFinite(value) ? Math.abs(value) : 0;
    const unit =
      10 ** Math.floor(Math.log10(size >= 0.01 || size === 0 ? Math.max(size, 1) : size));
    const reach = Math.max(5, Math.ceil((2 * size) / unit)) * unit;
    Object.assign(this.slider, {
      min: (-reach).toPrecision(3),
      max: reach.toPrecision(3),
      step: (unit / 100).toPrecision(1),
    });
  }

  /** @param {number} value */
  show(value) {
    const { slider, field } = this;
    this.value = value;
    if (Math.abs(value) > Number(slider.max)) this.centre(value);
    slider.value = String(value);
    const [typed, rounded] = [12, 4].map((figures) => Number(value.toPrecision(figures)));
    if (document.activeElement !== field)
      field.value = String(typed === Number(value.toPrecision(9)) ? typed : rounded);
  }

  /** Let the leaf's box in a drawing be dragged left and right. @param {SVGElement} box */
  follow(box) {
    box.classList.add("draggable");
    box.onpointerdown = (down) => {
      const [start, step] = [this.value, Number(this.slider.step)];
      const perPixel = (2 * Number(this.slider.max)) / PIXELS;
      this.set(start);
      box.setPointerCapture(down.pointerId);
      box.onpointermove = ({ clientX }) => {
        const moved = Math.round(((clientX - down.clientX) * perPixel) / step) * step;
        this.set(Number((start + moved).toPrecision(12)));
      };
      box.onlostpointercapture = () => (box.onpointermove = null);
    };
  }
}
