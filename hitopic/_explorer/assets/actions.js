// What the reader can do to a topic: rename, merge, move and drop.

import { data } from "./data.js";
import { askText, askTopic } from "./dialog.js";
import { button, element, firstClick, note } from "./dom.js";
import { heading } from "./format.js";
import { state } from "./state.js";
import { leavesOf, lineage } from "./tree.js";
import { addEdit } from "./undo.js";

const atLevel = (level) => state.tree.topics.filter((topic) => topic.level === level);
const peers = (topic) => atLevel(topic.level).filter((other) => other !== topic);
const otherParents = (topic) => atLevel(topic.level - 1).filter((other) => other !== topic.parent);

// Offer first the topics that share the most keywords with this one, and then its nearest relatives.
function likeliest(topics, topic) {
  const shared = (other) => other.words.filter((word) => topic.words.includes(word)).length;
  const kinship = (other) => lineage(other).filter((ancestor) => lineage(topic).includes(ancestor)).length;
  return topics.sort((a, b) => shared(b) - shared(a) || kinship(b) - kinship(a));
}

function rename(topic) {
  const question = {
    title: `Rename ${heading(topic)}`, hint: "With no name, a topic shows its first keywords.", field: "Name",
    action: "Rename", value: topic.name ?? "", placeholder: data.topics[topic.key].defaultLabel,
  };
  askText(question, (name) => name === (topic.name ?? "") || addEdit({ action: "rename", names: { [topic.id]: name || null } }));
}

function merge(topic) {
  const question = {
    title: `Merge ${heading(topic)} into…`, field: "Topic to merge into", action: "Merge",
    hint: "The topic that you pick keeps its id, and gets all of this one. Similar topics come first.",
  };
  askTopic(question, likeliest(peers(topic), topic), (other) => addEdit({ action: "merge", topics: [other.id, topic.id] }));
}

function move(topic) {
  const question = {
    title: `Move ${heading(topic)} under…`, field: "New parent", action: "Move",
    hint: "The topic and all below it get new ids. Similar parents come first.",
  };
  askTopic(question, likeliest(otherParents(topic), topic), (parent) => addEdit({ action: "move", topic: topic.id, parent: parent.id }));
}

const drop = (topic) => addEdit({ action: "drop", topics: [topic.id] });
const leavesOthers = (topic) => leavesOf(topic).length < leavesOf(state.tree.top).length;

export const ACTIONS = [
  { id: "rename", text: "Rename", keys: ["r", "F2"], run: rename, isPossible: () => true },
  { id: "merge", text: "Merge", keys: ["m"], run: merge, isPossible: (topic) => data.canRestructure && peers(topic).length > 0 },
  { id: "move", text: "Move", keys: ["v"], run: move, isPossible: (topic) => data.canRestructure && otherParents(topic).length > 0 },
  { id: "drop", text: "Drop", keys: ["Delete"], run: drop, isPossible: (topic) => data.canRestructure && leavesOthers(topic) },
];

export function actionButtons(topic) {
  const buttons = ACTIONS.filter((action) => action.isPossible(topic)).map(({ id, text, keys, run }) => button(
    { id, class: "control", title: `Key: ${keys[0]}`, "aria-keyshortcuts": keys.join(" "), onclick: firstClick(() => run(topic)) }, text));
  return [
    element("div", { class: "actions", role: "group", "aria-label": "Edit this topic" }, buttons),
    !data.canRestructure && note("Some topics were taken out of this tree, so it can only be renamed."),
  ];
}
