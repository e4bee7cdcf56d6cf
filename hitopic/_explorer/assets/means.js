// The mean of a number in some rows, against its mean in all other rows; see _compute/means.py.

import { corpus } from "./data.js";
import { bounds, divide, likelihoodRatio, lopsidedness, makeBins, pValue, sum } from "./significance.js";

const PRIOR_ROWS = 1;
const units = corpus?.units;

// Return the `size` and the `total` of each cluster that has some of these rows.
function byCluster(rows, valueOf) {
  const clusters = new Map();
  for (const row of rows) {
    if (valueOf(row) === undefined) continue;
    const cluster = clusters.get(units[row]) ?? clusters.set(units[row], { size: 0, total: 0 }).get(units[row]);
    cluster.size++;
    cluster.total += valueOf(row);
  }
  return clusters;
}

// Add a cluster to the sums of the clusters of its size, or with the `sign` -1 take it out.
function tally(bySize, { size, total }, sign) {
  const [count, totals, squares] = bySize.get(size) ?? [0, 0, 0];
  return bySize.set(size, [count + sign, totals + sign * total, squares + sign * total ** 2]);
}

// Return what is the same for all topics: the clusters, their sums by size, and how alike their rows are.
function describeClusters(rows, nRows, valueOf, squares) {
  const [clusters, bySize] = [byCluster(rows, valueOf), new Map()];
  for (const cluster of clusters.values()) tally(bySize, cluster, 1);
  const within = divide(squares - sum([...bySize], ([size, sums]) => sums[2] / size), nRows - clusters.size);
  return { clusters, bySize, likeness: squares && Math.max(0, 1 - (within * (nRows - 1)) / squares) };
}

// `sides` describes the inside and the outside. Return the variance of the difference and of its two `parts`,
// each side's effective number of clusters, and the design effect.
function clustered({ clusters, bySize, likeness }, own, sides) {
  const [parts, crowding, untouched] = [[0, 0], [0, 0], new Map(bySize)];
  let [variance, contrast] = [0, 0];
  const add = (at, size, total) => {
    const move = divide(total - (size / sides[at].n) * sides[at].total, sides[at].n - size);
    parts[at] += move ** 2;
    crowding[at] += (size / sides[at].n) ** 2;
    return move;
  };
  for (const [unit, { size, total }] of own) {
    const whole = clusters.get(unit);
    tally(untouched, whole, -1);
    variance += (add(0, size, total) - add(1, whole.size - size, whole.total - total)) ** 2;
    contrast += (size / sides[0].n - (whole.size - size) / sides[1].n) ** 2;
  }
  // Most clusters lie wholly outside. Taking those by size spares a pass over all clusters for each topic.
  for (const [size, [count, totals, squares]] of untouched) {
    const share = size / sides[1].n;
    const expected = share * sides[1].total;
    const moves = count && size < sides[1].n ? Math.max(0, squares - 2 * expected * totals + count * expected ** 2) / (sides[1].n - size) ** 2 : 0;
    [variance, parts[1]] = [variance + moves, parts[1] + moves];
    [contrast, crowding[1]] = [contrast + count * share ** 2, crowding[1] + count * share ** 2];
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
// where these exist, the `difference`, `p`, `interval()` and `impact`: the others' mean minus the overall mean.
export function comparer(base, values, codeOf) {
  const sizes = values.map(() => 0);
  for (let at = 0; at < base.length; at++) if (codeOf(base[at]) >= 0) sizes[codeOf(base[at])]++;
  const nRows = sum(sizes, Number);
  const centre = values[sizes.indexOf(nRows)] ?? sum(sizes, (size, at) => size * values[at]) / nRows;
  const centred = values.map((value) => value - centre);
  const [bins, valueOf] = [makeBins(centred, sizes), (row) => centred[codeOf(row)]];
  const [total, squares] = [1, 2].map((power) => sum(sizes, (size, at) => size * centred[at] ** power));
  const all = units && describeClusters(base, nRows, valueOf, squares);
  return (own) => {
    const inside = { n: 0, total: 0, squares: 0 };
    for (let at = 0; at < own.length; at++) {
      const code = codeOf(own[at]);
      if (code < 0) continue;
      inside.n++;
      inside.total += centred[code];
      inside.squares += centred[code] ** 2;
    }
    const sides = [inside, { n: nRows - inside.n, total: total - inside.total, squares: squares - inside.squares }];
    const found = { n: inside.n, mean: centre + inside.total / inside.n, nOthers: sides[1].n };
    if (!inside.n || sides[1].n <= 0) return found;
    const difference = inside.total / inside.n - sides[1].total / sides[1].n;
    return { ...found, difference, impact: (-difference * inside.n) / nRows, ...test(bins, sides, difference, all ? clustered(all, byCluster(own, valueOf), sides) : independent(sides)) };
  };
}
