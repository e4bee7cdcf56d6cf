// The pane of the chosen topic.

import { actionButtons } from "./actions.js";
import { bars, charts } from "./charts.js";
import { data } from "./data.js";
import { documents, offerMore } from "./documents.js";
import { $, button, element, hasFocus, note, span } from "./dom.js";
import { describeEdit } from "./edits.js";
import { count, describe, percent } from "./format.js";
import { word } from "./marks.js";
import { row } from "./row.js";
import { search } from "./search.js";
import { on, state } from "./state.js";
import { leavesOf } from "./tree.js";

const LISTED_LEAVES = 12;

function introduction({ top }) {
  const leaves = leavesOf(top).sort((a, b) => b.size - a.size);
  return [
    element("h2", { id: "name" }, top.label),
    note("Choose a topic to read it, and to rename, merge, move or drop it."),
    state.edits.length > 0 && [
      element("h3", {}, "Your edits"),
      element("ol", {}, state.edits.map((edit) => element("li", {}, describeEdit(edit)))),
      note("Download them, and pass the file to hitopic.edit.apply to change the model."),
    ],
    element("h3", {}, "Largest of the finest topics"),
    leaves.slice(0, LISTED_LEAVES).map((topic) => row(topic, { type: "button" }, { tag: "button" })),
  ];
}

function searchButton(text) {
  const onclick = () => {
    search(text);
    $("search").focus();
  };
  return button({ title: "Find this word in other topics", onclick }, word(text));
}

function keywords(topic) {
  const parts = topic.parts.map((key) => data.topics[key]);
  const anchors = [...new Set(parts.flatMap((part) => part.anchors))];
  const table = ({ words, weights }) => bars(words.map((label, at) => ({ label, value: weights[at] })), searchButton);
  return [
    element("h3", {}, "Keywords"),
    note("Ranked by how well they describe the topic. A bar is the word’s weight.",
      topic.isChanged && " They are from before your edits; applying those in Python renews them."),
    parts.map((part) => [parts.length > 1 && element("h4", {}, `From ${part.id}`), table(part)]),
    anchors.length > 0 && [element("h3", {}, "Anchor words"), element("div", { class: "chips" }, anchors.map(searchButton))],
  ];
}

function description(topic) {
  const below = topic.children.length ? ` · ${count(topic.children.length, "subtopic")}` : "";
  const fittedId = data.topics[topic.key].id;
  return [
    span("id", `Topic ${topic.id}`, fittedId !== topic.id && `, was ${fittedId}`),
    element("h2", { id: "name", dir: "auto" }, topic.label),
    note(`${percent(topic.size)} of the data · level ${topic.level}${below}`),
    actionButtons(topic),
    keywords(topic),
    charts(topic),
    documents(topic),
  ];
}

function draw({ change } = {}) {
  const [pane, { chosen, tree }] = [$("detail"), state];
  const focused = hasFocus(pane) && document.activeElement;
  pane.replaceChildren(element("div", { style: { "--hue": chosen.hue } }, chosen.id ? description(chosen) : introduction(tree)));
  offerMore(pane);
  if (focused) ($(focused.id) ?? pane).focus({ preventScroll: true });
  if (change !== "choice") return;
  pane.scrollTop = 0;
  // A row of the list is read out when it gets the focus.
  if (!hasFocus($("list"))) $("announcement").textContent = chosen.id ? describe(chosen) : chosen.label;
}

export function startDetail() {
  on(["edits", "choice"], draw);
  new ResizeObserver(() => offerMore($("detail"))).observe($("detail"));
  draw();
}
