// The four edits. Each must give the ids, names and sizes that hitopic.edit.apply gives in Python.

import { data } from "./data.js";
import { total } from "./format.js";
import { leavesOf, lineage, plant, refresh } from "./tree.js";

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
  for (const [id, name] of Object.entries(names)) {
    if (name !== null && typeof name !== "string") throw new Error(`The name of topic ${id} must be a text or null.`);
    find(tree, id).name = name || null;
  }
}

function merge(tree, { topics }) {
  const [first, ...others] = findAll(tree, topics, 2);
  if (others.some((other) => other.level !== first.level)) throw new Error("Only topics of one level can be merged.");
  for (const other of others) {
    first.name ??= other.name;
    first.size += other.size;
    first.parts.push(...other.parts);
    for (const child of other.children) adopt(first, child);
    remove(other);
  }
}

function move(tree, edit) {
  const [topic, parent] = [find(tree, edit.topic), find(tree, edit.parent)];
  if (parent.level !== topic.level - 1) throw new Error("A parent must be one level above its child.");
  if (parent === topic.parent) return;
  remove(topic);
  adopt(parent, topic);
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
}

const ACTIONS = new Map(Object.entries({ rename, merge, move, drop }));

// Return a new tree with these edits, or throw an error that names the first that cannot be made.
export function replay(edits) {
  const tree = plant();
  for (const [at, edit] of edits.entries()) {
    try {
      const action = ACTIONS.get(edit?.action);
      if (!action) throw new Error("Its action must be rename, merge, move or drop.");
      if (action !== rename && !data.canRestructure) throw new Error("This page can only rename topics.");
      action(tree, edit);
    } catch (error) {
      throw new Error(`Edit ${at + 1} cannot be made. ${error.message}`, { cause: error });
    }
    refresh(tree);
  }
  return tree;
}

export function describeEdit(edit) {
  if (edit.action === "merge") return `Merged ${edit.topics.slice(1).join(", ")} into ${edit.topics[0]}`;
  if (edit.action === "move") return `Moved ${edit.topic} under ${edit.parent}`;
  if (edit.action === "drop") return `Dropped ${edit.topics.join(", ")}`;
  return Object.entries(edit.names).map(([id, name]) => (name ? `Named ${id} “${name}”` : `Cleared the name of ${id}`)).join("; ");
}
