// The anchors of a leaf, with the number of texts that hold each.

import { corpus } from "./data.js";
import { $, button, element, firstClick, note, span } from "./dom.js";
import { canRemoveAnchors, ownAnchors } from "./edits.js";
import { count, whole } from "./format.js";
import { anchors, firstHeld, firstPassage, held } from "./passages.js";
import { search } from "./search.js";
import { readableIn, state } from "./state.js";
import { addEdit } from "./undo.js";

const FIRST_SHOWN = 12;
// The key of the leaf whose whole list the reader has opened.
let unfolded;

function countHolders(leaf) {
  const [counts, lastRow] = [new Int32Array(anchors.length), new Int32Array(anchors.length).fill(-1)];
  for (const row of readableIn(leaf)) {
    for (let at = firstHeld[firstPassage[row]]; at < firstHeld[firstPassage[row + 1]]; at++) {
      if (lastRow[held[at]] !== row) counts[held[at]]++;
      lastRow[held[at]] = row;
    }
  }
  return counts;
}

// `draw` redraws the list.
export function anchorList(leaf, draw) {
  const counts = countHolders(leaf);
  const all = ownAnchors(state.tree, leaf).map((at) => ({ ...anchors[at], n: counts[at] })).filter(({ word }) => word).sort((a, b) => b.n - a.n);
  const own = all.filter(({ word }, at) => all.findIndex((other) => other.word === word) === at);
  if (!own.length) return [];
  const canRemove = canRemoveAnchors && !leaf.nPending;
  const remove = (word) => addEdit([leaf], (id) => ({ action: "set_anchors", without: { [id]: [word] } }));
  const chip = ({ word, query, n }, at) => span("anchor",
    button({ title: `Read the ${count(n, "text")} with this anchor`, onclick: () => search(query) }, element("bdi", {}, word), " ", span("number", whole(n))),
    canRemove && button({ id: `anchor-${at}`, class: "tool remove", title: "Remove this anchor", "aria-label": `Remove the anchor ${word}`, onclick: firstClick(() => remove(word)) }, "×"));
  const shown = unfolded === leaf.key ? own : own.slice(0, FIRST_SHOWN);
  const unfold = () => {
    unfolded = leaf.key;
    draw();
    $(`anchor-${FIRST_SHOWN}`)?.focus();
  };
  return [
    element("div", { class: "words anchors" }, span("note", "Anchors"), element("div", { class: "chips" }, shown.map(chip),
      shown.length < own.length && button({ id: "all-anchors", class: "link", onclick: unfold }, `and ${whole(own.length - shown.length)} more`))),
    note("A text that holds an anchor, in any form, always counts for this topic.", corpus.isSample && " These counts are those of the sample.",
      canRemove && span("tool", " Remove a wrong one with ×.")),
  ];
}
