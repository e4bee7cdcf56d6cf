// What the reader has chosen, filtered and edited. Panes change it only through these functions, and
// redraw when they are told.

import { allRows, filterRows } from "./columns.js";
import { countRows, recount, rowsByTopic } from "./counts.js";
import { corpus } from "./data.js";
import { replay } from "./edits.js";
import { heldRows, searchTexts } from "./fulltext.js";
import { lookUp } from "./lookup.js";
import { lineage } from "./tree.js";

const tree = replay([]);
if (corpus) recount(tree, allRows);
// `open` holds the keys of the unfolded topics. `found` has the topics that match the query, and `hits` the
// texts. `rows` are those that pass both the search and the filters. A search that `isWide` also reads the
// columns of free text. `order` is that of the texts, and `level` that of the opening view, if one was picked.
export const state = {
  tree, edits: [], chosen: tree.top, open: new Set(),
  query: "", found: lookUp(tree, ""), hits: searchTexts(""), isWide: false, filters: new Map(), rows: allRows,
  order: "Random", level: null,
};
export const isSearching = () => state.hits.rows !== null;
export const isNarrowed = () => state.filters.size > 0 || isSearching();
// The matches of a search are compared with the other texts, as a topic is.
export const isCompared = (topic) => topic.isTopic || isSearching();
// Python's intervals are for all rows, assigned as they were when the page was written.
export const hasIntervals = (topic) => !isNarrowed() && !topic.isChanged && !state.tree.hasDrops && !state.tree.hasRefiles;

// Return a function that gives the result of `make`, which is made again only if one of the `inputs()` changed.
export function cached(inputs, make) {
  let kept;
  return () => {
    const now = inputs();
    if (!kept || now.some((input, at) => input !== kept.inputs[at])) kept = { inputs: now, result: make(...now) };
    return kept.result;
  };
}

export const perView = (make) => cached(() => [state.tree, state.rows], make);
export const rowsIn = perView(() => rowsByTopic(state.tree, state.rows));
// Those of a topic that the page has the texts of.
export function readableIn(topic) {
  // The rows rise, and those with texts come first.
  const rows = rowsIn().of(topic);
  return rows.subarray(0, rows.findLastIndex((row) => row < heldRows.length) + 1);
}

const searched = cached(() => [state.hits.texts, state.filters], (texts, filters) => filterRows(heldRows.filter((row) => texts.hasText[row]), filters));
// The rows that every share and difference is taken against. They pass the filters, and have a topic or,
// during a search, a text that was searched.
export const base = () => (isSearching() ? searched() : rowsIn().whole);
export const baseIn = cached(() => [state.tree, base()], countRows);

// The changes are "edits", "choice", "folding", "search", "filter" and "view".
const listeners = [];
export const on = (changes, listener) => listeners.push({ changes, listener });
// These change what a pane of counts or texts shows.
export const CONTENT = ["edits", "choice", "filter", ...(corpus ? ["search"] : [])];

function tell(change, details = {}) {
  for (const { changes, listener } of listeners) if (changes.includes(change)) listener({ change, ...details });
}

function unfoldTo(topic) {
  for (const ancestor of lineage(topic)) state.open.add(ancestor.key);
}

function narrow({ query = state.query, isWide = state.isWide && query !== "", filters = state.filters }) {
  const isSameSearch = query === state.query && isWide === state.isWide;
  if (isSameSearch && filters === state.filters) return;
  if (!isSameSearch) Object.assign(state, { query, isWide, found: lookUp(state.tree, query), hits: searchTexts(query, isWide) });
  Object.assign(state, { filters, rows: filterRows(state.hits.rows ?? allRows, filters) });
  if (corpus) recount(state.tree, state.rows);
}

// A passing choice, as by an arrow key, does not unfold the topic, and Back skips it.
// The search, the `filters`, the `order` and the `level` can change in the same step.
export function choose(topic, { isPassing = false, order = state.order, level = state.level, ...narrowing } = {}) {
  const { chosen: previous, query, filters } = state;
  narrow(narrowing);
  Object.assign(state, { chosen: topic, order, level });
  unfoldTo(isPassing ? topic.parent : topic);
  const isSame = topic === previous && query === state.query && filters === state.filters;
  tell(isSame ? "folding" : "choice", { isPassing, previous });
}

export function setOpen(topic, isOpen) {
  state.open[isOpen ? "add" : "delete"](topic.key);
  tell("folding");
}

// `changes` may hold the `query`, `isWide`, and the topic that is `chosen`. Back skips a search that `isTyped` further.
export function setSearch({ chosen = state.chosen, isTyped = false, ...changes }) {
  const previous = state.query;
  narrow(changes);
  state.chosen = chosen;
  tell("search", { isTyped, previousQuery: previous });
}

// `changes` may hold the `order` and the `level`.
export function setView(changes) {
  Object.assign(state, changes);
  tell("view");
}

// Return the filters with another one for this column. An empty filter is none.
export function withFilter(column, { groups = [], from = "", to = "" } = {}) {
  const filters = new Map(state.filters).set(column, { groups, from, to });
  if (!groups.length && from === "" && to === "") filters.delete(column);
  return filters;
}

export function setFilters(filters) {
  narrow({ filters });
  tell("filter");
}

// Throws, and changes nothing, if an edit cannot be made. The choice goes to the topic with `key`,
// or stays with the chosen topic, or else falls to its nearest ancestor that is left.
export function setEdits(edits, key) {
  const tree = replay(edits);
  if (corpus) for (const rows of new Set([allRows, state.rows])) recount(tree, rows);
  const keys = [key, ...lineage(state.chosen).map((topic) => topic.key).reverse()];
  const chosen = keys.map((each) => tree.byKey.get(each)).find(Boolean);
  const isSameTopic = chosen.key === state.chosen.key;
  Object.assign(state, { tree, edits, chosen, found: lookUp(tree, state.query) });
  unfoldTo(chosen.parent);
  tell("edits", { isSameTopic });
}
