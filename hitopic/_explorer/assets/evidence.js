// Decides which differences between shares are too large to be chance.

import { data } from "./data.js";
import { total } from "./format.js";
import { pValue } from "./significance.js";

// A view has several cards and charts. Each gets this chance of a false finding, so that all together have about 5%.
export const LEVEL = 0.01;

// Whether an entry rests on so little data that it is drawn pale, ranked last and never called a peak.
export const isFew = (entry) => entry.total > 0 && entry.total < (entry.leastReliable ?? data.fewestDocuments);
export const isTested = (entry) => entry.total > 0 && entry.count != null && entry.value !== null && !isFew(entry) && !entry.isBlank;

export function pooled(entries) {
  const known = entries.filter((entry) => entry.count != null && entry.total);
  return { count: total(known.map((entry) => entry.count)), total: total(known.map((entry) => entry.total)) };
}

// Return the likelihood ratio statistic for the first share being above the second, or 0 if it is not.
// Each is a `count` out of a `total`. Counts are whole, so half of one is given back (Yates's correction).
function lead(first, second) {
  const share = (first.count + second.count) / (first.total + second.total);
  if (!(first.count - 0.5 > share * first.total)) return 0;
  const term = (seen, expected) => (seen > 0 ? 2 * seen * Math.log(seen / expected) : 0);
  const side = (count, n) => term(count, n * share) + term(n - count, n * (1 - share));
  return side(first.count - 0.5, first.total) + side(second.count + 0.5, second.total);
}

// Return a `score` of the evidence, and whether it `isClear()` among so many tests (Bonferroni's correction).
// `clusteredP` gives the p-value that allows for clusters. It takes longer, so it is asked last.
export function judge(first, second, nTests, clusteredP) {
  const score = lead(first, second);
  const isSmall = (p) => p * nTests < LEVEL;
  // The first test is of a lower bound on the p-value, which spares computing most of them.
  const isClear = () => isSmall(Math.exp(-score / 2) / (1 + Math.sqrt(2 * score))) && isSmall(pValue(score, first.total + second.total)) && (!clusteredP || isSmall(clusteredP()));
  return { score, isClear };
}

// Of the entries that stand clearly above all others together, return the one with the highest value.
// The surest one would mostly be the one with the most data. `nCharts` says how many such charts are searched.
export function standout(breakdown, topic, entries, nCharts = 1) {
  const [all, tested] = [pooled(entries), entries.filter(isTested)];
  for (const entry of tested.filter((each) => each.count / each.total > all.count / all.total).sort((a, b) => b.value - a.value || b.total - a.total)) {
    const rest = { count: all.count - entry.count, total: all.total - entry.total };
    // Python's interval may allow for weights and clusters that the page does not know.
    if (entry.low !== null && entry.low <= rest.count / rest.total) continue;
    const { score, isClear } = judge(entry, rest, nCharts * tested.length, breakdown.clusteredP?.(topic, [entry], entries));
    if (isClear()) return { ...entry, rest, score };
  }
  return undefined;
}

// Return the items that have a score above 0, the highest first.
export const strongest = (items) => items.filter((item) => item?.score > 0).sort((a, b) => b.score - a.score);
