// The settings: their controls, what they ask for, and their form in the page's address.

import { find, make, typeset, write } from "../runtime/dom.js";

/** @import { Data, Hidden, Plan, Setup, Table } from "./types.js" */

const MAX_LAYERS = 8; // hidden ones
const AS_GIVEN = "as given";

export class Controls {
  /** @param {Setup} setup */
  constructor(setup) {
    this.setup = setup;
    /** Built-in data has features and noise, and its settings can be shared. */
    this.builtIn = setup.features.length > 0;
    const select = (/** @type {string} */ id, /** @type {string[]} */ names) => {
      const list = find(id, HTMLSelectElement);
      list.append(...names.map((name) => make("option", { value: name }, name)));
      return list;
    };
    const activations = Object.values(setup.parts?.activations ?? {});
    const mixed = new Set(setup.problems[0].mlp?.layers.map((layer) => layer.activation)).size > 1;
    /** The controls whose values go in the address, by the names that they have there. */
    this.fields = {
      data: select(
        "problem",
        setup.problems.map((problem) => problem.name),
      ),
      noise: find("noise", HTMLInputElement),
      validation: find("share", HTMLInputElement),
      activation: select("activation", [
        ...(mixed ? [AS_GIVEN] : []),
        ...Object.keys(setup.parts?.activations ?? {}),
      ]),
      init: select("init", [
        ...(this.builtIn ? [] : [AS_GIVEN]),
        ...Object.keys(activations[0]?.starts ?? {}),
      ]),
      dropout: select("dropout", ["none", ...Object.keys(setup.parts?.dropouts ?? {})]),
      optimizer: select(
        "optimizer",
        setup.optimizers.map((optimizer) => optimizer.name),
      ),
      rate: find("rate", HTMLInputElement),
      batch: find("batch", HTMLInputElement),
      decay: find("decay", HTMLInputElement),
      speed: find("speed", HTMLSelectElement),
    };
    this.rateSlider = find("rate-slider", HTMLInputElement);
    this.boxes = setup.features.map(() => make("input", { type: "checkbox" }));
    find("features", HTMLElement).append(
      ...this.boxes.map((box, k) => {
        return make("label", {}, box, make("span", {}, ...typeset(setup.features[k].name)));
      }),
    );
    find("data-settings", HTMLElement).hidden = !this.builtIn;
    find("architecture", HTMLElement).hidden = !setup.parts;
    /** The last usable number in each field that is typed in. */
    this.accepted = new Map([
      [this.fields.rate, setup.lr],
      [this.fields.batch, setup.batch],
      [this.fields.decay, setup.decay],
    ]);
    this.accepted.forEach((x, field) => (field.value = String(x)));
    /** @type {Hidden[]} */
    this.layers = [];
    this.seed = 1;
    this.restoreLayers();
    this.defaults = new Map(
      Object.entries(this.fields).map(([name, field]) => [name, field.value]),
    );
  }

  get problem() {
    return this.setup.problems[this.fields.data.selectedIndex];
  }

  /** Whether the model starts from the user's own weights. */
  get asGiven() {
    return !this.builtIn && (!this.setup.parts || this.fields.init.value === AS_GIVEN);
  }

  /** Go back to the layers that Python gave. */
  restoreLayers() {
    this.layers = structuredClone(this.setup.problems[0].mlp?.layers ?? []);
    const { activation } = this.fields;
    if (activation.options[0]?.value === AS_GIVEN) activation.value = AS_GIVEN;
    else if (this.layers.length) activation.value = this.layers[0].activation;
  }

  /** The weights are about to be drawn at random, so they need a scheme. */
  leaveGivenWeights() {
    if (this.asGiven) this.fields.init.selectedIndex = 1;
  }

  /** Move a layer on to the next size up or down. @param {number} layer @param {number} by */
  resize(layer, by) {
    const sizes = this.setup.parts?.sizes ?? [];
    const size = sizes[sizes.indexOf(this.layers[layer].size) + by];
    if (size) this.layers[layer].size = size;
    return Boolean(size);
  }

  /** Add a hidden layer like the last, or remove the last. @param {number} by */
  deepen(by) {
    if (by < 0) return Boolean(this.layers.pop());
    if (this.layers.length >= MAX_LAYERS) return false;
    const activation = Object.keys(this.setup.parts?.activations ?? {})[0];
    return Boolean(this.layers.push({ size: 4, activation, ...this.layers.at(-1) }));
  }

  /** @returns {Plan} */
  plan() {
    const { activation, init, dropout } = this.fields;
    const features = this.setup.features.filter(
      (_, k) => this.boxes[k].checked && !this.boxes[k].disabled,
    );
    const layers = this.layers.map((layer) =>
      activation.value === AS_GIVEN ? layer : { ...layer, activation: activation.value },
    );
    return {
      layers,
      features,
      init: init.options[this.asGiven ? 1 : init.selectedIndex]?.value,
      dropout: dropout.value,
      seed: this.seed,
    };
  }

  /** @returns {Data} */
  data() {
    const [training, validation, jitter] = [
      this.problem.training,
      this.problem.validation,
      this.problem.jitter ?? [],
    ].map(rowsOf);
    if (!jitter.length) return { training, validation };
    const noise = this.fields.noise.valueAsNumber / 100;
    const rows = training.map((row, i) =>
      row.map((x, k) => Number((x + noise * jitter[i][k]).toFixed(4))),
    );
    const kept = Math.round(rows.length * (1 - this.fields.validation.valueAsNumber / 100));
    return { training: rows.slice(0, kept), validation: rows.slice(kept) };
  }

  /** Make the controls agree with one another, and the address with them. */
  update() {
    const { noise, validation, rate } = this.fields;
    this.boxes.forEach(
      (box, k) => (box.disabled = this.setup.features[k].graph.inputs > this.problem.inputs.length),
    );
    if (this.builtIn && !this.plan().features.length) this.boxes[0].checked = true;
    write(find("noise-shown", HTMLElement), `${noise.value}%`);
    write(find("share-shown", HTMLElement), `${validation.value}%`);
    write(find("depth", HTMLElement), String(this.layers.length));
    find("shallower", HTMLElement).ariaDisabled = String(!this.layers.length);
    find("deeper", HTMLElement).ariaDisabled = String(this.layers.length >= MAX_LAYERS);
    if (rate.valueAsNumber >= 0)
      this.rateSlider.value = String(Math.max(-9, Math.log10(rate.valueAsNumber)));
    this.rateSlider.ariaValueText = rate.value;
  }

  /** The settings, as they stand after the # of an address. */
  address() {
    const query = new URLSearchParams();
    for (const [name, field] of Object.entries(this.fields))
      if (isUsable(field)) query.set(name, field.value);
    query.set("layers", this.layers.map((layer) => layer.size).join("-"));
    query.set("features", this.boxes.flatMap((box, k) => (box.checked ? [k + 1] : [])).join("-"));
    query.set("seed", String(this.seed));
    return `#${query}`;
  }

  /**
   * Take the settings in an address. What is missing or unusable has its default.
   * @param {string} hash
   */
  read(hash) {
    const query = new URLSearchParams(hash.slice(1));
    const counts = (/** @type {string} */ name) =>
      query.get(name)?.split(/[-, ]/).filter(Boolean).map(Number);
    this.restoreLayers();
    for (const [name, field] of Object.entries(this.fields)) {
      const given = query.get(name)?.toLowerCase() ?? "";
      const options =
        field instanceof HTMLSelectElement
          ? [...field.options].map((option) => option.value)
          : null;
      field.value = options
        ? (options.find((option) => option.toLowerCase() === given) ?? "")
        : given;
      if (!isUsable(field) || (!options && !Number.isFinite(parseFloat(given))))
        field.value = this.defaults.get(name) ?? "";
    }
    const sizes = counts("layers");
    if (
      sizes &&
      sizes.length <= MAX_LAYERS &&
      sizes.every((size) => this.setup.parts?.sizes.includes(size))
    ) {
      this.layers = sizes.map((size) => ({ size, activation: this.fields.activation.value }));
    }
    const features = counts("features") ?? [1, 2];
    this.boxes.forEach((box, k) => (box.checked = features.includes(k + 1)));
    this.seed = Math.trunc(Number(query.get("seed") ?? 1)) || 0;
  }
}

/** @param {HTMLInputElement | HTMLSelectElement} field */
export function isUsable(field) {
  return field.value !== "" && field.validity.valid;
}

/** @param {Table} table @returns {number[][]} */
function rowsOf(table) {
  if (Array.isArray(table)) return table;
  const cells = Array.from(atob(table.cells), (byte) => table.numbers[byte.charCodeAt(0)]);
  return Array.from({ length: cells.length / table.width }, (_, i) =>
    cells.slice(i * table.width, (i + 1) * table.width),
  );
}
