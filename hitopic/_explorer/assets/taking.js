// Taking up edits that were made elsewhere: in a file, or in an earlier page of the same fit.

import { Clash, carry } from "./carry.js";
import { corpus, data } from "./data.js";
import { makeEdit, replay } from "./edits.js";
import { findPosition } from "./lineage.js";

const { history } = data;
// The model lacks the names that `relabel` gave the tree, so they count as the page's first edit.
export const relabelling = Object.keys(data.relabelled).length ? [{ action: "rename", names: data.relabelled }] : [];
// The state of the model that this page's edits start from.
export const base = { model: data.model, ...(data.model && { position: history.entries.length }), names: data.names };

// Return null for edits of another model. A tree that was built by hand does not know its model.
export const positionOf = (file) => findPosition(history, data.model ? file : {});

function find(rows, checksums) {
  const [held, anywhere] = [new Map(), new Map()];
  corpus?.positions.forEach((position, row) => {
    held.set(position, corpus.checksums[row]);
    anywhere.set(corpus.checksums[row], position);
  });
  return rows.map((position, at) => (held.get(position) === checksums[at] ? position : anywhere.get(checksums[at]) ?? null));
}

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
  const { nSkipped, clashes } = carry(history, position, file, { make, find, name }, [...relabelling, ...edits]);
  return { made, nSkipped, clashes: clashes.filter(({ number }) => !isSettled(number)).map(({ text }) => text) };
}
