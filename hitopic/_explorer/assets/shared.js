"use strict";
// The tree, the state of the page, and what all panes draw with.
// Text from the tree enters the page only as text nodes and attribute values, never as markup.

const HUES = [255, 55, 150, 20, 305, 200, 95, 345, 175, 280, 125, 38];

const $ = (id) => document.getElementById(id);
const { topics, axes } = JSON.parse($("data").textContent);
const fold = (text) => text.normalize("NFKC").toUpperCase().toLowerCase().replaceAll("ς", "σ");
const percent = (x) => (x > 0 && x < 1e-4 ? "<0.01%" : `${(100 * x).toFixed(x < 0.00995 ? 2 : 1)}%`);
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
const total = (numbers) => numbers.reduce((a, b) => a + b, 0);
const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), 0);
const describe = (topic) => `${topic.id} ${topic.label}, ${percent(topic.size)}`;
const lineage = (topic) => (topic ? [...lineage(topic.parent), topic] : []);

const everything = { label: "All topics", children: [], depth: -1 };
const byId = new Map(topics.map((topic) => [topic.id, topic]));
for (const topic of topics) {
  const parent = byId.get(topic.parent) ?? everything;
  const named = topic.label !== topic.words.slice(0, 3).join(", ");
  Object.assign(topic, { parent, named, children: [], depth: parent.depth + 1 });
  topic.hue = HUES[Number(topic.id.split(".")[0]) % HUES.length];
  topic.keys = [...(named ? [topic.label] : []), ...topic.words, ...topic.anchors].map(fold);
  parent.children.push(topic);
}

const state = { chosen: everything, open: new Set(), terms: [], lit: null };

function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined) continue;
    if (name === "style") for (const pair of Object.entries(value)) node.style.setProperty(...pair);
    else if (name === "topic" || name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

const span = (name, ...children) => element("span", { class: name }, children);
const note = (...children) => element("p", { class: "note" }, children);
const button = (attributes, ...children) => element("button", { type: "button", ...attributes }, children);
const isHit = (word) => state.terms.some((term) => fold(word).includes(term));
// <bdi> keeps a right-to-left word from reordering its neighbours.
const word = (text) => element("bdi", {}, isHit(text) ? element("mark", {}, text) : text);
const wordList = (words) => words.map((text, i) => [i ? ", " : "", word(text)]);

function row(topic, attributes, { tag = "div", before, after } = {}) {
  const style = { "--hue": topic.hue, "--depth": topic.depth };
  const shared = { class: "row", topic, style, "data-id": topic.id, title: topic.words.join(", ") };
  return element(tag, { ...shared, onclick: () => choose(topic), ...attributes }, before, span("id", topic.id),
    " ", span("label", topic.label), " ", span("number", percent(topic.size)), after);
}

// Redraw a group that is one stop of the Tab key, and keep the focus if it was inside.
function fill(group, items, current) {
  const focused = group.contains(document.activeElement);
  const stop = items.find((item) => item.topic === current) ?? items[0];
  for (const item of items) item.tabIndex = item === stop ? 0 : -1;
  group.replaceChildren(...items);
  if (focused) stop?.focus({ preventScroll: true });
  return stop;
}

// Return the item of the group that an arrow key, Home or End leads to.
function neighbour(event, back, forward) {
  const items = [...event.currentTarget.children];
  const step = forward.includes(event.key) - back.includes(event.key);
  const at = { Home: 0, End: items.length - 1 }[event.key] ?? (step ? items.indexOf(event.target) + step : null);
  if (at === null) return undefined;
  event.preventDefault();
  return items[at];
}
