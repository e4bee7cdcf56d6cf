// Where the chosen topic is in the whole: its path, the size of the tree, and what the file holds.

import { corpus } from "./data.js";
import { $, button, firstClick, hasFocus } from "./dom.js";
import { count, heading, outOf } from "./format.js";
import { choose, on, state } from "./state.js";
import { lineage } from "./tree.js";

function draw() {
  const { chosen, tree } = state;
  const focused = hasFocus($("trail"));
  $("trail").replaceChildren(...lineage(chosen).map((topic) => button(
    { onclick: firstClick(() => choose(topic)), "aria-current": topic === chosen ? "location" : undefined },
    heading(topic),
  )));
  if (focused) $("trail").lastChild.focus();

  const widths = [];
  for (const { depth } of tree.topics) widths[depth] = (widths[depth] ?? 0) + 1;
  const levels = widths.length > 1 ? ` on ${widths.length} levels: ${widths.join(" › ")}` : "";
  $("summary").textContent = count(tree.topics.length, "topic") + levels;
}

function holds() {
  const [nHeld, nAll] = [corpus.texts.length, state.tree.top.fullCount];
  if (!corpus.hasTexts) return `This file holds the topics and metadata of ${count(nAll, "document")}, but no texts.`;
  if (corpus.isSample) return `This file holds a random sample of ${outOf(nHeld, nAll)} texts; counts are of all.`;
  return `This file holds the full text of ${count(nAll, "document")}.`;
}

export function startTrail() {
  if (corpus) $("holds").textContent = holds();
  document.body.classList.toggle("corpus", Boolean(corpus));
  on(["edits", "choice"], draw);
}
