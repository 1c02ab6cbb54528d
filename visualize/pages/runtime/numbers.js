// Numbers and sums, written for a reader.

/** `x` to so many figures. Only an exact number drops its zeros. @param {number} x */
export function number(x, figures = 3) {
  if (!Number.isFinite(x)) return Number.isNaN(x) ? "NaN" : x > 0 ? "∞" : "−∞";
  const size = Math.abs(x);
  if (size === 0) return "0";
  const short = Number(x.toPrecision(figures + 1));
  const exact = isClose(short, x);
  let text;
  if (size < 1e-3 || size >= 999999.5) {
    text = exact ? short.toExponential() : x.toExponential(figures - 1);
  } else if (size >= 10 ** figures - 0.5) {
    text = x.toFixed(0);
  } else {
    text = exact ? String(short) : x.toPrecision(figures);
  }
  return text.replace("+", "").replaceAll("-", "−");
}

/** A number that follows an operator: in brackets if it is negative. @param {number} x */
export function factor(x) {
  return x < 0 ? `(${number(x)})` : number(x);
}

/** @param {number[]} terms */
export function added(terms) {
  return terms.map((term) => number(term)).join(" + ").replaceAll("+ −", "− ");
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
function isClose(a, b) {
  return Math.abs(a - b) <= 1e-14 * Math.abs(b);
}
