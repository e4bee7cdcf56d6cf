// The head of the reading pane: what the chosen topic is, and what can be done to it.

import { actionButtons } from "./actions.js";
import { anchorList } from "./anchors.js";
import { codeCaveat, codeFacts, hasCodes } from "./codes.js";
import { corpus, data } from "./data.js";
import { $, button, element, hasFocus, note, redraw, span } from "./dom.js";
import { amount, count, describe, outOf, percent, whole } from "./format.js";
import { word } from "./marks.js";
import { origins, searchButtons } from "./newtopic.js";
import { outcomeFacts, outcomes, passing, texts } from "./outcomes.js";
import { hasSpans } from "./passages.js";
import { search } from "./search.js";
import { CONTENT, base, baseIn, choose, isSearching, on, state } from "./state.js";
import { recordsOf } from "./tree.js";
import { whereWorst } from "./worst.js";

const fact = (value, ...text) => element("p", { class: "fact" }, element("strong", {}, value), " ", span("note", text));

function counts(topic) {
  const { nFiled, top } = state.tree;
  if (isSearching()) {
    return [
      fact(whole(topic.count), topic === top ? (topic.count === 1 ? "match" : "matches") : `of its ${texts(baseIn().of(topic)[0])} match`),
      base().length > 0 && fact(percent(topic.count / base().length), `of all ${texts(base().length)}`),
    ];
  }
  const shown = state.filters.size ? `of ${topic === top ? "" : "its "}${count(topic.fullCount, "text")} pass the filters` : topic.count === 1 ? "text" : "texts";
  const mention = data.byPassage && topic.isTopic && !state.filters.size && (topic.count === 1 ? " mentions it" : " mention it");
  return [
    fact(whole(topic.count), shown, mention),
    topic.isTopic && nFiled > 0 && fact(percent(topic.size), `of all ${whole(nFiled)}${nFiled < top.count ? " with a topic" : ""}${passing()}`, hasCodes && ", by the model’s count"),
  ];
}

const facts = (topic) => (corpus ? [counts(topic), [...codeFacts(topic), ...outcomeFacts(topic)].map((parts) => fact(...parts))]
  : topic.isTopic && fact(amount(topic), data.byPassage ? `of the texts mention it${state.tree.hasDrops ? ", as counted before your edits" : ""}` : "of the data"));

function chips(words) {
  const chip = (text) => button({ title: corpus ? "Find this word in the topic’s texts" : "Find this word in other topics", onclick: () => search(corpus ? `"${text}"` : text) }, word(text));
  return element("div", { class: "chips" }, words.map(chip));
}

function keywords(topic) {
  const records = recordsOf(topic);
  const anchors = [...new Set(records.flatMap((record) => record.anchors))];
  return [
    records.map(({ id, words }) => element("div", { class: "words" }, span("note", records.length > 1 ? `Keywords of ${id}` : "Keywords"), chips(words))),
    !corpus && anchors.length > 0 && element("div", { class: "words anchors" }, span("note", "Anchors"), chips(anchors)),
    hasSpans && !topic.children.length && anchorList(topic, () => draw({})),
    topic.isChanged && records.length > 0 && note("The keywords are from before your edits. Applying the edits to the model renews them."),
  ];
}

const yourEdits = () => state.edits.length > 0 && element("details", {},
  element("summary", {}, `Your ${count(state.edits.length, "edit")}, which the model does not have yet`),
  element("ol", {}, state.tree.log.map((text) => element("li", {}, text))),
  note("They are only in this browser. Download them to send them on, or to apply them to the model."));

function content(topic) {
  const [fittedId, { top }] = [data.topics[topic.key]?.id, state.tree];
  const id = topic.isTopic && span("id", `Topic ${topic.id}`, fittedId && fittedId !== topic.id && `, was ${fittedId}`);
  const isSampled = corpus?.isSample && isSearching();
  const name = topic === top && isSearching() ? `Search: ${state.query}` : topic.label;
  return [
    element("div", { class: "head" }, element("div", {}, id, element("h2", { id: "name", dir: "auto" }, name)), topic.isTopic ? actionButtons(topic) : topic === top && searchButtons()),
    element("div", { class: "facts" }, facts(topic)),
    topic === top && data.byPassage && note("A text can mention several topics and counts once for each, so their shares add up to more than 100%."),
    topic.isTopic && [codeCaveat(topic), outcomes.map((outcome) => whereWorst(outcome, topic)).filter(Boolean).map((text) => note(text))],
    isSearching() && topic !== top && note("These are only the matches in this topic. ",
      button({ id: "everywhere", class: "link", onclick: () => choose(top) }, `Show all ${whole(top.count)}`)),
    isSampled && note(`The search reads only the sample, which holds ${outOf(corpus.texts.length, top.fullCount)} texts.`),
    topic.isTopic && [keywords(topic), origins(topic)],
    topic === state.tree.unfiled && note("These texts have no word that the model knows, fit every topic poorly, or belong to a dropped topic."),
    topic === top && yourEdits(),
  ];
}

function draw({ change, isSameTopic }) {
  const { chosen, tree } = state;
  $("reader").style.setProperty("--hue", chosen.hue);
  $("reader").classList.toggle("top", chosen === tree.top);
  redraw($("detail"), content(chosen));
  if (change === "choice" || change === "search" || isSameTopic === false) $("reader").scrollTop = 0;
  // A row of the list is read out when it gets the focus.
  if (change === "choice" && !hasFocus($("list"))) $("announcement").textContent = chosen.isTopic ? describe(chosen) : chosen.label;
}

export const startDetail = () => on(CONTENT, draw);
