// What a query names outright: a topic by its id, or texts by their row label or by a whole cell.
// These stand apart from the matches, whose figures are about what the texts say.

import { columns } from "./columns.js";
import { corpus } from "./data.js";
import { heldRows } from "./fulltext.js";
import { fold } from "./query.js";

const hasWordLabels = corpus?.labels.some((label) => !/\d/.test(label));
const typed = (query) => fold(query).trim().replace(/^["“「](.*)["”」]$/, "$1");
// Folding every cell would be slow, and only those of the same length can be equal.
const equals = (text, number = Number(text)) => (value) => (typeof value === "number" ? value === number : value?.length === text.length && fold(value) === text);

export const namedTopic = (tree, query) => tree.byId.get(typed(query));

// Return for each place where the query stands alone its `title` and its `rows`.
export function namedRows(query) {
  const text = typed(query);
  if (!corpus || !text) return [];
  const label = text.replace(/^(row\s+|#)/, "");
  const [isText, isLabel] = [equals(text), equals(label)];
  // A column of a few groups has a filter. A word in a title is no id, so text needs a digit.
  const cells = columns.filter((column) => (column.kind === "number" ? column.hasRanges : /\d|@/.test(text) && column.kind !== "date")).map((column) => {
    const isWanted = column.values.map(isText);
    return { title: `${column.name} ${query.trim()}`, rows: isWanted.includes(true) ? heldRows.filter((row) => isWanted[column.codes[row]]) : [] };
  });
  // Most row labels are numbers, which a word need not be compared with.
  const labelled = hasWordLabels || /\d/.test(text) ? heldRows.filter((row) => isText(corpus.labels[row]) || isLabel(corpus.labels[row])) : [];
  const places = [{ title: `Row ${corpus.labels[labelled[0]]}`, rows: labelled }, ...cells].filter(({ rows }) => rows.length);
  return places.filter(({ rows }, at) => places.findIndex((other) => String(other.rows) === String(rows)) === at);
}
