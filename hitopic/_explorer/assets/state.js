// What the reader has done. Panes change it only through these functions, and redraw when they are told.

import { replay } from "./edits.js";
import { lookUp } from "./lookup.js";
import { lineage } from "./tree.js";

const tree = replay([]);
// `open` holds the keys of the unfolded topics.
export const state = { tree, edits: [], chosen: tree.top, open: new Set(), query: "", found: lookUp(tree, "") };

// The changes are "edits", "choice", "folding" and "search".
const listeners = [];
export const on = (changes, listener) => listeners.push({ changes, listener });

function tell(change, details = {}) {
  for (const { changes, listener } of listeners) if (changes.includes(change)) listener({ change, ...details });
}

function unfoldTo(topic) {
  for (const ancestor of lineage(topic)) state.open.add(ancestor.key);
}

// A passing choice, as by an arrow key, neither unfolds the topic nor adds to the browser's history.
export function choose(topic, { isPassing = false } = {}) {
  const previous = state.chosen;
  state.chosen = topic;
  unfoldTo(isPassing ? topic.parent : topic);
  tell(topic === previous ? "folding" : "choice", { isPassing, previous });
}

export function setOpen(topic, isOpen) {
  state.open[isOpen ? "add" : "delete"](topic.key);
  tell("folding");
}

export function setQuery(query) {
  Object.assign(state, { query, found: lookUp(state.tree, query) });
  tell("search");
}

// Throws, and changes nothing, if an edit cannot be made. The choice goes to the topic with `key`,
// or stays with the chosen topic, or else falls to its nearest ancestor that is left.
export function setEdits(edits, key) {
  const tree = replay(edits);
  const keys = [key, ...lineage(state.chosen).map((topic) => topic.key).reverse()];
  const chosen = keys.map((each) => tree.byKey.get(each)).find(Boolean) ?? tree.top;
  Object.assign(state, { tree, edits, chosen, found: lookUp(tree, state.query) });
  unfoldTo(chosen.parent);
  tell("edits");
}
