// A topic's best documents, with its keywords marked.

import { data } from "./data.js";
import { button, element, note } from "./dom.js";
import { passage } from "./marks.js";

// The texts that the reader has opened stay open.
const opened = new Set();

function excerpt({ title, weight, text }, rank, keywords) {
  const head = note(`${rank}. `, element("bdi", {}, title), ` · weight ${Number(weight?.toPrecision(3))}`);
  if (text === null) return element("article", {}, head);
  const body = passage(element("p", { class: "text", dir: "auto" }), data.texts[text], keywords);
  const more = button({});
  const show = (isOpen) => {
    opened[isOpen ? "add" : "delete"](text);
    body.classList.toggle("short", !isOpen);
    more.textContent = isOpen ? "Less" : "More";
    more.setAttribute("aria-expanded", isOpen);
  };
  more.onclick = () => show(!opened.has(text));
  show(opened.has(text));
  return element("article", {}, head, body, more);
}

// The parts of a merged topic take turns.
export function documents(topic) {
  const parts = topic.parts.map((key) => data.topics[key]);
  const ranked = parts.flatMap((part) => part.documents.map((best, rank) => ({ best, rank }))).sort((a, b) => a.rank - b.rank);
  const shown = ranked.map(({ best }) => best).filter((best, at, all) => all.findIndex((other) => other.title === best.title && other.text === best.text) === at);
  if (!shown.length) return [];
  const keywords = parts.flatMap((part) => part.words);
  const isSorted = shown.every((best, at) => !at || best.weight <= shown[at - 1].weight);
  const ranking = isSorted ? "Ranked by the topic’s weight in them." : "Most typical first, which is not by weight alone.";
  const order = parts.length > 1 ? "The best of each merged topic in turn." : ranking;
  return [element("h3", {}, "Best documents"), note(order), shown.map((best, at) => excerpt(best, at + 1, keywords))];
}

// Offer "More" only for a text that is cut at the pane's present width.
export function offerMore(pane) {
  for (const text of pane.querySelectorAll(".short")) text.nextSibling.hidden = text.scrollHeight <= text.clientHeight + 1;
}
