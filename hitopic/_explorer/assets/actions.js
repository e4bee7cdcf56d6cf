// What the reader can do to a topic or to texts.

import { anchorsIn, homeOf, isWithin } from "./counts.js";
import { corpus, data } from "./data.js";
import { askConsent, askText, askTopic, askTopics } from "./dialog.js";
import { button, element, firstClick, note } from "./dom.js";
import { FEWEST_PER_PART } from "./edits.js";
import { count, heading } from "./format.js";
import { PASSAGE, byPassage, cite, textOf } from "./passages.js";
import { state } from "./state.js";
import { descendants, leavesOf, lineage } from "./tree.js";
import { addEdit } from "./undo.js";

const atLevel = (level) => state.tree.topics.filter((topic) => topic.level === level && !topic.nPending);
const peers = (topic) => atLevel(topic.level).filter((other) => other !== topic);
const otherParents = (topic) => atLevel(topic.level - 1).filter((other) => other !== topic.parent);

// Offer first the topics that share the most keywords with this one, and then its nearest relatives.
function likeliest(topics, topic) {
  const shared = (other) => other.words.filter((word) => topic.words.includes(word)).length;
  const kinship = (other) => lineage(other).filter((ancestor) => lineage(topic).includes(ancestor)).length;
  return topics.sort((a, b) => shared(b) - shared(a) || kinship(b) - kinship(a));
}

export const mergeInto = (topic, other) => addEdit([other, topic], (...topics) => ({ action: "merge", topics }));
export const moveUnder = (topic, parent) => addEdit([topic, parent], (id, parentId) => ({ action: "move", topic: id, parent: parentId }));
const drop = (topic) => addEdit([topic], (...topics) => ({ action: "drop", topics }));

function rename(topic) {
  const question = {
    title: `Rename ${heading(topic)}`, hint: "With no name, a topic shows its first keywords.", field: "Name",
    action: "Rename", value: topic.name ?? "", placeholder: topic.defaultLabel,
  };
  askText(question, (name) => name === (topic.name ?? "") || addEdit([topic], (id) => ({ action: "rename", names: { [id]: name || null } })));
}

function merge(topic) {
  const question = {
    title: `Merge ${heading(topic)} into…`, field: "Topic to merge into", action: "Merge",
    hint: "The topic that you pick keeps its id, and gets all of this one. Similar topics come first.",
  };
  askTopic(question, likeliest(peers(topic), topic), (other) => mergeInto(topic, other));
}

function move(topic) {
  const question = {
    title: `Move ${heading(topic)} under…`, field: "New parent", action: "Move",
    hint: "The topic and all below it get new ids. Similar parents come first.",
  };
  askTopic(question, likeliest(otherParents(topic), topic), (parent) => moveUnder(topic, parent));
}

function group(topic) {
  const question = {
    title: `Group ${heading(topic)} with…`, field: "Topics to group it with", action: "Next",
    hint: "Pick any number of topics, or none. They get a new parent of their own.",
  };
  askTopics(question, likeliest(peers(topic), topic), (others) => askText(
    { title: `Name the group of ${count(others.length + 1, "topic")}`, hint: "With no name, it shows keywords.", field: "Name", action: "Group" },
    (name) => addEdit([topic, ...others], (...topics) => ({ action: "group", topics, name: name || null }))));
}

// After a drop, the parent's button takes the place of this one. The question keeps a second tap from it.
function askToDrop(topic) {
  const below = topic.children.length ? `So do the ${count(descendants(topic).length, "topic")} below it. ` : "";
  const rows = corpus ? `Its ${count(topic.fullCount, "text")} will ${byPassage ? "keep only their other topics" : "have no topic"}. ` : "";
  askConsent({ title: `Drop ${heading(topic)}?`, hint: `It leaves the tree. ${below}${rows}Undo brings it back.`, action: "Drop" }, () => drop(topic));
}

export const canRefile = Boolean(corpus?.canRefile && data.canRestructure);

// Return how many passages move with these, because the model cannot tell them apart.
function countCopies(passages) {
  const sets = new Set(passages.map((passage) => corpus.copies[passage]));
  return corpus.copies.filter((set) => set && sets.has(set)).length - passages.filter((passage) => corpus.copies[passage]).length;
}

// A refiling changes a passage's own leaf, and leaves its anchors as they are.
function anchorWarning(passages) {
  const words = new Set(passages.flatMap((passage) => anchorsIn(state.tree, passage)).filter(({ leaf, word }) => word && state.chosen.isTopic && isWithin(leaf, state.chosen)).map(({ word }) => `“${word}”`));
  return words.size ? `A passage still mentions this topic while it holds ${[...words].slice(0, 3).join(" or ")}, unless you remove that anchor. ` : "";
}

export function refile(passages) {
  const [home, nCopies] = [homeOf(state.tree, passages[0]), countCopies(passages)];
  const chosen = passages.length > 1 ? count(passages.length, PASSAGE) : `this ${PASSAGE}`;
  const copies = `${count(nCopies, "other")} with the same words`;
  const question = {
    title: `Refile ${chosen}${nCopies ? ` and ${copies}` : ""} under…`, field: "Topic to refile under",
    action: passages.length + nCopies > 1 ? `Refile ${count(passages.length + nCopies, PASSAGE)}` : "Refile",
    hint: [
      byPassage && passages.length === 1 && `“${textOf(passages[0])}” `,
      nCopies && "The model cannot tell those apart, so they move too, whatever the search and the filters. ", anchorWarning(passages), "Similar topics come first.",
    ].filter(Boolean).join(""),
  };
  const leaves = leavesOf(state.tree.top).filter((leaf) => !leaf.nPending && (leaf !== home || passages.some((passage) => homeOf(state.tree, passage) !== home)));
  askTopic(question, likeliest(leaves, home), (leaf) => addEdit([leaf], (id) => {
    const { rows, checksums } = cite(passages);
    return { action: "refile", rows, topics: rows.map(() => id), checksums, follow: false };
  }));
}

// Call `answer` with one of a text's passages. If it has several, the reader says which.
export function pickPassage(passages, answer) {
  if (passages.length === 1) return answer(passages[0]);
  const options = passages.map((passage) => ({ passage, id: `passage-${passage}`, label: textOf(passage), name: null, words: [], hue: state.chosen.hue }));
  return askTopic({ title: "Which passage?", hint: "", field: "Passage", action: "Next", placeholder: "Type a word" }, options, ({ passage }) => answer(passage));
}

function split(topic) {
  const question = {
    title: `Split ${heading(topic)} into how many topics?`, field: "Number of topics", action: "Ask to split", value: "2", inputMode: "numeric",
    hint: "The model finds them when your edits are applied. They take this topic’s place, with new ids and names.",
  };
  askText(question, (text) => addEdit([topic], (id) => ({ action: "split", topic: id, n_topics: Number(text.normalize("NFKC")) })));
}

const canSplit = (topic) => canRefile && corpus.canAdd && !topic.children.length && topic.fullCount >= 2 * FEWEST_PER_PART;
const leavesOthers = (topic) => leavesOf(topic).length < leavesOf(state.tree.top).length;

// A button does what `click` does, if that differs from what the key does.
export const ACTIONS = [
  { id: "rename", text: "Rename", keys: ["r", "F2"], run: rename, isPossible: () => true },
  { id: "merge", text: "Merge", keys: ["m"], run: merge, isPossible: (topic) => data.canRestructure && peers(topic).length > 0 },
  { id: "move", text: "Move", keys: ["v"], run: move, isPossible: (topic) => data.canRestructure && otherParents(topic).length > 0 },
  { id: "group", text: "Group", keys: ["g"], run: group, isPossible: (topic) => data.canRestructure && data.nextRoot !== null && topic.level > 0 },
  { id: "split", text: "Split", keys: ["s"], run: split, isPossible: canSplit },
  { id: "drop", text: "Drop", keys: ["Delete"], run: drop, click: askToDrop, isPossible: (topic) => data.canRestructure && leavesOthers(topic) },
].map((action) => ({ ...action, isPossible: (topic) => !topic.nPending && action.isPossible(topic) }));

export function actionButtons(topic) {
  const buttons = ACTIONS.filter((action) => action.isPossible(topic)).map(({ id, text, keys, run, click = run }) => button(
    { id, class: "control", title: `Key: ${keys[0]}`, "aria-keyshortcuts": keys.join(" "), onclick: firstClick(() => click(topic)) }, text));
  return [
    element("div", { class: "actions", role: "group", "aria-label": "Edit this topic" }, buttons),
    !data.canRestructure && note("Some topics were taken out of this tree, so it can only be renamed."),
  ];
}
