// Where the chosen topic is in the whole: its path, the roots side by side, and the size of the tree.

import { $, button, element, firstClick, hasFocus } from "./dom.js";
import { count, describe, heading } from "./format.js";
import { choose, on, state } from "./state.js";
import { lineage } from "./tree.js";

function draw() {
  const { chosen, tree } = state;
  const [path, focused] = [lineage(chosen), hasFocus($("trail"))];
  $("trail").replaceChildren(...path.map((topic) => button(
    { onclick: firstClick(() => choose(topic)), "aria-current": topic === chosen ? "location" : undefined },
    heading(topic),
  )));
  if (focused) $("trail").lastChild.focus();

  // The list offers the same by keyboard.
  $("strip").replaceChildren(...tree.top.children.map((topic) => element("div", {
    class: !path[1] || topic === path[1] ? "current" : undefined, title: describe(topic), onclick: () => choose(topic),
    style: { "--hue": topic.hue, "flex-grow": 100 * topic.size },
  })));

  const widths = [];
  for (const { depth } of tree.topics) widths[depth] = (widths[depth] ?? 0) + 1;
  const levels = widths.length > 1 ? ` on ${widths.length} levels: ${widths.join(" › ")}` : "";
  $("summary").textContent = count(tree.topics.length, "topic") + levels;
}

export function startTrail() {
  on(["edits", "choice"], draw);
  draw();
}
