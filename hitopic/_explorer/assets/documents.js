// The texts of the chosen topic that pass the search and the filters.

import { canRefile, pickPassage, refile } from "./actions.js";
import { columns, valueOf } from "./columns.js";
import { homeOf, isWithin, leavesOfRow } from "./counts.js";
import { downloadRows } from "./csv.js";
import { corpus } from "./data.js";
import { $, button, element, firstClick, note, redraw, reveal, span, switches } from "./dom.js";
import { examples } from "./examples.js";
import { count, heading, outOf, whole } from "./format.js";
import { showList } from "./list.js";
import { hasHit, withKeywords, withPassages } from "./marks.js";
import { namedRows, namedTopic } from "./named.js";
import { chooser } from "./newtopic.js";
import { byPassage, firstPassage, hasSpans, spanOf, textOf } from "./passages.js";
import { passagesAbout, strengthIn } from "./quotes.js";
import { CONTENT, choose, isNarrowed, isSearching, on, readableIn, setView, state } from "./state.js";
import { recordsOf } from "./tree.js";

const [FIRST_SHOWN, FIRST_NAMED, FIRST_TOPICS, MOST_ADDED] = [10, 2, 6, 500];
// A text with more characters than this starts folded, at half as many.
const LONG_TEXT = 2400;
export const ORDERS = {
  Random: "A random draw, which is the fairest picture.",
  Typical: "Those that fit their topic best come first, so they flatter it.",
  Doubtful: "Those that fit their topic worst come first.",
};
const unreadable = new Set(corpus?.unreadable);

// `unfolded` holds the long texts that the reader has opened, and `listed` those whose topics are all shown.
let view = { nShown: FIRST_SHOWN, nNamed: FIRST_NAMED, unfolded: [], listed: [] };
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

function inOrder(rows, topic, order) {
  const [sign, strength] = [{ Random: 0, Typical: -1, Doubtful: 1 }[order], strengthIn(topic)];
  // One number holds the strength, the lot and the row, because plain numbers sort much faster.
  const ranks = new Float64Array(rows.length);
  for (let at = 0; at < rows.length; at++) ranks[at] = ((1000 + (sign && sign * strength(rows[at]))) * 2 ** 20 + (lot(rows[at]) >>> 12)) * 2 ** 20 + rows[at];
  return new Int32Array(ranks.sort().map((rank) => rank % 2 ** 20));
}

function text(row, topic) {
  const all = corpus.texts[row];
  if (!all.trim()) return corpus.hasTexts && note("This text is empty.");
  const start = all.slice(0, LONG_TEXT / 2).replace(/\s+\S{0,40}$|[\ud800-\udbff]$/, "");
  const passages = hasSpans && topic.isTopic ? passagesAbout(topic, row) : [];
  const inStart = passages.filter((passage) => spanOf(passage)[1] <= start.length);
  // A text is not folded if that would hide why it is here.
  const isFolded = all.length > LONG_TEXT && !view.unfolded.includes(row) && (hasHit(start) || !hasHit(all)) && (inStart.length > 0 || !passages.length);
  const [node, shown] = [element("p", { class: "text", dir: "auto" }), isFolded ? `${start} …` : all];
  return [
    hasSpans ? withPassages(node, shown, isFolded ? inStart : passages, topic) : withKeywords(node, shown, recordsOf(topic).flatMap((record) => record.words)),
    isFolded && button({ class: "link", onclick: () => resume({ unfolded: [...view.unfolded, row] }) }, "Read all"),
  ];
}

// Return the passages of a row that an edit acts on: those that are marked and, among several, those that the search found.
// One without a known word can have no topic.
function editable(row) {
  const passages = passagesAbout(state.chosen, row).filter((passage) => !unreadable.has(passage));
  const found = passages.length > 1 && isSearching() ? passages.filter((passage) => hasHit(textOf(passage))) : [];
  return found.length ? found : passages;
}

const topicLink = (topic, text) => button({ class: "link home", "data-id": topic.id, title: heading(topic), dir: "auto", style: { "--hue": topic.hue }, onclick: firstClick(() => choose(topic)) }, text);

// The leaves inside the chosen topic come first.
function otherTopics(row) {
  const { tree, chosen } = state;
  const leaves = leavesOfRow(tree, row).filter((leaf) => leaf !== chosen).sort((a, b) => isWithin(b, chosen) - isWithin(a, chosen));
  const shown = leaves.length > FIRST_TOPICS + 1 && !view.listed.includes(row) ? leaves.slice(0, FIRST_TOPICS) : leaves;
  return leaves.length > 0 && span("others", span("field", chosen.children.length ? "Mentions" : "Also mentions"), shown.map((leaf) => topicLink(leaf, leaf.label)),
    shown.length < leaves.length && button({ class: "link", onclick: () => resume({ listed: [...view.listed, row] }) }, `and ${leaves.length - shown.length} more`));
}

function field(column, row) {
  const value = valueOf(column, row);
  const shown = typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(12)) : value;
  const isOutcome = corpus.outcomes.includes(column.name);
  return value !== null && span(`field ${isOutcome ? "outcome" : `of-${column.kind}`}`, element("bdi", {}, column.name), " ",
    withKeywords(element("bdi", { class: "value" }), String(shown), [], column.kind === "text"));
}

// The buttons have ids by position, so that after a refiling the focus is on the text that took this place.
function article(row, at) {
  const [passages, home] = [editable(row), !byPassage && homeOf(state.tree, row)];
  // With no topic and no search, nothing says which passages are meant.
  const canChoose = passages.length === 1 || (passages.length > 1 && (state.chosen.isTopic || isSearching()));
  return element("article", { "data-row": corpus.positions[row] },
    text(row, state.chosen),
    element("p", { class: "fields" },
      columns.map((column) => field(column, row)),
      home && home !== state.chosen && topicLink(home, heading(home)),
      span("field", "Row ", element("bdi", {}, corpus.labels[row])),
      canRefile && passages.length > 0 && button({ id: `refile-${at}`, class: "link tool", onclick: firstClick(() => pickPassage(passages, (passage) => refile([passage]))) }, "Refile"),
      canChoose && chooser(passages, at, draw),
      byPassage && otherTopics(row)));
}

function list(topic) {
  const rows = inOrder(readableIn(topic), topic, state.order);
  const sample = rows.length < topic.count && ` The page holds a random sample: ${outOf(rows.length, topic.count)}.`;
  if (!rows.length) return [element("h3", {}, "Texts"), note(sample || (isNarrowed() ? `No text here ${isSearching() ? "matches the search" : "passes the filters"}.` : "There are none."))];
  const [shown, added] = [rows.slice(0, view.nShown), Math.min(view.nShown, MOST_ADDED, rows.length - view.nShown)];
  const hasKnownWords = (row) => (byPassage ? firstPassage[row] < firstPassage[row + 1] : !unreadable.has(row));
  const movable = canRefile && isNarrowed() && (!byPassage || topic.isTopic || isSearching()) ? rows.filter(hasKnownWords) : [];
  const refileAll = (passages = [...movable.sort()].flatMap(editable)) => passages.length && refile(passages);
  return [
    element("div", { class: "head" }, element("h3", {}, "Texts"),
      switches("order", "Order of the texts", Object.keys(ORDERS), state.order, (order) => setView({ order }))),
    note(ORDERS[state.order], sample, hasSpans && topic.isTopic && " The passages that mention this topic are marked, and its anchors are bold."),
    [...shown].map(article),
    element("div", { class: "actions" },
      element("span", { id: "shown", class: "note" }, `${outOf(shown.length, rows.length)} shown`),
      added > 0 && button({ id: "more", class: "control", onclick: () => resume({ nShown: view.nShown + added }) }, `Show ${whole(added)} more`),
      button({ id: "csv", class: "control", onclick: () => downloadRows(rows) }, `Download ${count(rows.length, "row")} as CSV`),
      movable.length > 1 && button({ id: "refile", class: "control", onclick: firstClick(refileAll) },
        byPassage ? `Refile the passages of all ${whole(movable.length)}` : movable.length < rows.length ? `Refile the ${whole(movable.length)} with known words` : `Refile all ${whole(rows.length)}`)),
  ];
}

function named() {
  const topic = namedTopic(state.tree, state.query);
  return [
    topic && element("p", {}, button({ class: "link", onclick: () => choose(topic, { query: "" }) }, `Open topic ${heading(topic)}`)),
    namedRows(state.query).map(({ title, rows }, place) => element("section", {},
      element("div", { class: "head" }, element("h3", { dir: "auto" }, title), rows.length > 1 && note(count(rows.length, "text"))),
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
