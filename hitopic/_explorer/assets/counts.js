// Which texts mention which topics. Every number that the page takes from the texts starts here.
// A passage mentions its own leaf and the leaves of its anchors, and a topic counts a text once.

import { corpus } from "./data.js";
import { anchors, anchorsOf, firstHeld, firstPassage, held, passagesOf } from "./passages.js";
import { lineage } from "./tree.js";

// A passage's key is -1 if it has no topic, and -2 if its topic is outside this subtree.
const [NO_TOPIC, OUTSIDE, OFFSET] = [-1, -2, 2];
// The first place stands for all rows that have a topic, of which shares are taken.
const WHOLE = 0;

// Return the leaf that a passage is assigned to. The passages of a dropped topic have none.
export const homeOf = (tree, passage) => tree.byKey.get(tree.keys[passage]) ?? tree.unfiled;
// A passage keeps its best code when a query takes it, and loses it when it is assigned by hand.
const isLost = (tree, passage, at) => !anchors[at].word && anchors[at].key === corpus.keys[passage] && tree.pinned.has(passage);
// Return the anchors that a passage holds, each with its `leaf`, without those that edits have taken away.
export const anchorsIn = (tree, passage) => anchorsOf(passage).filter((at) => !tree.removed.has(at) && !isLost(tree, passage, at))
  .map((at) => ({ ...anchors[at], leaf: tree.byKey.get(anchors[at].key) })).filter(({ leaf }) => leaf);
export const leavesIn = (tree, passage) => [homeOf(tree, passage), ...anchorsIn(tree, passage).map(({ leaf }) => leaf)].filter((leaf) => leaf.isTopic);
export const leavesOfRow = (tree, row) => [...new Set(passagesOf(row).flatMap((passage) => leavesIn(tree, passage)))];
export const isWithin = (topic, above) => topic === above || Boolean(topic.parent && isWithin(topic.parent, above));

// Return the `place` of each topic, and the `places` that each row counts in, which start at `first[row]`.
function findMentions(tree) {
  const place = new Map([tree.top, tree.unfiled, ...tree.topics].map((topic, at) => [topic, at + 1]));
  const upward = (topic) => lineage(topic).reverse().map((each) => place.get(each));
  const paths = Array.from({ length: tree.nKeys + OFFSET }, (_, at) => (
    at - OFFSET === OUTSIDE ? [WHOLE] : tree.byKey.has(at - OFFSET) ? [...upward(tree.byKey.get(at - OFFSET)), WHOLE] : []));
  const anchorPaths = anchors.map(({ key }, at) => paths[(tree.removed.has(at) ? NO_TOPIC : key) + OFFSET]);
  const [first, lastRow, unfiled] = [new Int32Array(firstPassage.length), new Int32Array(place.size + 1).fill(-1), upward(tree.unfiled)];
  const places = new Int32Array((tree.keys.length + held.length) * paths.reduce((most, path) => Math.max(most, path.length), 0) + 2 * first.length);
  let n = 0;
  // A row that is already in a place is also in all above it.
  const add = (path, row) => {
    for (let at = 0; at < path.length && lastRow[path[at]] !== row; at++) lastRow[(places[n++] = path[at])] = row;
  };
  for (let row = 0; row + 1 < first.length; first[++row] = n) {
    const [start, end] = [firstPassage[row], firstPassage[row + 1]];
    for (let passage = start; passage < end; passage++) {
      add(paths[tree.keys[passage] + OFFSET], row);
      for (let at = firstHeld[passage]; at < firstHeld[passage + 1]; at++) if (!isLost(tree, passage, held[at])) add(anchorPaths[held[at]], row);
    }
    if (n === first[row]) add(unfiled, row);
  }
  return { place, first, places: places.slice(0, n) };
}

// A tree is counted only after its last edit.
const mentionsOf = (tree) => (tree.mentions ??= findMentions(tree));

// Return the number of these rows in each group of a column: as `of(topic)`, and as `whole` for all that have a topic.
export function countByGroup(tree, rows, column) {
  const [{ place, first, places }, width] = [mentionsOf(tree), column?.groups.length ?? 1];
  const all = new Int32Array((place.size + 1) * width);
  for (let at = 0; at < rows.length; at++) {
    const row = rows[at];
    const group = column ? column.groupOfRow[row] : 0;
    for (let each = first[row], end = first[row + 1]; each < end; each++) all[places[each] * width + group]++;
  }
  const part = (at) => all.subarray(at * width, (at + 1) * width);
  return { all, of: (topic) => part(place.get(topic)), whole: part(WHOLE) };
}

// The same with all rows in one group.
export const countRows = (tree, rows) => countByGroup(tree, rows, null);

// Return the rows themselves in the same way: as `of(topic)`, and as `whole`.
export function rowsByTopic(tree, rows) {
  const [{ place, first, places }, { all: counts }] = [mentionsOf(tree), countRows(tree, rows)];
  let nAll = 0;
  const ends = counts.map((count) => (nAll += count) - count);
  const sorted = new Int32Array(nAll);
  for (let at = 0; at < rows.length; at++) {
    for (let each = first[rows[at]], end = first[rows[at] + 1]; each < end; each++) sorted[ends[places[each]]++] = rows[at];
  }
  const part = (at) => sorted.subarray(ends[at] - counts[at], ends[at]);
  return { of: (topic) => part(place.get(topic)), whole: part(WHOLE) };
}

// Give each topic its `count` of these rows and its share of them, and its `fullCount` of all rows.
export function recount(tree, rows) {
  const { of, whole } = countRows(tree, rows);
  for (const topic of [tree.top, tree.unfiled, ...tree.topics]) {
    [topic.count] = of(topic);
    topic.size = topic.count / (whole[0] || 1);
    topic.fullCount ??= topic.count;
  }
  [tree.nFiled] = whole;
}
