// The edits. Each must give the ids, names and counts that hitopic.edit.apply gives in Python.
// Each returns a sentence that says what it did.

import { corpus, data } from "./data.js";
import { count, listing, total } from "./format.js";
import { searchPassages } from "./fulltext.js";
import { PASSAGE, anchors, passageAt } from "./passages.js";
import { leavesOf, lineage, plant, refresh } from "./tree.js";

// As in edit/_split.py.
export const FEWEST_PER_PART = 2;

const called = (topic) => `${topic.id} “${topic.label}”`;

function find(tree, id) {
  if (!tree.byId.has(id)) throw new Error(`This tree has no topic ${JSON.stringify(id)}.`);
  const topic = tree.byId.get(id);
  if (topic.nPending) throw new Error(`Topic ${called(topic)} waits to be split, so it cannot be edited here. Undo the split, or apply your edits first.`);
  return topic;
}

function findAll(tree, ids, least) {
  if (!Array.isArray(ids) || new Set(ids).size !== ids.length || ids.length < least) {
    throw new Error(`It must list ${least} or more different topics.`);
  }
  return ids.map((id) => find(tree, id));
}

// Take a topic out, and with it each parent that is left with no child.
function remove(topic) {
  const { parent } = topic;
  parent.children = parent.children.filter((child) => child !== topic);
  if (parent.parent && !parent.children.length) remove(parent);
}

function renumber(topic, id) {
  for (const child of topic.children) renumber(child, id + child.id.slice(topic.id.length));
  topic.id = id;
}

// A leaf that waits to be split stands for several, each of which takes an id.
function adopt(parent, topic) {
  renumber(topic, `${parent.id}.${parent.nextChild}`);
  parent.nextChild += topic.nPending ?? 1;
  topic.parent = parent;
  parent.children.push(topic);
}

function rename(tree, { names }) {
  if (names?.constructor !== Object) throw new Error("It must have names by id.");
  return Object.entries(names).map(([id, name]) => {
    if (name !== null && typeof name !== "string") throw new Error(`The name of topic ${id} must be a text or null.`);
    const topic = find(tree, id);
    topic.name = name?.trim() || null;
    topic.hasAutomaticName = false;
    return topic.name ? `Renamed ${called(topic)} to “${topic.name}”.` : `Cleared the name of ${called(topic)}.`;
  }).join(" ");
}

function merge(tree, { topics }) {
  const [first, ...others] = findAll(tree, topics, 2);
  if (others.some((other) => other.level !== first.level)) throw new Error("Only topics of one level can be merged.");
  for (const other of others) {
    // A name that the user gave wins over an automatic one.
    if (other.name && (!first.name || (first.hasAutomaticName && !other.hasAutomaticName))) {
      [first.name, first.hasAutomaticName] = [other.name, other.hasAutomaticName];
    }
    first.size += other.size;
    first.parts.push(...other.parts);
    for (const child of other.children) adopt(first, child);
    remove(other);
  }
  return `Merged ${listing(others.map(called))} into ${called(first)}.`;
}

function move(tree, edit) {
  const [topic, parent] = [find(tree, edit.topic), find(tree, edit.parent)];
  if (parent.level !== topic.level - 1) throw new Error("A parent must be one level above its child.");
  const text = `Moved ${called(topic)} under ${called(parent)}.`;
  if (parent !== topic.parent) {
    remove(topic);
    adopt(parent, topic);
  }
  return text;
}

function drop(tree, { topics }) {
  const dropped = findAll(tree, topics, 1);
  const kept = leavesOf(tree.top).filter((leaf) => !lineage(leaf).some((topic) => dropped.includes(topic)));
  const rest = total(kept.map((leaf) => leaf.size)) + tree.outside;
  if (!kept.length || !rest) throw new Error("At least one topic that is in use must stay.");
  dropped.forEach(remove);
  if (!data.byPassage) for (const leaf of kept) leaf.size /= rest;
  tree.outside /= rest;
  tree.hasDrops = true;
  return `Dropped ${listing(dropped.map(called))}.`;
}

// Append a root, and topics below it down to the level before `end`. Return them. `details` gives each its key.
function addBranch(tree, end, details) {
  if (data.nextRoot === null) throw new Error("This page cannot make a new root.");
  const [branch, root] = [[], tree.top.nextChild];
  for (let [level, parent] = [0, tree.top]; level < end; parent = branch[level++]) {
    const id = level ? `${parent.id}.${parent.nextChild++}` : String(parent.nextChild++);
    const { key, ...own } = details(level, root);
    branch.push({ key, id, level, name: null, nextChild: 0, root, parent, children: [], parts: [key], isTopic: true, ...own });
    parent.children.push(branch[level]);
  }
  return branch;
}

function group(tree, { topics, name = null }) {
  const members = findAll(tree, topics, 1);
  if (name !== null && typeof name !== "string") throw new Error("Its name must be a text or null.");
  if (members.some(({ level }) => !level || level !== members[0].level)) throw new Error("Only topics of one level below the roots can be grouped.");
  const text = `Grouped ${listing(members.map(called))}`;
  // The members take turns to give their keywords.
  const words = [...new Set(members[0].words.flatMap((_, rank) => members.flatMap((member) => member.words[rank] ?? [])))];
  const parent = addBranch(tree, members[0].level, (level, root) => (
    { key: `${level}: ${root} of ${members.map((member) => member.key)}`, words, defaultLabel: words.slice(0, 3).join(", ") })).at(-1);
  parent.name = name?.trim() || null;
  for (const member of members) {
    remove(member);
    adopt(parent, member);
  }
  return `${text} under ${parent.id} “${parent.name ?? parent.defaultLabel}”.`;
}

const arePaired = (...lists) => lists.every((list) => Array.isArray(list) && list.length > 0 && list.length === lists[0].length);

// Assign the passages at these positions to their `leaves`, for good. Return in words what moved.
function pin(tree, rows, checksums, leaves) {
  // A passage moves with its copies, also with those outside a sample.
  const likeness = (passage) => corpus.copies[passage] || -1 - passage;
  const homes = new Map(rows.map((position, at) => {
    const [passage, leaf] = [passageAt(position, checksums[at]), leaves[at]];
    if (passage === undefined) throw new Error("It was made on other texts than this page holds.");
    if (leaf.children.length) throw new Error(`A ${PASSAGE} can only be assigned to one of the finest topics.`);
    return [likeness(passage), leaf];
  }));
  let nMoved = 0;
  for (let passage = 0; passage < tree.keys.length; passage++) {
    if (!homes.has(likeness(passage))) continue;
    tree.keys[passage] = homes.get(likeness(passage)).key;
    tree.pinned.add(passage);
    nMoved++;
  }
  tree.hasRefiles = true;
  const copies = nMoved > rows.length ? `, with ${count(nMoved - rows.length, "other")} of the same words,` : "";
  return count(rows.length, PASSAGE) + copies;
}

function refile(tree, { rows, topics, checksums, follow }) {
  if (!corpus?.canRefile) throw new Error("This page lacks the texts or the topics that it refiles.");
  if (follow !== false) throw new Error("It also moves similar texts, which only the model can find.");
  if (!arePaired(rows, topics, checksums)) throw new Error("It must list rows, with a topic and a checksum for each.");
  const leaves = topics.map((id) => find(tree, id));
  return `Refiled ${pin(tree, rows, checksums, leaves)} under ${listing([...new Set(leaves)].map(called))}.`;
}

// Each edit replays all earlier ones, so a query's matches are kept.
const searched = new Map();
export const matchesOf = (query) => searched.get(query) ?? searched.set(query, searchPassages(query)).get(query);

function takeMatches(tree, query, leaf) {
  const rows = matchesOf(query).filter((row) => !tree.pinned.has(row));
  if (!rows.length) throw new Error(`No ${PASSAGE} matches “${query}”, apart from any that were assigned by hand.`);
  for (const row of rows) tree.keys[row] = leaf.key;
  tree.hasRefiles = true;
  return `the ${count(rows.length, PASSAGE)} found by “${query}”`;
}

// The new leaf gets a root of its own.
function add(tree, { name, query = null, rows, checksums, parent = "" }) {
  if (!corpus?.canRefile || !corpus[query === null ? "canAdd" : "canQuery"]) throw new Error("This page or its model cannot make such a topic.");
  if (typeof name !== "string" || !name.trim()) throw new Error("A new topic needs a name.");
  if (parent !== "") throw new Error("This page can only add a topic under a new root.");
  if (query === null ? !arePaired(rows, checksums) : typeof query !== "string" || rows) {
    throw new Error("It must have either a query, or rows with a checksum for each.");
  }
  const [bottom, key] = [leavesOf(tree.top)[0].level, tree.nKeys++];
  const leaf = addBranch(tree, bottom + 1, (level, root) => (
    { key: level < bottom ? `${level}: ${root} of ${key}` : key, name: name.trim(), label: name.trim(), words: [], defaultLabel: query ?? "chosen texts" })).at(-1);
  const taken = query === null ? pin(tree, rows, checksums, rows.map(() => leaf)) : takeMatches(tree, query, leaf);
  leaf.size = tree.keys.filter((own) => own === key).length / tree.keys.length;
  tree.added.push({ key, query });
  return `Made topic ${called(leaf)} from ${taken}.`;
}

// Only the model can divide a leaf. Until then the leaf stays, but the ids of its parts are set aside.
function split(tree, { topic: id, n_topics: n = 2 }) {
  const leaf = find(tree, id);
  if (!corpus?.canRefile || !corpus.canAdd) throw new Error("This page or its model cannot split a topic.");
  if (leaf.children.length) throw new Error("Only the finest topics can be split.");
  if (!Number.isInteger(n) || n < 2) throw new Error("A topic must be split into a whole number of topics, from 2 up.");
  const nRows = tree.keys.filter((key) => leaf.parts.includes(key)).length;
  if (nRows < FEWEST_PER_PART * n) throw new Error(`Topic ${called(leaf)} has ${count(nRows, PASSAGE)}, too few for ${n} topics.`);
  const { parent } = leaf;
  leaf.nPending = n;
  parent.nextChild += n;
  parent.children = [...parent.children.filter((child) => child !== leaf), leaf];
  return `Topic ${called(leaf)} will be split into ${n} when the edits are applied.`;
}

// The page must have every text, since it keeps no anchors for the others.
export const canRemoveAnchors = Boolean(corpus?.canRefile && !corpus.isSample && data.canRestructure);
// Return the positions of a leaf's anchors.
export const ownAnchors = (tree, leaf) => [...anchors.keys()].filter((at) => leaf.parts.includes(anchors[at].key) && !tree.removed.has(at));

function removeAnchors(tree, { without }) {
  if (!without) throw new Error("Only the model can count new anchors.");
  if (!canRemoveAnchors) throw new Error("This page lacks the texts or the topics whose anchors it removes.");
  tree.hasRefiles = true;
  return Object.entries(without).map(([id, words]) => {
    const leaf = find(tree, id);
    const removed = ownAnchors(tree, leaf).filter((at) => words.includes(anchors[at].word));
    if (!removed.length) throw new Error(`Topic ${called(leaf)} has no such anchor.`);
    for (const at of removed) tree.removed.add(at);
    return `Removed the ${words.length > 1 ? "anchors" : "anchor"} ${listing(words.map((word) => `“${word}”`))} from ${called(leaf)}.`;
  }).join(" ");
}

const ACTIONS = new Map(Object.entries({ rename, merge, move, drop, group, refile, add, split, set_anchors: removeAnchors }));

// Say what else an edit took away: parents that it left empty, and names.
function losses(before, tree, edit) {
  const isTarget = ({ id }) => edit.topics?.includes(id);
  const gone = before.filter((topic) => tree.byKey.get(topic.key)?.key !== topic.key);
  const emptied = gone.filter((topic) => !lineage(topic).some(isTarget));
  const isNameLost = (topic) => topic.name && tree.byKey.get(topic.key)?.name !== topic.name && !(edit.action === "drop" && isTarget(topic));
  const names = gone.filter((topic) => !emptied.includes(topic) && isNameLost(topic)).map(({ name }) => `“${name}”`);
  return [
    emptied.length > 0 && ` That left ${listing(emptied.map(called))} empty, so ${emptied.length > 1 ? "they were" : "it was"} removed.`,
    names.length > 3 ? ` ${count(names.length, "name")} went too.` : names.length > 0 && ` The ${names.length > 1 ? "names" : "name"} ${listing(names)} went too.`,
  ].filter(Boolean).join("");
}

// If this throws, the tree may be half changed.
export function makeEdit(tree, edit) {
  const [action, before] = [ACTIONS.get(edit?.action), tree.topics];
  if (!action) throw new Error("Its action must be rename, merge, move, drop, group, refile, add, split or set_anchors.");
  if (action !== rename && !data.canRestructure) throw new Error("This page can only rename topics.");
  const text = action(tree, edit);
  tree.log.push(text + losses(before, refresh(tree), edit));
}

// Return a new tree with these edits, or throw an error that names the first that cannot be made.
export function replay(edits) {
  const tree = plant();
  for (const [at, edit] of edits.entries()) {
    try {
      makeEdit(tree, edit);
    } catch (error) {
      throw new Error(`Edit ${at + 1} cannot be made. ${error.message}`, { cause: error });
    }
  }
  return tree;
}
