// Numbers and sums, written for a reader.

const SHORT = 6; // a decimal of up to so many figures is written in full
const TYPED = 11; // figures; a computed float almost never has so few

/** As `visualize.text.number` writes it. @param {number} x @param {number} [figures] */
export function number(x, figures) {
  if (!Number.isFinite(x)) return Number.isNaN(x) ? "NaN" : x > 0 ? "∞" : "−∞";
  if (x === 0) return "0";
  const size = Math.abs(x);
  const nearOne = 1 - size >= 1e-6 && 1 - size < 0.01 ? 2 - Math.floor(Math.log10(1 - size)) : 3;
  figures ??= isClose(Number(x.toPrecision(SHORT)), x) ? SHORT : nearOne;
  const short = Number(x.toPrecision(figures));
  const exact = isClose(short, x);
  let text = exact ? String(short) : x.toPrecision(figures);
  if (size >= 10 ** figures - 0.5 && size < 999999.5) text = x.toFixed(0);
  else if (Math.abs(short) < 1e-4 || size >= 999999.5)
    text = short.toExponential(exact ? undefined : figures - 1);
  return text.replace("+", "").replaceAll("-", "−");
}

/** A leaf: in full if somebody may have typed it. @param {number} x */
export function typed(x) {
  return isClose(Number(x.toPrecision(TYPED)), x, 1e-15) ? number(x, TYPED) : number(x);
}

/**
 * `x`, with figures enough to show how it differs from `other`.
 * @param {number} x @param {number} other
 */
export function beside(x, other, most = 15) {
  const figures = Math.min(most, 2 + Math.ceil(Math.log10(Math.abs(x / (x - other)))));
  const finer = x !== other && figures > 3 ? number(x, figures) : "";
  return finer.length > number(x).length ? finer : number(x);
}

/** A number that follows an operator: in brackets if it is negative. @param {number} x */
export function factor(x) {
  return x < 0 ? `(${number(x)})` : number(x);
}

/** "=" if all these numbers are written in full, and otherwise "≈". @param {number[]} xs */
export function equality(...xs) {
  return xs.every((x) => isClose(Number(number(x).replaceAll("−", "-")), x)) ? "=" : "≈";
}

/** A count, with its noun. @param {number} count @param {string} noun */
export function plural(count, noun) {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} a @param {number} b */
function isClose(a, b, tolerance = 1e-12) {
  return Math.abs(a - b) <= tolerance * Math.abs(b);
}
