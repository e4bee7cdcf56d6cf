// One topic in the map, and how much room its label needs. The sizes are in pixels, and follow style.css.

import { button, element, firstClick, span } from "./dom.js";
import { amount, count, describe } from "./format.js";
import { word, wordList } from "./marks.js";
import { choose, state } from "./state.js";

// An inner tile lies inside its parent's. `gap` parts a tile from the next.
export const OUTER = { name: "outer", font: "600 14px", line: 18.2, padding: 7, gap: 4, widths: new Map() };
export const INNER = { name: "inner", font: "400 12px", line: 15.6, padding: 5, gap: 2, widths: new Map() };
// The line with the id and the size, and the room that those take beside the label of a low tile.
const [ID_LINE, BESIDE_LABEL] = [24, 110];
// A longer name is cut; the list and the topic's own pane show all of it.
const MOST_LINES = 3;

const ruler = document.createElement("canvas").getContext("2d");
const family = getComputedStyle(document.body).fontFamily;

// Measuring is the slowest part of drawing many tiles, so each text is measured once.
function textWidth(text, { font, widths }) {
  if (!widths.has(text)) {
    ruler.font = `${font} ${family}`;
    widths.set(text, ruler.measureText(text).width);
  }
  return widths.get(text);
}

// Return the number of lines of a label, or Infinity if one of its words is too wide.
function wrap(label, kind, width) {
  const fits = (text) => textWidth(text, kind) < width - kind.gap - 2 * kind.padding;
  const lines = [];
  for (const piece of label.split(" ")) {
    if (!fits(piece)) return Infinity;
    if (lines.length && fits(`${lines.at(-1)} ${piece}`)) lines.push(`${lines.pop()} ${piece}`);
    else lines.push(piece);
  }
  return lines.length;
}

const bandLines = (topic, kind, width) => Math.min(MOST_LINES, wrap(topic.label, kind, width - (kind === OUTER ? BESIDE_LABEL : 0)));

// The height that a topic needs with its id above its label, and as a band, which has no line for the id.
export const tileHeight = (topic, kind, width) => ID_LINE + kind.gap + kind.line * wrap(topic.label, kind, width);
export const bandHeight = (topic, kind, width) => 3 * kind.gap + kind.line * bandLines(topic, kind, width) + 2;

export function tile(topic, kind, [x, y, width, height], { hasChildrenInside = false, length } = {}) {
  const needed = tileHeight(topic, kind, width);
  const [isBand, spare] = [height < needed, Math.floor((height - needed - kind.gap) / kind.line)];
  const label = topic.name === null ? wordList(topic.label.split(", ")) : word(topic.label);
  const rest = topic.words.filter((each) => !topic.label.split(", ").includes(each));
  const hidesChildren = kind === OUTER && topic.children.length > 0 && !hasChildrenInside;
  const facts = [width > 72 + 8 * topic.id.length && amount(topic), hidesChildren && width > 220 && count(topic.children.length, "subtopic")].filter(Boolean);
  const lines = (name, n, words) => element("span", { class: name, style: { "--lines": n } }, words);
  const content = isBand
    ? [kind === OUTER && span("id", topic.id), lines("label", MOST_LINES, label), kind === OUTER && span("number", amount(topic))]
    : [span("id", topic.id, span("number", facts.map((fact) => ` · ${fact}`))), span("label", label),
      !hasChildrenInside && spare > 0 && width > 110 && lines("rest", spare, wordList(rest))];
  return button({
    class: `tile ${kind.name}${isBand ? " band" : ""}${length === undefined ? "" : " stacked"}`,
    topic, "data-id": topic.id, "aria-label": describe(topic), onclick: firstClick(() => choose(topic)),
    title: `${describe(topic)}\n${topic.words.join(", ")}`, "aria-current": topic === state.chosen || undefined,
    style: { "--hue": topic.hue, "--length": `${100 * (length ?? 0)}%`, left: `${x}px`, top: `${y}px`, width: `${width - kind.gap}px`, height: `${height - kind.gap}px` },
  }, content, span("length"));
}
