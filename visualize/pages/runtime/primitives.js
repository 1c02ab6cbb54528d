// Float functions that JavaScript lacks, or gets differently. They match autograd_core/numerics.py.

const SMALLEST = 2 ** -1022;

/** What the last operation that was outside its domain had to say, until a reader clears it. */
export const domain = { advice: "" };

/** The result of an operation that has no answer. @param {string} advice */
export function outside(advice) {
  domain.advice = advice;
  return NaN;
}

/** @param {number} a @param {number} b */
export function power(a, b) {
  if (Number.isNaN(a) || Number.isNaN(b)) return NaN;
  return Math.abs(a) === 1 && Math.abs(b) === Infinity ? 1 : a ** b;
}

/**
 * c·aᵇ, also where aᵇ alone is too large or too small for a float.
 * @param {number} c @param {number} a @param {number} b
 */
export function scaledPower(c, a, b) {
  if (c === 0) return 0;
  const plain = power(a, b);
  const size = Math.abs(plain);
  if (Number.isNaN(plain) || (size >= SMALLEST && size < Infinity)) return c * plain;
  const root = power(Math.abs(a), b / 4);
  const sign = plain < 0 || Object.is(plain, -0) ? -1 : 1;
  return root === 0 ? 0 : sign * c * root * root * root * root;
}

/** @param {number} a */
export function logOfBase(a) {
  return a === 0 ? 0 : Math.log(a);
}

/**
 * The sum over `divisor`, with what each addition rounds away put back.
 * @param {number[]} xs
 * @returns {number}
 */
export function total(xs, divisor = 1) {
  let sum = 0;
  let lost = 0;
  for (const x of xs) {
    const next = sum + x;
    lost += Math.abs(sum) >= Math.abs(x) ? sum - next + x : x - next + sum;
    sum = next;
  }
  if (Number.isFinite(sum)) return (sum + lost) / divisor;
  return (xs.reduce((scaled, x) => scaled + x / 2 ** 64, 0) / divisor) * 2 ** 64;
}

/**
 * 1 − erf(x): by a series near 0, and by a continued fraction in the tails.
 * @param {number} x
 * @returns {number}
 */
export function erfc(x) {
  if (x < 0) return 2 - erfc(-x);
  const bell = Math.exp(-x * x) / Math.sqrt(Math.PI);
  if (x < 2) {
    let sum = x;
    for (let n = 3, term = x; term > 1e-17 * sum; n += 2) sum += term *= (2 * x * x) / n;
    return 1 - 2 * bell * sum;
  }
  let fraction = x;
  for (let n = 60; n > 0; n--) fraction = x + n / 2 / fraction;
  return bell / fraction;
}
