// A topic as one line of a list.

import { element, firstClick, span } from "./dom.js";
import { amount } from "./format.js";
import { choose } from "./state.js";

export function row(topic, attributes, { tag = "div", before, after, depth = topic.depth } = {}) {
  const style = { "--hue": topic.hue, "--depth": depth };
  const shared = { class: topic.count === 0 ? "row few" : "row", topic, style, "data-id": topic.id, title: topic.words.join(", ") };
  return element(tag, { ...shared, onclick: firstClick(() => choose(topic)), ...attributes }, before, topic.isTopic && span("id", topic.id),
    " ", span(topic.name === null ? "label" : "label named", topic.label), " ", topic.nPending && span("note unbroken", "to be split "), topic.size !== undefined && span("number", amount(topic)), after);
}
