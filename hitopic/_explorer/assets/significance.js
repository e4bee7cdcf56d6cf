// P-values and intervals for the sum of a number over a topic's rows. These are the steps of
// _compute/significance.py, which gives the reasons, for one topic at a time.

const LEVEL = 0.05;
const NORMAL_QUANTILE = 1.959963984540054;
const [BINS_PER_LOGIT, TOLERANCE, MOST_STEPS] = [8, 1e-10, 200];

export const sum = (items, of) => items.reduce((sofar, item, at) => sofar + of(item, at), 0);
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
  let [odds, gain, reach] = [Array(bins.length).fill(logit(n / sum(bins, ({ size }) => size))), 0, 1];
  const chances = () => odds.map((each) => 1 / (1 + Math.exp(-each)));
  for (let count = 0; count < MOST_STEPS; count++) {
    const fitted = chances();
    const weights = bins.map(({ size }, at) => size * fitted[at] * (1 - fitted[at]));
    const centre = divide(sum(bins, ({ value }, at) => weights[at] * value), sum(weights, Number));
    const [centred, total] = [bins.map(({ value }) => value - centre), target - n * centre];
    const scores = [n - sum(bins, ({ size }, at) => size * fitted[at]), total - sum(bins, ({ size }, at) => size * fitted[at] * centred[at])];
    const [level, slope] = [divide(scores[0], sum(weights, Number)), divide(scores[1], sum(centred, (x, at) => weights[at] * x ** 2))];
    if (!(reach * (level * scores[0] + slope * scores[1]) > TOLERANCE)) break;
    const step = centred.map((x) => level + slope * x);
    const length = reach / Math.max(1, Math.max(...step.map(Math.abs)) / Math.max(1, ...odds.map(Math.abs)));
    const moved = odds.map((each, at) => each + length * step[at]);
    const rise = length * (level * n + slope * total) - sum(bins, ({ size }, at) => size * (softplus(moved[at]) - softplus(odds[at])));
    [odds, gain, reach] = rise > 0 ? [moved, gain + rise, 1] : [odds, gain, reach / 2];
  }
  return { ratio: 2 * gain, fitted: chances() };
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
