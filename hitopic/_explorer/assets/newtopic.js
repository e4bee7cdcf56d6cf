// Making a topic from the search, or from texts that the reader has chosen.

import { corpus, data } from "./data.js";
import { askText } from "./dialog.js";
import { button, element, firstClick, note } from "./dom.js";
import { matchesOf } from "./edits.js";
import { count, whole } from "./format.js";
import { PASSAGE, byPassage, cite, rowOf } from "./passages.js";
import { choose, isSearching, state } from "./state.js";
import { leavesOf } from "./tree.js";
import { addEdit } from "./undo.js";

const canMakeRoot = Boolean(corpus?.canRefile && data.canRestructure && data.nextRoot !== null);
const [canAdd, canQuery] = [canMakeRoot && corpus.canAdd, canMakeRoot && corpus.canQuery];
const SAMPLED = "This page counts only the matches in its sample; the others join when the edits are applied.";
const SIMILAR = `Similar ${PASSAGE}s join when the edits are applied to the model, also in later data.`;

// The choice lasts while the reader moves among topics and searches.
const chosen = new Set();

// Return whether the topic was made. It is then shown whole, without the search.
function add(edit) {
  if (!addEdit([], () => ({ action: "add", ...edit }))) return false;
  choose(state.tree.byKey.get(state.tree.nKeys - 1), { query: "" });
  return true;
}

function fromSearch() {
  const query = state.query.trim();
  const matches = matchesOf(query);
  const taken = matches.filter((passage) => !state.tree.pinned.has(passage));
  const [nTaken, nTexts] = [taken.length, new Set(taken.map((passage) => rowOf[passage])).size];
  const hint = [
    `The ${byPassage ? "passages that match" : "matches of"} “${query}” leave their present topics for this one, and so will those in later data.`,
    byPassage && "A passage must match by itself, so a text that has the words far apart does not count.",
    state.filters.size > 0 && "The filters are no part of it.",
    state.isWide && "It reads only the texts, and no other column.",
    nTaken < matches.length && `The ${whole(matches.length - nTaken)} that you assigned by hand will stay.`,
    !corpus.pinned && "Any that were assigned by hand before this page was written will stay, but it cannot tell which.",
    corpus.isSample && SAMPLED,
  ].filter(Boolean).join(" ");
  askText({ title: `New topic from ${count(nTexts, "text")}`, hint, field: "Name", action: "Make topic", placeholder: `Name, such as “${query}”` },
    (name) => add({ name: name || query, query }));
}

function fromChosen() {
  const rows = [...chosen].sort((a, b) => a - b);
  const question = { title: `New topic from ${count(rows.length, PASSAGE)}`, hint: `${SIMILAR} About ten are enough.`, field: "Name", action: "Make topic", placeholder: "Name" };
  askText(question, (name) => {
    // The edit redraws the texts, so the choice ends first.
    chosen.clear();
    const edit = { name: name || "New topic", ...cite(rows) };
    if (!add(edit)) for (const row of rows) chosen.add(row);
  });
}

const canSaveSearch = () => canQuery && isSearching() && (byPassage ? state.hits.rows : matchesOf(state.query.trim())).length > 0;

// Return what the key for a new topic does now, if anything.
export const newTopicCommand = () => (chosen.size ? fromChosen : canSaveSearch() ? fromSearch : undefined);

export const searchButtons = () => canSaveSearch() && element("div", { class: "actions" },
  button({ id: "save-search", class: "control", title: "Keep this search as a topic. Key: n", "aria-keyshortcuts": "n", onclick: firstClick(fromSearch) }, "New topic"));

// The box that chooses these passages of a text. `draw` redraws the texts.
export function chooser(passages, at, draw) {
  const isChosen = passages.some((passage) => chosen.has(passage));
  const toggle = () => draw(passages.forEach((passage) => chosen[isChosen ? "delete" : "add"](passage)));
  return canAdd && [
    element("label", { class: "link choose", title: "Choose it for a new topic" },
      element("input", { id: `choose-${at}`, type: "checkbox", checked: isChosen ? "" : undefined, onchange: toggle }), " Choose"),
    isChosen && element("span", { class: "actions chosen" },
      button({ id: `new-${at}`, class: "control", title: "Key: n", "aria-keyshortcuts": "n", onclick: firstClick(fromChosen) }, `New topic from ${whole(chosen.size)} chosen`),
      chosen.size > 1 && button({ class: "link", onclick: () => draw(chosen.clear()) }, "Choose none")),
  ];
}

// Say which queries a topic keeps, and what will happen to it when the edits are applied.
export function origins(topic) {
  const parts = leavesOf(topic).flatMap((leaf) => leaf.parts);
  const own = state.tree.added.filter(({ key }) => parts.includes(key));
  const isNew = ({ key }) => key >= data.topics.length;
  return [
    own.map(({ query }) => query !== null && note("It takes whatever matches ", element("code", { dir: "auto" }, query), ", also in later data.")),
    own.some(({ query }) => query === null) && note(SIMILAR),
    corpus?.isSample && own.some((each) => isNew(each) && each.query !== null) && note(SAMPLED),
    topic.nPending && note(`It will be split into ${topic.nPending} topics when the edits are applied. Until then it cannot be edited.`),
  ];
}
