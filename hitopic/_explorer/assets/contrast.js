// Whether a topic's share differs between new rows and old ones. These are the steps of _tables/regression.py,
// which gives the reasons, for the one design that `topic_changes` uses. Every pair is of the old side and the new.

import { corpus } from "./data.js";
import { divide, likelihoodRatio, lopsidedness, pValue, sum } from "./significance.js";

const units = corpus?.units;
const SINGULAR = 1e-12;
const dot = (a, b) => a[0] * b[0] + a[1] * b[1];

// Return how many of these rows each side has, as `all` and for each of the `clusters`.
function tally(rows, sideOf) {
  const [all, clusters] = [[0, 0], new Map()];
  for (let at = 0; at < rows.length; at++) {
    const side = sideOf(rows[at]);
    if (side < 0) continue;
    all[side]++;
    if (units) (clusters.get(units[rows[at]]) ?? clusters.set(units[rows[at]], [0, 0]).get(units[rows[at]]))[side]++;
  }
  return { all, clusters };
}

// Return a function that adds up, over all clusters, the square of their residuals times `weightsOf(sizes)`.
// Most clusters have no row of a topic, so their sum is prepared for all topics.
function squaresOver(clusters, weightsOf) {
  const moments = [0, 0, 0];
  for (const sizes of clusters.values()) {
    const [old, now] = weightsOf(sizes).map((weight, side) => weight * sizes[side]);
    [old * old, 2 * old * now, now * now].forEach((moment, at) => (moments[at] += moment));
  }
  return (own, [old, now]) => sum([...own], ([unit, counts]) => {
    const sizes = clusters.get(unit);
    const weights = weightsOf(sizes);
    return dot(weights, counts) * (dot(weights, counts) - 2 * dot(weights, [sizes[0] * old, sizes[1] * now]));
  }) + moments[0] * old ** 2 + moments[1] * old * now + moments[2] * now ** 2;
}

// Return a function that gives the variance of a difference in shares: by the jackknife, and if all units vary alike.
function variances({ all: n, clusters }) {
  const [nAll, scale, sizes] = [n[0] + n[1], 1 / n[0] + 1 / n[1], [...clusters.values()]];
  if (!units || sizes.length === nAll) {
    return (_, shares, squares) => [sum(n, (size, side) => (size * shares[side] * (1 - shares[side])) / (size - 1) ** 2), (scale * squares) / (nAll - 2)];
  }
  const moves = squaresOver(clusters, ([old, now]) => [-1 / (n[0] - old), 1 / (n[1] - now)]);
  const totals = squaresOver(clusters, () => [1, 1]);
  const length = ([old, now]) => old ** 2 / n[0] + now ** 2 / n[1];
  const product = (a, b) => sum(sizes, (size) => size[a] * size[b]) ** 2 / (n[a] * n[b]);
  const both = nAll - sum(sizes, length);
  const between = sum(sizes, (size) => (size[0] + size[1]) * (size[0] + size[1] - 2 * length(size))) + product(0, 0) + 2 * product(0, 1) + product(1, 1);
  const [determinant, spread] = [(nAll - 2) * between - both ** 2, sum(sizes, ([old, now]) => (now / n[1] - old / n[0]) ** 2)];
  return (own, shares, squares) => {
    const ofUnits = totals(own, shares);
    const pooled = determinant > SINGULAR * between ** 2
      ? (scale * (between * squares - both * ofUnits) + spread * ((nAll - 2) * ofUnits - both * squares)) / determinant : (scale * squares) / (nAll - 2);
    return [moves(own, shares) * (1 - 1 / sizes.length), pooled];
  };
}

// `sideOf` is 1 for a new row, 0 for an old one, and -1 for any other. Return the `sizes` of the sides among the `base` rows,
// and `compare(rows)`. That gives a topic's `counts` on each side and, unless a side is a single unit, its `p`.
export function contrast(base, sideOf) {
  const whole = tally(base, sideOf);
  const [n, clusters] = [whole.all, [...whole.clusters.values()]];
  const [nAll, scale] = [n[0] + n[1], 1 / n[0] + 1 / n[1]];
  const isTestable = [0, 1].every((side) => (units ? sum(clusters, (size) => size[side] > 0) : n[side]) > 1);
  const variancesOf = isTestable && variances(whole);
  const bins = [{ size: n[0], value: -1 / n[0] }, { size: n[1], value: 1 / n[1] }];
  const nUnits = units ? clusters.length : nAll;
  const nCarrying = scale ** 2 / (units ? sum(clusters, ([old, now]) => (old / n[0] ** 2 + now / n[1] ** 2) ** 2) : 1 / n[0] ** 3 + 1 / n[1] ** 3);

  function test({ all: counts, clusters: own }) {
    const [shares, nIn] = [counts.map((count, side) => count / n[side]), counts[0] + counts[1]];
    if (!nIn || nIn === nAll) return 1;
    const [effect, chance] = [shares[1] - shares[0], nIn / nAll];
    const squares = sum(counts, (count, side) => count * (1 - shares[side]));
    const [jackknife, pooled] = variancesOf(own, shares, squares);
    const freedom = Math.max(1, Math.min(nIn, nAll - nIn, nCarrying, nUnits - (nUnits === nAll ? 2 : 1)));
    const { ratio, fitted } = likelihoodRatio(bins, nIn, effect);
    const [ifNone, implied] = [chance * (1 - chance) * scale, sum(n, (size, side) => (fitted[side] * (1 - fitted[side])) / size)];
    const mostImplied = ifNone + Math.max(0, lopsidedness(bins, chance) * effect);
    const dispersion = (jackknife + ifNone / freedom) / (Math.min(implied, mostImplied) + ifNone / freedom);
    return pValue(Math.min(ratio, (2 * effect ** 2) / ifNone) / Math.max(1, divide(pooled, (scale * squares) / nAll), dispersion), freedom);
  }

  const compare = (rows, own = tally(rows, sideOf)) => ({ counts: own.all, p: isTestable ? test(own) : undefined });
  return { sizes: n, compare };
}
