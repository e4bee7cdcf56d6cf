// The edits. Each must give the ids, names and counts that hitopic.edit.apply gives in Python.
// Each returns a sentence that says what it did.

import { corpus, data } from "./data.js";
import { count, listing, total } from "./format.js";
import { leavesOf, lineage, plant, refresh } from "./tree.js";

const called = (topic) => `${topic.id} “${topic.label}”`;

function find(tree, id) {
  if (!tree.byId.has(id)) throw new Error(`This tree has no topic ${JSON.stringify(id)}.`);
  return tree.byId.get(id);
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

function adopt(parent, topic) {
  renumber(topic, `${parent.id}.${parent.nextChild++}`);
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
  for (const leaf of kept) leaf.size /= rest;
  tree.outside /= rest;
  tree.hasDrops = true;
  return `Dropped ${listing(dropped.map(called))}.`;
}

function group(tree, { topics, name = null }) {
  const members = findAll(tree, topics, 1);
  if (data.nextRoot === null) throw new Error("This page cannot make a new root.");
  if (name !== null && typeof name !== "string") throw new Error("Its name must be a text or null.");
  if (members.some(({ level }) => !level || level !== members[0].level)) throw new Error("Only topics of one level below the roots can be grouped.");
  const [text, root] = [`Grouped ${listing(members.map(called))}`, tree.top.nextChild];
  // The members take turns to give their keywords.
  const words = [...new Set(members[0].words.flatMap((_, rank) => members.flatMap((member) => member.words[rank] ?? [])))];
  let parent = tree.top;
  for (let level = 0; level < members[0].level; level++) {
    const key = `${level}: ${root} of ${members.map((member) => member.key)}`;
    const id = level ? `${parent.id}.${parent.nextChild++}` : String(parent.nextChild++);
    const made = { key, id, level, name: null, nextChild: 0, words, defaultLabel: words.slice(0, 3).join(", "), root, parent, children: [], parts: [key], isTopic: true };
    parent.children.push(made);
    parent = made;
  }
  parent.name = name?.trim() || null;
  for (const member of members) {
    remove(member);
    adopt(parent, member);
  }
  return `${text} under ${parent.id} “${parent.name ?? parent.defaultLabel}”.`;
}

function refile(tree, { rows, topics, checksums, follow }) {
  if (!corpus?.canRefile) throw new Error("This page lacks the documents or the topics that it refiles.");
  if (follow !== false) throw new Error("It also moves similar documents, which only the model can find.");
  if (![rows, topics, checksums].every((list) => Array.isArray(list) && list.length > 0 && list.length === rows.length)) {
    throw new Error("It must list rows, with a topic and a checksum for each.");
  }
  const held = new Map(corpus.positions.map((position, row) => [position, row]));
  // A row moves with its copies, also with those outside a sample.
  const likeness = (row) => corpus.copies[row] || -1 - row;
  const homes = new Map(rows.map((position, at) => {
    const [row, leaf] = [held.get(position), find(tree, topics[at])];
    if (row === undefined || corpus.checksums[row] !== checksums[at]) throw new Error("It was made on other documents than this page holds.");
    if (leaf.children.length) throw new Error("Documents can only be filed under the finest topics.");
    return [likeness(row), leaf];
  }));
  let nMoved = 0;
  for (let row = 0; row < tree.keys.length; row++) {
    if (!homes.has(likeness(row))) continue;
    tree.keys[row] = homes.get(likeness(row)).key;
    nMoved++;
  }
  tree.hasRefiles = true;
  const copies = nMoved > rows.length ? `, with ${count(nMoved - rows.length, "other")} of the same words,` : "";
  return `Refiled ${count(rows.length, "document")}${copies} under ${listing([...new Set(homes.values())].map(called))}.`;
}

const ACTIONS = new Map(Object.entries({ rename, merge, move, drop, group, refile }));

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

// Return a new tree with these edits, or throw an error that names the first that cannot be made.
export function replay(edits) {
  const tree = plant();
  for (const [at, edit] of edits.entries()) {
    try {
      const [action, before] = [ACTIONS.get(edit?.action), tree.topics];
      if (!action) throw new Error("Its action must be rename, merge, move, drop, group or refile.");
      if (action !== rename && !data.canRestructure) throw new Error("This page can only rename topics.");
      const text = action(tree, edit);
      tree.log.push(text + losses(before, refresh(tree), edit));
    } catch (error) {
      throw new Error(`Edit ${at + 1} cannot be made. ${error.message}`, { cause: error });
    }
  }
  return tree;
}
