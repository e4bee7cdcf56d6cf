// P-values and intervals for the sum of a number over a topic's rows. These are the steps of
// _compute/significance.py, which gives the reasons, for one topic at a time.

const LEVEL = 0.05;
const NORMAL_QUANTILE = 1.959963984540054;
const [BINS_PER_LOGIT, TOLERANCE, MOST_STEPS] = [8, 1e-10, 200];

export function sum(items, of) {
  let result = 0;
  for (let at = 0; at < items.length; at++) result += of(items[at], at);
  return result;
}

export const divide = (a, b) => a / (b > 0 ? b : 1);
const logit = (p) => Math.log(p / (1 - p));
const softplus = (x) => Math.max(x, 0) + Math.log1p(Math.exp(-Math.abs(x)));

// Stirling's series, which is exact enough from 8 up.
const logGamma = (x) => (x < 8 ? logGamma(x + 1) - Math.log(x)
  : (x - 0.5) * Math.log(x) - x + Math.log(2 * Math.PI) / 2 + 1 / (12 * x) - 1 / (360 * x ** 3) + 1 / (1260 * x ** 5));

// The regularized incomplete beta function, by its continued fraction.
function beta(x, a, b) {
  if (x > (a + 1) / (a + b + 2)) return 1 - beta(1 - x, b, a);
  let [fraction, above, below] = [1, 1, 0];
  for (let step = 1; step === 1 || Math.abs(above * below - 1) > 1e-12; step++) {
    const m = step >> 1;
    const term = (x * (step % 2 ? -(a + m) * (a + b + m) : m * (b - m))) / ((a + step - 1) * (a + step));
    [above, below] = [1 + term / above, 1 / (1 + term * below)];
    fraction *= above * below;
  }
  return Math.exp(a * Math.log(x) + b * Math.log1p(-x) + logGamma(a + b) - logGamma(a) - logGamma(b)) / (a * fraction);
}

// The two-sided p-value of a statistic on the scale of Student's t squared.
export const pValue = (statistic, freedom) => beta(freedom / (freedom + statistic), freedom / 2, 0.5);

function criticalValue(freedom) {
  // With one degree of freedom it is 12.7.
  let [low, high] = [NORMAL_QUANTILE, 13];
  for (let middle; (middle = (low + high) / 2), high - low > 1e-8; ) [low, high] = pValue(middle ** 2, freedom) > LEVEL ? [middle, high] : [low, middle];
  return high;
}

// `sizes` says how many rows have each of the rising `values`. Return bins with a `value` and a `size`.
export function makeBins(values, sizes) {
  const [bins, nRows] = [[], sum(sizes, Number)];
  let passed = 0;
  for (const [at, size] of sizes.entries()) {
    if (!size) continue;
    const key = Math.floor(BINS_PER_LOGIT * logit(((passed += size) - size / 2) / nRows));
    if (bins.at(-1)?.key !== key) bins.push({ key, size: 0, total: 0 });
    bins.at(-1).size += size;
    bins.at(-1).total += size * values[at];
  }
  return bins.map(({ size, total }) => ({ size, value: total / size }));
}

// The sum of the first `n` rows of these bins.
const firstSum = (bins, n) => sum(bins, ({ size, value }) => value * Math.max(0, Math.min(size, (n -= size) + size)));

// Return the statistic for `n` rows whose values, which are 0 on average in the bins, add up to `excess`.
// `fitted` has each bin's chance to be among those rows that would explain this.
export function likelihoodRatio(bins, n, excess) {
  const target = Math.max(firstSum(bins, n), Math.min(firstSum([...bins].reverse(), n), excess));
  // A row's log odds are `level + slope * value`.
  let [level, slope, gain, reach] = [logit(n / sum(bins, ({ size }) => size)), 0, 0, 1];
  const chance = ({ value }) => 1 / (1 + Math.exp(-level - slope * value));
  const normalizer = (a, b) => sum(bins, ({ size, value }) => size * softplus(a + b * value));
  const largest = (a, b) => Math.max(Math.abs(a + b * bins[0].value), Math.abs(a + b * bins.at(-1).value));
  const [fitted, weights] = [new Float64Array(bins.length), new Float64Array(bins.length)];
  for (let count = 0, now = normalizer(level, slope); count < MOST_STEPS; count++) {
    const weight = sum(bins, (bin, at) => (weights[at] = bin.size * (fitted[at] = chance(bin)) * (1 - fitted[at])));
    const centre = divide(sum(bins, ({ value }, at) => weights[at] * value), weight);
    const total = target - n * centre;
    const scores = [n - sum(bins, ({ size }, at) => size * fitted[at]), total - sum(bins, ({ size, value }, at) => size * fitted[at] * (value - centre))];
    const [up, tilt] = [divide(scores[0], weight), divide(scores[1], sum(bins, ({ value }, at) => weights[at] * (value - centre) ** 2))];
    if (!(reach * (up * scores[0] + tilt * scores[1]) > TOLERANCE)) break;
    const length = reach / Math.max(1, largest(up - tilt * centre, tilt) / Math.max(1, largest(level, slope)));
    const moved = [level + length * (up - tilt * centre), slope + length * tilt];
    const next = normalizer(...moved);
    const rise = length * (up * n + tilt * total) - (next - now);
    if (rise > 0) [level, slope, now, gain, reach] = [...moved, next, gain + rise, 1];
    else reach /= 2;
  }
  return { ratio: 2 * gain, fitted };
}

export const lopsidedness = (bins, chance) => 2 * (1 - 2 * chance)
  * divide(sum(bins, ({ size, value }) => size * Math.abs(value) * value), sum(bins, ({ size, value }) => size * Math.abs(value)));

// Return the ends of the 95% interval.
export function bounds(estimate, error, jump, statistic, freedom) {
  const [critical, root, shift] = [criticalValue(freedom), Math.sqrt(statistic), (NORMAL_QUANTILE ** 2 * jump) / 2];
  const reaches = [-shift, shift].map((side) => Math.max(side, 0)).map((side) => side + Math.hypot(side, critical * error));
  const toward = estimate > 0 ? 0 : 1;
  if (root > 0 && reaches[toward] < Math.abs(estimate) !== root > critical) reaches[toward] = (Math.abs(estimate) * critical) / root;
  return { low: estimate - reaches[0], high: estimate + reaches[1] };
}

// Return those of the items whose `p` gives a q-value below the level (Benjamini and Hochberg).
export function discoveries(items) {
  const sorted = items.filter(({ p }) => p !== undefined).sort((a, b) => a.p - b.p);
  return sorted.slice(0, sorted.findLastIndex(({ p }, at) => (p * sorted.length) / (at + 1) < LEVEL) + 1);
}
