// The anchors of a leaf, with the number of texts that hold each.

import { corpus } from "./data.js";
import { $, button, element, firstClick, note, span } from "./dom.js";
import { canRemoveAnchors, ownAnchors } from "./edits.js";
import { count, whole } from "./format.js";
import { say } from "./message.js";
import { anchors, firstHeld, firstPassage, held } from "./passages.js";
import { search } from "./search.js";
import { isNarrowed, readableIn, state } from "./state.js";
import { addEdit, undo } from "./undo.js";

const FIRST_SHOWN = 12;
// The key of the leaf whose whole list the reader has opened.
let unfolded;

// Return for each anchor how many of the leaf's texts hold it, and how many of those have nothing else that counts.
function countHolders(leaf, own) {
  const [nHolding, nOnly, isOwn] = [new Int32Array(anchors.length), new Int32Array(anchors.length), new Set(own)];
  for (const row of readableIn(leaf)) {
    const [start, end] = [firstPassage[row], firstPassage[row + 1]];
    const found = new Set(held.slice(firstHeld[start], firstHeld[end]).filter((at) => isOwn.has(at)));
    const isAssigned = state.tree.keys.subarray(start, end).some((key) => leaf.parts.includes(key));
    for (const at of found) {
      nHolding[at]++;
      nOnly[at] += found.size === 1 && !isAssigned;
    }
  }
  return own.map((at) => ({ ...anchors[at], n: nHolding[at], nOnly: nOnly[at] }));
}

function remove(leaf, { word, n, nOnly }) {
  if (!addEdit([leaf], (id) => ({ action: "set_anchors", without: { [id]: [word] } }))) return;
  const staying = n > nOnly ? ` The other ${whole(n - nOnly)} stay, since they have another anchor or a passage that is assigned here. To move those, search for the word, and refile them or make a new topic.` : "";
  say(`${state.tree.log.at(-1)}${isNarrowed() ? "" : ` Of its ${count(n, "text")}, ${whole(nOnly)} left the topic.${staying}`}`, { undo });
}

// `draw` redraws the list.
export function anchorList(leaf, draw) {
  const all = countHolders(leaf, ownAnchors(state.tree, leaf)).filter(({ word }) => word).sort((a, b) => b.n - a.n);
  const own = all.filter(({ word }, at) => all.findIndex((other) => other.word === word) === at);
  if (!own.length) return [];
  const canRemove = canRemoveAnchors && !leaf.nPending;
  const chip = ({ word, query, n, nOnly }, at) => span("anchor",
    button({ title: `Read the ${count(n, "text")} with this anchor`, onclick: () => search(query) }, element("bdi", {}, word), " ", span("number", whole(n))),
    canRemove && button({ id: `anchor-${at}`, class: "tool remove", title: `Remove this anchor. Of its ${count(n, "text")}, ${whole(nOnly)} are here only because of it.`, "aria-label": `Remove the anchor ${word}`, onclick: firstClick(() => remove(leaf, own[at])) }, "×"));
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
