// The mean of a number in some rows, against its mean in all other rows; see _compute/means.py.

import { corpus } from "./data.js";
import { bounds, divide, likelihoodRatio, lopsidedness, makeBins, pValue, sum } from "./significance.js";

const PRIOR_ROWS = 1;
const units = corpus?.units;
const nClusters = units?.reduce((most, unit) => Math.max(most, unit + 1), 0);

function byCluster(rows, valueOf) {
  const [sizes, sums] = [new Float64Array(nClusters), new Float64Array(nClusters)];
  for (const row of rows) {
    sizes[units[row]]++;
    sums[units[row]] += valueOf(row);
  }
  return { sizes, sums };
}

// `sides` describes the inside and the outside. Return the variance of the difference and of its two `parts`,
// each side's effective number of clusters, and the design effect.
function clustered(all, own, sides, likeness) {
  const [parts, crowding] = [[0, 0], [0, 0]];
  let [variance, contrast] = [0, 0];
  const add = (at, size, total) => {
    const move = divide(total - (size / sides[at].n) * sides[at].total, sides[at].n - size);
    parts[at] += move ** 2;
    crowding[at] += (size / sides[at].n) ** 2;
    return move;
  };
  for (let unit = 0; unit < nClusters; unit++) {
    const [inside, outside] = [own.sizes[unit], all.sizes[unit] - own.sizes[unit]];
    variance += (add(0, inside, own.sums[unit]) - add(1, outside, all.sums[unit] - own.sums[unit])) ** 2;
    contrast += (inside / sides[0].n - outside / sides[1].n) ** 2;
  }
  const inflation = 1 + likeness * Math.max(0, contrast / sum(sides, ({ n }) => 1 / n) - 1);
  return { variance, parts, nUnits: crowding.map((each) => 1 / each), inflation };
}

function independent(sides) {
  const parts = sides.map(({ n, total, squares }) => divide(Math.max(0, squares - total ** 2 / n), n * (n - 1)));
  return { variance: parts[0] + parts[1], parts, nUnits: sides.map(({ n }) => n), inflation: 1 };
}

// Return the p-value, and a function for the interval, which takes longer.
function test(bins, sides, difference, { variance, parts, nUnits, inflation }) {
  if (!(Math.min(...nUnits) > 1)) return {};
  const nAll = sum(sides, ({ n }) => n);
  const spread = sum(sides, ({ squares }) => squares) / nAll;
  const priors = sides.map(({ n }, at) => (PRIOR_ROWS * Math.max(0, spread / n - parts[at])) / (nUnits[at] + 1));
  const [prior, padded] = [sum(priors, Number), parts.map((part, at) => part + priors[at])];
  const freedom = Math.max(1, divide(sum(padded, Number) ** 2, sum(padded, (part, at) => part ** 2 / (nUnits[at] - 1 + PRIOR_ROWS))));
  const { ratio, fitted } = likelihoodRatio(bins, sides[0].n, sides[0].total);
  const implied = sum(sides, ({ n }, side) => {
    const shares = bins.map(({ size }, at) => (size * (side ? 1 - fitted[at] : fitted[at])) / n);
    const mean = sum(bins, ({ value }, at) => shares[at] * value);
    return sum(bins, ({ value }, at) => shares[at] * (value - mean) ** 2) / (n - 1);
  });
  const jump = lopsidedness(bins, sides[0].n / nAll) * sum(sides, ({ n }) => 1 / n);
  const mostImplied = spread * sum(sides, ({ n }) => 1 / (n - 1)) + Math.max(0, jump * difference);
  const statistic = ratio / Math.max(inflation, divide(variance + prior, Math.min(implied, mostImplied) + prior));
  return { p: pValue(statistic, freedom), interval: () => bounds(difference, Math.sqrt(variance + prior), jump * inflation, statistic, freedom) };
}

// A row has the value `values[codeOf(row)]`, or none if its code is -1. The values rise.
// Return a function that compares some of the `base` rows with the others. It gives their `n` and `mean` and,
// where these exist, the `difference`, `p` and `interval()`.
export function comparer(base, values, codeOf) {
  const valued = (rows) => rows.filter((row) => codeOf(row) >= 0);
  const [rows, sizes] = [valued(base), values.map(() => 0)];
  for (const row of rows) sizes[codeOf(row)]++;
  const centre = values[sizes.indexOf(rows.length)] ?? sum(sizes, (size, at) => size * values[at]) / rows.length;
  const centred = values.map((value) => value - centre);
  const [bins, valueOf] = [makeBins(centred, sizes), (row) => centred[codeOf(row)]];
  const [total, squares] = [1, 2].map((power) => sum(sizes, (size, at) => size * centred[at] ** power));
  const all = units && byCluster(rows, valueOf);
  const within = all && divide(squares - sum(all.sums, (own, unit) => divide(own ** 2, all.sizes[unit])), rows.length - sum(all.sizes, Boolean));
  const likeness = squares && Math.max(0, 1 - (within * (rows.length - 1)) / squares);
  return (some) => {
    const own = valued(some);
    const inside = { n: own.length, total: sum(own, valueOf), squares: sum(own, (row) => valueOf(row) ** 2) };
    const sides = [inside, { n: rows.length - inside.n, total: total - inside.total, squares: squares - inside.squares }];
    const found = { n: inside.n, mean: centre + inside.total / inside.n, nOthers: sides[1].n };
    if (!inside.n || sides[1].n <= 0) return found;
    const difference = inside.total / inside.n - sides[1].total / sides[1].n;
    return { ...found, difference, ...test(bins, sides, difference, all ? clustered(all, byCluster(own, valueOf), sides, likeness) : independent(sides)) };
  };
}
