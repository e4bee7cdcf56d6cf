// Taking up edits that were made elsewhere: in a file, or in an earlier page of the same fit.

import { Clash, carry } from "./carry.js";
import { data } from "./data.js";
import { makeEdit, ownAnchors, replay } from "./edits.js";
import { findPosition } from "./lineage.js";
import { anchors, hasSpans, relocate } from "./passages.js";

const { history } = data;
// The model lacks the names that `relabel` gave the tree, so they count as the page's first edit.
export const relabelling = Object.keys(data.relabelled).length ? [{ action: "rename", names: data.relabelled }] : [];
// The state of the model that this page's edits start from.
export const base = { model: data.model, ...(data.model && { position: history.entries.length }), names: data.names };

// Return null for edits of another model. A tree that was built by hand does not know its model.
export const positionOf = (file) => findPosition(history, data.model ? file : {});

const find = (rows, checksums) => rows.map((position, at) => relocate(position, checksums[at]));

// Return what the edits of a file add to the page's `edits`, as `made`, and the `clashes` in words. An edit
// that `isSettled` has been dealt with before. It only tells what the later ones mean.
export function takeUp(file, position, edits, isSettled = () => false) {
  const made = [];
  let tree = replay(edits);
  function make(edit, number) {
    if (isSettled(number)) throw new Clash();
    try {
      makeEdit(tree, edit);
      made.push({ edit, number });
    } catch (error) {
      tree = replay([...edits, ...made.map((each) => each.edit)]);
      throw new Clash(error.message);
    }
  }
  const name = (id) => tree.byId.get(id)?.name;
  // If the page cannot tell whether an anchor is gone, it refuses the edit and says why.
  const hasAnchor = (id, word) => !hasSpans || !tree.byId.has(id) || ownAnchors(tree, tree.byId.get(id)).some((at) => anchors[at].word === word);
  const { nSkipped, clashes } = carry(history, position, file, { make, find, name, hasAnchor }, [...relabelling, ...edits]);
  return { made, nSkipped, clashes: clashes.filter(({ number }) => !isSettled(number)).map(({ text }) => text) };
}
