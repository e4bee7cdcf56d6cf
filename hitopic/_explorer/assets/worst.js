// For a topic with a low outcome: the groups in which it is lower still.

import { filterable } from "./columns.js";
import { corpus } from "./data.js";
import { element } from "./dom.js";
import { LEVEL } from "./evidence.js";
import { count, decimal } from "./format.js";
import { comparer } from "./means.js";
import { rowsIn } from "./state.js";

// A group with fewer of the topic's texts is not tested.
const FEWEST_TEXTS = 10;
// The opening view lists this many topics, which share one chance of a false finding.
const N_TOPICS = 5;
// Of each column, only the groups that lie farthest below the topic's mean are worth the time of a test.
const [MOST_TRIED, MOST_NAMED] = [2, 2];

// Return the groups of a column that could be tested, each with its `shortfall` in units of its standard error.
function candidates(column, outcome, rows, mean) {
  const [sizes, sums] = [new Int32Array(column.groups.length), new Float64Array(column.groups.length)];
  for (const row of rows) {
    if (outcome.codes[row] < 0) continue;
    sizes[column.groupOfRow[row]]++;
    sums[column.groupOfRow[row]] += mean - outcome.values[outcome.codes[row]];
  }
  return column.groups.slice(0, column.nValued).map((label, at) => ({ column, label, at, shortfall: sums[at] / Math.sqrt(sizes[at]) }))
    .filter(({ at }) => sizes[at] >= FEWEST_TEXTS).sort((a, b) => b.shortfall - a.shortfall);
}

// Each group is compared with the topic's other texts, and must stand out among all that could be (Bonferroni).
function worstGroups({ column: outcome, of }, topic) {
  const rows = rowsIn().of(topic);
  const columns = filterable.filter(({ name }) => !corpus.outcomes.includes(name)).map((column) => candidates(column, outcome, rows, of(topic).mean));
  if (!columns.flat().length) return [];
  const [compare, level] = [comparer(rows, outcome.values, (row) => outcome.codes[row]), LEVEL / N_TOPICS / columns.flat().length];
  const test = (group) => ({ ...group, ...compare(rows.filter((row) => group.column.groupOfRow[row] === group.at)) });
  return columns.flatMap((groups) => groups.slice(0, MOST_TRIED).map(test).filter(({ p, difference }) => difference < 0 && p < level))
    // Two columns may have the same group, as a department with one class does.
    .filter(({ n, mean }, at, all) => all.findIndex((other) => other.n === n && other.mean === mean) === at)
    .sort((a, b) => a.mean - b.mean).slice(0, MOST_NAMED);
}

export function whereWorst(outcome, topic) {
  const { scale, difference } = outcome.of(topic);
  const describe = ({ column, label, n, mean }, at) => [at ? "; " : "", element("bdi", {}, column.name), " ", element("b", { dir: "auto" }, label), ` (mean ${decimal(mean, scale)} in ${count(n, "text")})`];
  const groups = difference < 0 ? worstGroups(outcome, topic) : [];
  return groups.length > 0 && element("span", { class: "worst" }, `Lowest ${outcome.name} in: `, groups.map(describe), ".");
}
