// The tree as linked topics.
// A topic's `key` stays through edits, while its id may change. Its `parts` are the keys of the fitted
// topics that it holds: its own, and then those merged into it.

import { data } from "./data.js";
import { total } from "./format.js";

const HUES = [255, 55, 150, 20, 305, 200, 95, 345, 175, 280, 125, 38];

export const lineage = (topic) => (topic ? [...lineage(topic.parent), topic] : []);
export const descendants = (topic) => topic.children.flatMap((child) => [child, ...descendants(child)]);
export const leavesOf = (topic) => (topic.children.length ? topic.children.flatMap(leavesOf) : [topic]);
const content = (topic) => leavesOf(topic).flatMap((leaf) => leaf.parts).sort().join();

// Return the tree as it was fitted.
export function plant() {
  const top = { key: -1, id: "", label: "All topics", children: [], parts: [], depth: -1, hue: HUES[0] };
  const topics = [];
  for (const [key, record] of data.topics.entries()) {
    const { id, level, name, size, nextChild, words } = record;
    const parent = topics[record.parent] ?? top;
    const topic = { key, id, level, name, size, nextChild, words, parent, children: [], parts: [key] };
    topics.push({ ...topic, depth: parent.depth + 1 });
    parent.children.push(topics[key]);
  }
  for (const topic of topics) topic.fittedContent = content(topic);
  // A subtree holds only a part of the data. The rest counts when sizes are scaled after a drop.
  const outside = Math.max(0, 1 - total(leavesOf(top).map((leaf) => leaf.size)));
  return refresh({ top, outside, hasDrops: false });
}

// Work out again all that follows from the tree's shape.
export function refresh(tree) {
  tree.topics = descendants(tree.top);
  tree.byId = new Map(tree.topics.map((topic) => [topic.id, topic]));
  tree.byKey = new Map(tree.topics.flatMap((topic) => topic.parts.map((key) => [key, topic])));
  for (const topic of tree.topics) {
    topic.label = topic.name ?? data.topics[topic.key].defaultLabel;
    topic.hue = topic.depth ? topic.parent.hue : HUES[data.topics[topic.key].root % HUES.length];
    topic.isChanged = content(topic) !== topic.fittedContent;
    topic.size = total(leavesOf(topic).map((leaf) => leaf.size));
  }
  return tree;
}
