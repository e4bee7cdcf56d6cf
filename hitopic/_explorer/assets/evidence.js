// Decides which differences are large and sure enough to point out. The page shows none of these bounds.

import { data } from "./data.js";
import { total } from "./format.js";

// A page looks at many topics and groups at once, so it asks for three standard errors.
const Z = 3;

// Whether an entry rests on so little data that it is drawn pale, ranked last and never called a peak.
export const isFew = (entry) => entry.total > 0 && entry.total < (entry.leastReliable ?? data.fewestDocuments);

// Return the ends of Wilson's interval for a share.
function wilson({ count, total: n }) {
  const [share, spread] = [count / n, Z ** 2 / n];
  const radius = Math.sqrt(spread * share * (1 - share) + spread ** 2 / 4);
  return [-radius, radius].map((step) => (share + spread / 2 + step) / (1 + spread));
}

export function pooled(entries) {
  const known = entries.filter((entry) => entry.count != null && entry.total);
  return { count: total(known.map((entry) => entry.count)), total: total(known.map((entry) => entry.total)) };
}

// Return how far the first share is surely above the second. Each is a `count` out of a `total`.
export const lead = (first, second) => (first.total && second.total ? wilson(first)[0] - wilson(second)[1] : -1);

// Of the entries that stand surely above all others together, return the one with the highest value.
// The surest one would mostly be the one with the most data.
export function standout(entries) {
  const all = pooled(entries);
  const scored = entries.filter((entry) => entry.total && entry.value !== null && !isFew(entry) && !entry.isBlank).map((entry) => {
    const rest = { count: all.count - entry.count, total: all.total - entry.total };
    // Python's interval also allows for documents that are alike, so it has the last word.
    return { ...entry, rest, score: entry.low <= rest.count / rest.total && entry.low !== null ? -1 : lead(entry, rest) };
  });
  return scored.filter((entry) => entry.score > 0).sort((a, b) => b.value - a.value || b.score - a.score)[0];
}

// Return those of the items that have the highest scores above 0.
export const strongest = (items, n) => items.filter((item) => item?.score > 0).sort((a, b) => b.score - a.score).slice(0, n);

// Return how far a difference of means is surely from 0, by Python's 95% interval if there is one.
export const distance = ({ difference, low, high, n, spread }) => Math.abs(difference)
  - Z * (low === undefined ? spread / Math.sqrt(n) : (high - low) / (2 * 1.96));
