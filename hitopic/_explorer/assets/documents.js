// The documents of the chosen topic that pass the search and the filters.

import { canRefile, refile } from "./actions.js";
import { columns, valueOf } from "./columns.js";
import { homeOf, readableIn } from "./counts.js";
import { downloadRows } from "./csv.js";
import { corpus } from "./data.js";
import { $, button, element, firstClick, note, redraw, reveal, span, switches } from "./dom.js";
import { examples } from "./examples.js";
import { count, heading, outOf, whole } from "./format.js";
import { showList } from "./list.js";
import { hasHit, passage } from "./marks.js";
import { namedRows, namedTopic } from "./named.js";
import { chooser } from "./newtopic.js";
import { CONTENT, choose, isNarrowed, isSearching, on, setView, state } from "./state.js";
import { recordsOf } from "./tree.js";

const [FIRST_SHOWN, FIRST_NAMED, MOST_ADDED] = [10, 2, 500];
// A text with more characters than this starts folded, at half as many.
const LONG_TEXT = 2400;
export const ORDERS = {
  Random: "A random draw, which is the fairest picture.",
  Typical: "Those that fit their topic best come first, so they flatter it.",
  Doubtful: "Those that fit their topic worst come first.",
};
const unreadable = new Set(corpus?.unreadable);

// `unfolded` holds the long texts that the reader has opened.
let view = { nShown: FIRST_SHOWN, nNamed: FIRST_NAMED, unfolded: [] };
export const reading = () => view;

export function resume(changes) {
  view = { ...view, ...changes };
  draw();
}

// Mix a row's position into a number that looks random, so that every reader sees the same draw.
function lot(row) {
  const mix = (x) => Math.imul(x ^ (x >>> 16), 0x45d9f3b);
  return mix(mix(mix(corpus.positions[row] + 1))) >>> 0;
}

// Each order of all held rows is sorted once. Any selection of them then takes one pass.
const sorted = {};
function inOrder(rows, order) {
  const sign = { Random: 0, Typical: -1, Doubtful: 1 }[order];
  if (!sorted[order]) {
    // One number holds the strength, the lot and the row, because plain numbers sort much faster.
    const ranks = Float64Array.from(corpus.strengths).map((strength, row) => ((1000 + sign * strength) * 2 ** 20 + (lot(row) >>> 12)) * 2 ** 20 + row);
    sorted[order] = Int32Array.from(ranks.sort().map((rank) => rank % 2 ** 20));
  }
  const isWanted = new Uint8Array(corpus.texts.length);
  for (const row of rows) isWanted[row] = 1;
  return sorted[order].filter((row) => isWanted[row]);
}

function text(row, keywords) {
  const all = corpus.texts[row];
  if (!all.trim()) return corpus.hasTexts && note("This document is empty.");
  const start = all.slice(0, LONG_TEXT / 2).replace(/\s+\S{0,40}$|[\ud800-\udbff]$/, "");
  const isFolded = all.length > LONG_TEXT && !view.unfolded.includes(row) && (hasHit(start) || !hasHit(all));
  return [
    passage(element("p", { class: "text", dir: "auto" }), isFolded ? `${start} …` : all, keywords),
    isFolded && button({ class: "link", onclick: () => resume({ unfolded: [...view.unfolded, row] }) }, "Read all"),
  ];
}

function field(column, row) {
  const value = valueOf(column, row);
  const shown = typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(12)) : value;
  const isOutcome = corpus.outcomes.includes(column.name);
  return value !== null && span(`field ${isOutcome ? "outcome" : `of-${column.kind}`}`, element("bdi", {}, column.name), " ",
    passage(element("bdi", { class: "value" }), String(shown), [], column.kind === "text"));
}

// The buttons have ids by position, so that after a refiling the focus is on the document that took this place.
function article(row, at) {
  const home = homeOf(state.tree, row);
  return element("article", { style: { "--hue": home.hue }, "data-row": corpus.positions[row] },
    text(row, recordsOf(state.chosen).flatMap((record) => record.words)),
    element("p", { class: "fields" },
      columns.map((column) => field(column, row)),
      home !== state.chosen && button({ class: "link home", onclick: firstClick(() => choose(home)) }, heading(home)),
      span("field", "Row ", element("bdi", {}, corpus.labels[row])),
      canRefile && !unreadable.has(row) && button({ id: `refile-${at}`, class: "link", onclick: firstClick(() => refile([row])) }, "Refile"),
      !unreadable.has(row) && chooser(row, at, draw)));
}

function list(topic) {
  const rows = inOrder(readableIn(state.tree, state.rows, topic), state.order);
  const sample = rows.length < topic.count && ` The page holds a random sample: ${outOf(rows.length, topic.count)}.`;
  if (!rows.length) return [element("h3", {}, "Documents"), note(sample || (isNarrowed() ? `No document here ${isSearching() ? "matches the search" : "passes the filters"}.` : "There are none."))];
  const [shown, added] = [rows.slice(0, view.nShown), Math.min(view.nShown, MOST_ADDED, rows.length - view.nShown)];
  // A document without a known word can have no topic.
  const movable = canRefile && isNarrowed() ? rows.filter((row) => !unreadable.has(row)) : [];
  const refileAll = () => refile([...movable].sort((a, b) => a - b));
  return [
    element("div", { class: "head" }, element("h3", {}, "Documents"),
      switches("order", "Order of the documents", Object.keys(ORDERS), state.order, (order) => setView({ order }))),
    note(ORDERS[state.order], sample),
    [...shown].map(article),
    element("div", { class: "actions" },
      element("span", { id: "shown", class: "note" }, `${outOf(shown.length, rows.length)} shown`),
      added > 0 && button({ id: "more", class: "control", onclick: () => resume({ nShown: view.nShown + added }) }, `Show ${whole(added)} more`),
      button({ id: "csv", class: "control", onclick: () => downloadRows(rows) }, `Download ${count(rows.length, "row")} as CSV`),
      movable.length > 1 && button({ id: "refile", class: "control", onclick: firstClick(refileAll) },
        movable.length < rows.length ? `Refile the ${whole(movable.length)} with known words` : `Refile all ${whole(rows.length)}`)),
  ];
}

function named() {
  const topic = namedTopic(state.tree, state.query);
  return [
    topic && element("p", {}, button({ class: "link", onclick: () => choose(topic, { query: "" }) }, `Open topic ${heading(topic)}`)),
    namedRows(state.query).map(({ title, rows }, place) => element("section", {},
      element("div", { class: "head" }, element("h3", { dir: "auto" }, title), rows.length > 1 && note(count(rows.length, "document"))),
      [...rows.slice(0, view.nNamed)].map((row, at) => article(row, `named-${place}-${at}`)),
      rows.length > view.nNamed && button({ id: `more-${place}`, class: "link", onclick: () => resume({ nNamed: view.nNamed + FIRST_SHOWN }) }, "Show more"))),
  ];
}

function draw() {
  const wasRefiling = /^refile-/.test(document.activeElement.id);
  redraw($("documents"), corpus ? list(state.chosen) : examples(state.chosen));
  redraw($("named"), isSearching() && state.chosen === state.tree.top && named());
  if (wasRefiling && !/^refile-/.test(document.activeElement.id)) [...document.querySelectorAll('[id^="refile-"]')].at(-1)?.focus();
}

export function goToDocuments() {
  showList(false);
  $("documents").focus({ preventScroll: true });
  reveal($("documents").firstChild ?? $("documents"), $("reader"), { toTop: true });
}

export function startDocuments() {
  for (const skip of document.querySelectorAll(".skip")) Object.assign(skip, { hidden: !corpus, onclick: goToDocuments });
  on([...CONTENT, "view"], ({ isSameTopic }) => resume(isSameTopic ? {} : { nShown: FIRST_SHOWN, nNamed: FIRST_NAMED }));
}
