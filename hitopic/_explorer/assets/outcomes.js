// The mean of each outcome by topic, and its difference from the mean of all other texts.

import { columns } from "./columns.js";
import { corpus } from "./data.js";
import { count, decimal, signed } from "./format.js";
import { comparer } from "./means.js";
import { sum } from "./significance.js";
import { base, cached, isCompared, isSearching, perView, rowsIn, state } from "./state.js";

function prepare(name) {
  const column = columns.find((each) => each.name === name);
  // Among one-star reviews only, it means little to ask which topics have fewer stars.
  const isFiltered = () => state.filters.has(column);
  const compare = cached(() => [base()], (rows) => comparer(rows, column.values, (row) => column.codes[row]));
  const describe = (rows) => {
    const n = sum(rows, (row) => column.codes[row] >= 0);
    return { n, mean: sum(rows, (row) => (column.codes[row] >= 0 ? column.values[column.codes[row]] : 0)) / n };
  };
  // The decimals follow the column's range, so that they stay the same under any filter.
  const scale = column.values.at(-1) - column.values[0];
  const known = perView(() => new Map());
  // Return what `comparer` gives. All topics together have no others.
  const of = (topic) => {
    if (!known().has(topic)) known().set(topic, (isCompared(topic) ? compare() : describe)(rowsIn().of(topic)));
    const found = known().get(topic);
    return isFiltered() ? { n: found.n, mean: found.mean, scale } : { ...found, scale };
  };
  return { name, column, of, isFiltered };
}

export const outcomes = (corpus?.outcomes ?? []).map(prepare);
export const intervalText = ({ low, high }, scale) => `(95% interval ${signed(low, scale)} to ${signed(high, scale)})`;

export const passing = () => (state.filters.size ? " that pass the filters" : "");
export const texts = (n) => `${count(n, "text")}${corpus.isSample ? " in the sample" : ""}${passing()}`;

// Return pairs of a number and its meaning, for the head of a topic.
export const outcomeFacts = (topic) => outcomes.flatMap(({ name, of }) => {
  const { n, mean, nOthers, difference, interval, scale } = of(topic);
  const others = isSearching() ? `the other ${texts(nOthers)}` : `all others${passing()}`;
  return [
    n > 0 && [decimal(mean, scale), `mean ${name}${n < topic.count ? ` of ${count(n, "text")}` : ""}`],
    difference !== undefined && [signed(difference, scale), `against ${others}${interval ? ` ${intervalText(interval(), scale)}` : ""}`],
  ].filter(Boolean);
});
