// The tree as linked topics.
// A topic's `key` stays through edits, while its id may change. Its `parts` are the keys of the topics that
// it holds: its own, and then those merged into it. A fitted topic's key is its position in `data.topics`.

import { corpus, data } from "./data.js";
import { total } from "./format.js";

const HUES = [255, 55, 150, 20, 305, 200, 95, 345, 175, 280, 125, 38];

export const lineage = (topic) => (topic ? [...lineage(topic.parent), topic] : []);
export const descendants = (topic) => topic.children.flatMap((child) => [child, ...descendants(child)]);
export const leavesOf = (topic) => (topic.children.length ? topic.children.flatMap(leavesOf) : [topic]);
// A parent that the reader made has no record of its own, so its children's stand in.
export const recordsOf = (topic) => topic.parts.flatMap((key) => data.topics[key] ?? topic.children.flatMap(recordsOf));
// A parent with one child has the same texts, so lists show only the child, unless the parent has a name of its own.
const repeatsChild = ({ isTopic, name, children }) => isTopic && children.length === 1 && (name === null || name === shownFor(children[0]).name);
export const shownFor = (topic, chosen) => (topic !== chosen && repeatsChild(topic) ? shownFor(topic.children[0], chosen) : topic);
const content = (topic) => leavesOf(topic).flatMap((leaf) => leaf.parts).sort().join();

// Return the tree as it was fitted. `top` and `unfiled` can be chosen as topics can, but are none.
export function plant() {
  const place = { parts: [], words: [], name: null, hue: HUES[0] };
  const top = { ...place, key: "top", id: "", label: "All topics", children: [], depth: -1, nextChild: data.nextRoot };
  const unfiled = { ...place, key: "none", id: "none", label: "No topic", children: [], depth: 0, parent: top };
  const topics = [];
  for (const [key, { id, level, name, hasAutomaticName, size, nextChild, words, defaultLabel, root, ...record }] of data.topics.entries()) {
    const parent = topics[record.parent] ?? top;
    topics.push({ key, id, level, name, hasAutomaticName, size, nextChild, words, defaultLabel, root, parent, children: [], parts: [key], isTopic: true });
    parent.children.push(topics[key]);
  }
  for (const topic of topics) [topic.fittedContent, topic.fittedSize] = [content(topic), topic.size];
  // A subtree holds only a part of the data. The rest counts when sizes are scaled after a drop.
  const outside = Math.max(0, 1 - total(leavesOf(top).map((leaf) => leaf.size)));
  // `keys` holds the key of each passage's leaf. Those are below `nKeys`, which is the key of the next new leaf.
  // `pinned` has the passages that were assigned by hand, and `added` the `key` of each new leaf with its `query`, or null.
  // `removed` has the anchors that were taken away, and `log` says in words what each edit did.
  const [keys, pinned] = [Int32Array.from(corpus?.keys ?? []), new Set(corpus?.pinned)];
  return refresh({ top, unfiled, outside, keys, nKeys: topics.length, pinned, removed: new Set(), added: [...corpus?.queries ?? []], log: [], hasDrops: false, hasRefiles: false });
}

// Work out again all that follows from the tree's shape.
export function refresh(tree) {
  tree.topics = descendants(tree.top);
  tree.byId = new Map(tree.topics.map((topic) => [topic.id, topic]));
  tree.byKey = new Map(tree.topics.flatMap((topic) => topic.parts.map((key) => [key, topic])));
  for (const place of [tree.top, tree.unfiled]) tree.byKey.set(place.key, place);
  for (const topic of tree.topics) {
    topic.depth = topic.parent.depth + 1;
    topic.label = topic.name ?? topic.defaultLabel;
    topic.hue = topic.depth ? topic.parent.hue : HUES[topic.root % HUES.length];
    topic.isChanged = content(topic) !== topic.fittedContent;
    topic.size = total(leavesOf(topic).map((leaf) => leaf.size));
    // A text can mention several of the leaves, so their sum is only an upper limit.
    if (data.byPassage && topic.children.length) topic.size = topic.isChanged ? Math.min(1, topic.size) : topic.fittedSize;
  }
  return tree;
}
