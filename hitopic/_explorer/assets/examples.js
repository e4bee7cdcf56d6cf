// In a page without all documents: the few that the tree carries for a topic.

import { data } from "./data.js";
import { element, note } from "./dom.js";
import { withKeywords } from "./marks.js";
import { recordsOf } from "./tree.js";

function example({ title, weight, text }, rank, keywords) {
  return element("article", {},
    text !== null && withKeywords(element("p", { class: "text", dir: "auto" }), data.texts[text], keywords),
    note(`${rank}. `, element("bdi", {}, title), ` · weight ${Number(weight?.toPrecision(3))}`));
}

// The parts of a merged topic take turns.
export function examples(topic) {
  const records = recordsOf(topic);
  const ranked = records.flatMap((record) => record.documents.map((best, rank) => ({ best, rank }))).sort((a, b) => a.rank - b.rank);
  const shown = ranked.map(({ best }) => best).filter((best, at, all) => all.findIndex((other) => other.title === best.title && other.text === best.text) === at);
  if (!shown.length) return [];
  const keywords = records.flatMap((record) => record.words);
  const isSorted = shown.every((best, at) => !at || best.weight <= shown[at - 1].weight);
  const ranking = isSorted ? "Ranked by the topic’s weight in them." : "Most typical first, which is not by weight alone.";
  const order = records.length > 1 ? "The best of each merged topic in turn." : ranking;
  return [element("h3", {}, "Best examples"), note(order, " This page holds only these, and only the start of a long one."),
    shown.map((best, at) => example(best, at + 1, keywords))];
}
