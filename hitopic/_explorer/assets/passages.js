// The passages of the rows, and the anchors that they hold; see passages.py.
// A passage is what the model assigns to a leaf. For a model of whole texts, each row is one passage.

import { corpus } from "./data.js";
import { checksum } from "./lineage.js";

const given = corpus?.passages;
// Whether a text can mention several topics, and whether the page knows where in the text it does.
export const byPassage = Boolean(given);
export const hasSpans = Boolean(given?.starts.length);
export const PASSAGE = byPassage ? "passage" : "text";
// Each anchor has its `word`, the `key` of its leaf, and a `query` that finds its forms.
// One without a word stands for a further code of a passage, or for a topic that the page does not show.
export const anchors = given?.anchors ?? [];

function offsets(counts) {
  const sums = new Int32Array(counts.length + 1);
  for (let at = 0; at < counts.length; at++) sums[at + 1] = sums[at] + counts[at];
  return sums;
}

export const range = (start, end) => Array.from({ length: end - start }, (_, at) => start + at);

// The passages of a row run from `firstPassage[row]` to the next row's first. So do the anchors of a passage in `held`.
export const firstPassage = offsets(given?.counts ?? new Uint8Array(corpus?.keys.length ?? 0).fill(1));
export const firstHeld = offsets(given?.nHeld ?? new Uint8Array(firstPassage.at(-1)));
export const held = given?.held ?? [];
export const rowOf = new Int32Array(firstPassage.at(-1));
for (let row = 0; row + 1 < firstPassage.length; row++) rowOf.fill(row, firstPassage[row], firstPassage[row + 1]);

export const passagesOf = (row) => range(firstPassage[row], firstPassage[row + 1]);
export const anchorsOf = (passage) => held.slice(firstHeld[passage], firstHeld[passage + 1]);
// The passages that can be read come first.
export const nReadable = byPassage ? given.starts.length : corpus?.texts.length ?? 0;
export const spanOf = (passage) => [given.starts[passage], given.starts[passage] + given.lengths[passage]];
export const textOf = (passage) => (byPassage ? corpus.texts[rowOf[passage]].slice(...spanOf(passage)) : corpus.texts[passage]);

// A file of edits knows a passage by its position among all passages of the table, and by its checksum.
const positionOf = (passage) => (byPassage ? given.positions[rowOf[passage]] + passage - firstPassage[rowOf[passage]] : corpus.positions[passage]);
export const checksumOf = (passage) => (byPassage ? checksum(textOf(passage)) : corpus.checksums[passage]);
export const cite = (passages) => ({ rows: passages.map(positionOf), checksums: passages.map(checksumOf) });

let [byPosition, byChecksum] = [];

// Return the passage that a file names, or undefined if another one is at that position.
export function passageAt(position, wanted) {
  if (!byPosition) {
    byPosition = [];
    for (let passage = 0; passage < nReadable; passage++) byPosition[positionOf(passage)] = passage;
  }
  const passage = Number.isInteger(position) ? byPosition[position] : undefined;
  return passage !== undefined && checksumOf(passage) === wanted ? passage : undefined;
}

// Return the position that such a passage has now, or null if the page lacks it.
export function relocate(position, wanted) {
  if (passageAt(position, wanted) !== undefined) return position;
  byChecksum ??= new Map(range(0, nReadable).map((passage) => [checksumOf(passage), positionOf(passage)]));
  return byChecksum.get(wanted) ?? null;
}
