// Counts and sums over rows, by topic. Every number that the page takes from the documents starts here.

import { corpus } from "./data.js";
import { lineage } from "./tree.js";

// A row's key is -1 if it has no topic, and -2 if its topic is outside this subtree.
const [OUTSIDE, OFFSET] = [-2, 2];

// Return a row's finest topic. The rows of a dropped topic have none.
export const homeOf = (tree, row) => tree.byKey.get(tree.keys[row]) ?? tree.unfiled;

// `add(sums, at, row)` adds a row to the `width` sums that start at `at`. Return the sums as `of(topic)`,
// and as `whole` for all rows that have a topic, of which shares are taken.
export function sumByTopic(tree, rows, width, add) {
  const byKey = new Float64Array((tree.nKeys + OFFSET) * width);
  for (const row of rows) add(byKey, (tree.keys[row] + OFFSET) * width, row);
  const whole = new Float64Array(width);
  const sums = new Map([tree.top, tree.unfiled, ...tree.topics].map((topic) => [topic, new Float64Array(width)]));
  for (let key = OUTSIDE; key < tree.nKeys; key++) {
    const home = tree.byKey.get(key) ?? tree.unfiled;
    const own = key === OUTSIDE ? [] : lineage(home).map((topic) => sums.get(topic));
    for (const target of key === OUTSIDE || home.isTopic ? [...own, whole] : own) {
      for (let at = 0; at < width; at++) target[at] += byKey[(key + OFFSET) * width + at];
    }
  }
  return { of: (topic) => sums.get(topic), whole };
}

export const countByGroup = (tree, rows, { groups, groupOfRow }) => sumByTopic(tree, rows, groups.length, (sums, at, row) => sums[at + groupOfRow[row]]++);

// Return the rows themselves in the same way: as `of(topic)`, and as `whole`.
export function rowsByTopic(tree, rows) {
  const byKey = Array.from({ length: tree.nKeys + OFFSET }, () => []);
  for (const row of rows) byKey[tree.keys[row] + OFFSET].push(row);
  const parts = new Map([tree.top, tree.unfiled, ...tree.topics].map((topic) => [topic, []]));
  for (let key = OUTSIDE + 1; key < tree.nKeys; key++) {
    for (const topic of lineage(tree.byKey.get(key) ?? tree.unfiled)) parts.get(topic).push(byKey[key + OFFSET]);
  }
  const of = (topic) => [].concat(...parts.get(topic));
  return { of, whole: byKey[OUTSIDE + OFFSET].concat(...tree.top.children.map(of)) };
}

// Give each topic its `count` of these rows and its share of them, and its `fullCount` of all rows.
export function recount(tree, rows) {
  const { of, whole } = sumByTopic(tree, rows, 1, (sums, at) => sums[at]++);
  for (const topic of [tree.top, tree.unfiled, ...tree.topics]) {
    [topic.count] = of(topic);
    topic.size = topic.count / (whole[0] || 1);
    topic.fullCount ??= topic.count;
  }
  [tree.nFiled] = whole;
}

// Return those of the rows that are in a topic and can be read.
export function readableIn(tree, rows, topic) {
  const isInside = (key) => lineage(tree.byKey.get(key) ?? tree.unfiled).includes(topic);
  const inside = Array.from({ length: tree.nKeys + OFFSET }, (_, at) => isInside(at - OFFSET));
  return rows.filter((row) => row < corpus.texts.length && inside[tree.keys[row] + OFFSET]);
}
