// The parts that the cards of the opening view are made of.

import { corpus } from "./data.js";
import { button, element, firstClick, note, span } from "./dom.js";
import { outOf, percent, whole } from "./format.js";
import { pictureButton } from "./picture.js";
import { quoteOf } from "./quotes.js";
import { choose, rowsIn, setView } from "./state.js";

export const LISTED = 5;
// What the reader has picked in the menus, and how many findings they have asked each card for.
const [picked, lengths] = [{}, {}];

export const shareOf = (part) => part.share ?? part.count / part.total;
// Only a tensor's rates have a `unit`. They may be estimates, so they give no count of their own.
export const share = (part, unit) => `${percent(shareOf(part))} (${unit ? `in ${whole(part.total)} ${unit}` : outOf(part.count, part.total)})`;
export const bar = (value, most) => span("plot", element("span", { class: "bar", style: { "--length": `${(100 * value) / (most || 1)}%` } }));
export const h3 = (...text) => element("h3", {}, text);

export function card(name, title, ...content) {
  const node = element("section", { class: `card ${name}` }, element("div", { class: "head" }, title), content);
  if (node.querySelector(".plot")) node.prepend(pictureButton());
  return node;
}

// Return the lines that `draw` makes of the first items, with a link to more, or else the text `ifNone`.
export function listOf(name, items, draw, ifNone) {
  const n = lengths[name] ?? LISTED;
  const more = () => {
    lengths[name] = 2 * n;
    setView({});
  };
  if (!items.length) return note(ifNone);
  return [draw(items.slice(0, n)), items.length > n && button({ id: `more-${name}`, class: "link tool", onclick: more }, `Show more (${whole(items.length)} in all)`)];
}

// The quote comes from a row that `isQuoted`, and `weigh` favours some passages. A click opens the topic, with any `filters`.
export function finding(topic, picture, figure, text, { isQuoted, weigh, filters } = {}) {
  const quote = corpus && quoteOf(topic, rowsIn().of(topic), isQuoted, weigh);
  return button({ class: "finding", "data-id": topic.id, style: { "--hue": topic.hue }, onclick: firstClick(() => choose(topic, filters && { filters })) },
    span("name", span("id", topic.id), " ", element("bdi", {}, topic.label)), picture, span("number strong", figure),
    quote && span("quote", "“", element("bdi", {}, quote), "”"), text && span("note", text));
}

// Return the option that the reader has picked, and the control that picks another. Each option has a `title`.
export function menu(name, label, options) {
  const chosen = options.find(({ title }) => title === picked[name]) ?? options[0];
  const onchange = ({ target }) => {
    picked[name] = options[target.selectedIndex].title;
    setView({});
  };
  if (options.length === 1) return [chosen, note(chosen.title)];
  return [chosen, [
    element("select", { id: `by-${name}`, class: "control", "aria-label": label, onchange }, options.map((each) => element("option", { selected: each === chosen || undefined }, each.title))),
    span("note on-paper", chosen.title),
  ]];
}
