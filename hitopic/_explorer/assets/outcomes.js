// The mean of each outcome by topic, and its difference from the mean of all other documents.

import { columns, valueOf } from "./columns.js";
import { sumByTopic } from "./counts.js";
import { corpus } from "./data.js";
import { count, decimal, signed } from "./format.js";
import { hasIntervals, state } from "./state.js";

function prepare({ name, bounds }) {
  const column = columns.find((each) => each.name === name);
  // Sums are taken from a typical value, so that large numbers lose no digits.
  const origin = column.values[column.values.length >> 1];
  const add = (sums, at, row) => {
    const value = valueOf(column, row);
    if (value !== null) for (let power = 0; power < 3; power++) sums[at + power] += (value - origin) ** power;
  };
  // Among one-star reviews only, it means little to ask which topics have fewer stars.
  const isFiltered = () => state.filters.has(column);
  let summed;
  // Return `n` and `mean`; the `spread` of all values; and, where they exist, `difference`, `low` and `high`.
  const of = (topic) => {
    const { tree, rows } = state;
    if (summed?.tree !== tree || summed.rows !== rows) summed = { tree, rows, ...sumByTopic(tree, rows, 3, add) };
    const [[n, sum], [nAll, sumAll, squares]] = [summed.of(topic), summed.whole];
    const [low, high] = (hasIntervals(topic) && bounds[topic.key]) || [];
    const difference = topic.isTopic && !isFiltered() && n > 0 && n < nAll ? sum / n - (sumAll - sum) / (nAll - n) : undefined;
    const spread = Math.sqrt(Math.max(0, squares / nAll - (sumAll / nAll) ** 2));
    // The decimals follow the column's range, so that they stay the same under any filter.
    return { n, mean: origin + sum / n, difference, low, high, spread, scale: column.values.at(-1) - column.values[0] };
  };
  return { name, of, isFiltered };
}

export const outcomes = (corpus?.outcomes ?? []).map(prepare);
export const interval = ({ low, high, scale }) => (low === undefined ? "" : `${signed(low, scale)} to ${signed(high, scale)}`);

// Return pairs of a number and its meaning, for the head of a topic.
export const outcomeFacts = (topic) => outcomes.flatMap(({ name, of }) => {
  const found = of(topic);
  const { n, mean, difference, scale } = found;
  return [
    n > 0 && [decimal(mean, scale), `mean ${name}${n < topic.count ? ` of ${count(n, "document")}` : ""}`],
    difference !== undefined && [signed(difference, scale), `against all others${interval(found) && ` (95% interval ${interval(found)})`}`],
  ].filter(Boolean);
});
