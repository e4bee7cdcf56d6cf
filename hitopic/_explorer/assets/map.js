// The overview: a map of two levels, whose areas are the topics' sizes.

import { bar } from "./cards.js";
import { corpus, data } from "./data.js";
import { $, element, fill, neighbour, note, redraw, reveal, span } from "./dom.js";
import { amount, largest } from "./format.js";
import { pictureButton } from "./picture.js";
import { CONTENT, isSearching, on, state } from "./state.js";
import { INNER, OUTER, bandHeight, tile, tileHeight } from "./tile.js";
import { lineage, shownFor } from "./tree.js";
import { pack, stack } from "./treemap.js";

// A small topic is enlarged to the first of these areas, in square pixels, at which every label fits.
const READABLE_AREAS = [8000, 12_000, 18_000, 26_000];
const OVERLAP = data.byPassage ? " A text can mention several, so the numbers do not add up." : "";

// A topic that the search or the filters leave without texts is not drawn.
const used = (topics) => topics.map((topic) => shownFor(topic, state.chosen)).filter((topic) => topic.count !== 0 || !topic.fullCount);

// Lay topics out as tiles if every label then fits, and otherwise as bands, which also get the length of a bar.
function layOut(siblings, kind, box) {
  const fits = ([topic, [, , width, height]]) => height >= tileHeight(topic, kind, width);
  // A long label must not make a band taller than that of a larger topic.
  const least = new Map();
  let tallest = 0;
  for (const topic of [...siblings].sort((a, b) => a.size - b.size)) least.set(topic, (tallest = Math.max(tallest, bandHeight(topic, kind, box[2]))));
  return READABLE_AREAS.map((area) => pack(siblings, box, area)).find((packed) => packed.every(fits))
    ?? stack(siblings, box, (topic) => least.get(topic)).map(([topic, band]) => [topic, band, topic.size / (largest(siblings.map(({ size }) => size)) || 1)]);
}

// Return the tile of a topic, followed by those of its children if their labels can be read inside it.
function tiles(topic, box, length) {
  const [x, y, width, height] = box;
  const [head, rim] = [tileHeight(topic, OUTER, width), OUTER.gap];
  const bottom = y + height - rim - INNER.gap;
  const hasRoom = used(topic.children).length > 0 && y + head < bottom;
  const below = hasRoom ? layOut(used(topic.children), INNER, [x + rim, y + head, width - 2 * rim - INNER.gap, bottom - y - head]) : [];
  const shown = below.every(([, [, top, , tall]]) => top + tall < bottom + 1) ? below : [];
  return [tile(topic, OUTER, box, { hasChildrenInside: shown.length > 0, length }), ...shown.map(([child, inner, own]) => tile(child, INNER, inner, { length: own }))];
}

// A leaf is shown among those beside it.
function shownTopics({ chosen } = state) {
  return used((chosen.children.length ? chosen : lineage(chosen.parent).findLast((topic) => shownFor(topic) === topic)).children);
}

const measure = () => (isSearching() ? "the number of matches" : data.byPassage ? "how many texts mention a topic" : "size");

// The tiles are laid out for the screen, so on paper the map is a list of bars.
function drawRanking() {
  const topics = shownTopics().sort((a, b) => b.size - a.size);
  const line = (topic) => element("div", { class: "line", style: { "--hue": topic.hue } },
    span("label", span("id", topic.id), " ", element("bdi", {}, topic.label)), bar(topic.size, topics[0].size), span("number strong", amount(topic)));
  redraw($("ranking"), [topics.map(line), note(`The bars show ${measure()}.${OVERLAP}`)]);
}

function draw({ change, previous } = {}) {
  const { chosen, found } = state;
  const shown = shownTopics();
  $("overview").hidden = !shown.length || chosen === state.tree.unfiled;
  $("mapped").textContent = chosen.children.length ? (chosen.isTopic ? "Its subtopics" : "Map of the topics") : "Beside this topic";
  $("map").style.setProperty("--tiles", shown.length);
  const { clientWidth, clientHeight } = $("map");
  if (!clientWidth || !clientHeight) return;
  const laid = layOut(shown, OUTER, [0, 0, clientWidth, clientHeight]);
  const items = laid.flatMap((each) => tiles(...each));
  $("hint").textContent = (laid[0]?.[2] === undefined ? `Area shows ${measure()}; small topics are enlarged.` : `The bars show ${measure()}.`) + OVERLAP;
  // A search fades the branches without a match, unless that would fade them all.
  const lit = new Set((corpus ? [] : found.matches).flatMap((match) => lineage(match.topic)));
  if (shown.some((topic) => lit.has(topic))) for (const item of items) item.classList.toggle("faded", !lit.has(item.topic));
  // After a step up, the focus is on the topic that was left.
  const stop = fill($("map"), items, change === "choice" ? [chosen, previous] : [document.activeElement.topic, chosen]);
  if (change !== "search") reveal(stop, $("map"));
}

export function startMap() {
  $("map").onkeydown = (event) => {
    const next = event.altKey ? undefined : neighbour(event, ["ArrowUp", "ArrowLeft"], ["ArrowDown", "ArrowRight"]);
    if (!next) return;
    [event.target.tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
  };
  $("overview").prepend(pictureButton());
  addEventListener("beforeprint", drawRanking);
  on([...CONTENT, "search"], draw);
  new ResizeObserver(() => draw()).observe($("map"));
}
