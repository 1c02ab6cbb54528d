// The SVG holds every look of every box and wire. A step shows some of them and hides the rest.
"use strict";

const byId = (id) => document.getElementById(id);
const { captions, backward, shown, seconds } = JSON.parse(byId("data").textContent);
const last = captions.length - 1;
const stage = byId("stage");
const svg = stage.querySelector("svg");
const natural = { width: svg.viewBox.baseVal.width, height: svg.viewBox.baseVal.height };

let step = 0;
let zoom = 1; // 1 fits the window
let timer = null;

function show(wanted) {
  step = Math.max(0, Math.min(last, wanted));
  for (const [id, spans] of Object.entries(shown)) {
    const visible = spans.some(([from, to]) => from <= step && step <= to);
    byId(id).style.display = visible ? "" : "none";
  }
  byId("caption").textContent = captions[step];
  byId("phase").textContent = step < backward ? "Forward" : "Backward";
  byId("phase").className = step < backward ? "forward" : "backward";
  byId("counter").textContent = `${step + 1} / ${last + 1}`;
  byId("slider").value = step;
  // A button that is truly disabled would take the keyboard's focus away with it.
  byId("previous").setAttribute("aria-disabled", step === 0);
  byId("next").setAttribute("aria-disabled", step === last);
  if (zoom > 1) followLight();
}

function followLight() {
  const lit = [...svg.querySelectorAll(".node.lit")].find((box) => box.style.display !== "none");
  if (!lit) return;
  const box = lit.getBoundingClientRect();
  const view = stage.getBoundingClientRect();
  stage.scrollBy(
    (box.left + box.right - view.left - view.right) / 2,
    (box.top + box.bottom - view.top - view.bottom) / 2,
  );
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

function go(wanted) {
  pause();
  show(wanted);
}

function playOrPause() {
  if (timer !== null) return pause();
  show(step === last ? 0 : step + 1);
  if (step === last) return;
  byId("play").textContent = "Pause";
  timer = setInterval(() => (step + 1 < last ? show(step + 1) : go(last)), 1000 * seconds);
}

function setZoom(wanted) {
  zoom = Math.max(0.5, Math.min(12, wanted));
  const fit = Math.min(2, stage.offsetWidth / natural.width, stage.offsetHeight / natural.height);
  svg.style.width = `${Math.floor(natural.width * fit * zoom)}px`;
  svg.style.height = `${Math.floor(natural.height * fit * zoom)}px`;
  followLight();
}

const actions = {
  previous: () => go(step - 1),
  next: () => go(step + 1),
  play: playOrPause,
  "zoom-in": () => setZoom(zoom * 1.3),
  "zoom-out": () => setZoom(zoom / 1.3),
  fit: () => setZoom(1),
};

// Page Up and Page Down are what a presenter's remote control sends.
const keys = {
  ArrowLeft: actions.previous,
  PageUp: actions.previous,
  ArrowRight: actions.next,
  PageDown: actions.next,
  Home: () => go(0),
  End: () => go(last),
  " ": actions.play,
  "+": actions["zoom-in"],
  "=": actions["zoom-in"],
  "-": actions["zoom-out"],
  0: actions.fit,
};

for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", action);
byId("slider").max = last;
byId("slider").addEventListener("input", (event) => go(Number(event.target.value)));
document.addEventListener("keydown", (event) => {
  const pressesButton = event.key === " " && event.target instanceof HTMLButtonElement;
  if (!keys[event.key] || pressesButton || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  keys[event.key]();
});
new ResizeObserver(() => setZoom(zoom)).observe(stage, { box: "border-box" });

show(0);
setZoom(1);
