// Where the chosen topic is in the whole: its path, the size of the tree, and what the file holds.

import { corpus, data } from "./data.js";
import { $, button, firstClick, hasFocus } from "./dom.js";
import { count, heading, listing, outOf } from "./format.js";
import { choose, on, state } from "./state.js";
import { lineage, shownFor } from "./tree.js";

function draw() {
  const { chosen, tree } = state;
  const focused = hasFocus($("trail"));
  $("trail").replaceChildren(...lineage(chosen).map((topic) => button(
    { onclick: firstClick(() => choose(topic)), "aria-current": topic === chosen ? "location" : undefined },
    topic !== chosen && shownFor(topic, chosen) !== topic ? topic.id : heading(topic),
  )));
  if (focused) $("trail").lastChild.focus();

  const widths = [];
  for (const { depth } of tree.topics) widths[depth] = (widths[depth] ?? 0) + 1;
  const levels = widths.length > 1 ? ` on ${widths.length} levels: ${widths.join(" › ")}` : "";
  $("summary").textContent = count(tree.topics.length, "topic") + levels;
}

function holds() {
  if (!corpus) return data.texts.length ? `This file holds the start of ${count(data.texts.length, "text")}.` : "";
  const [nHeld, nAll] = [corpus.texts.length, state.tree.top.fullCount];
  const leftOut = corpus.leftOut.length ? ` Left out as text: ${listing(corpus.leftOut)}.` : "";
  if (!corpus.hasTexts) return `This file holds the topics and metadata of ${count(nAll, "row")}, but no texts.${leftOut}`;
  if (corpus.isSample) return `This file holds a random sample of ${outOf(nHeld, nAll)} texts; counts are of all.${leftOut}`;
  return `This file holds ${count(nAll, "text")} in full.${leftOut}`;
}

export function startTrail() {
  $("holds").textContent = holds();
  document.body.classList.toggle("corpus", Boolean(corpus));
  on(["edits", "choice"], draw);
}
