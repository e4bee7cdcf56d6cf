// Text with the search's terms and a topic's keywords marked.

import { corpus } from "./data.js";
import { element } from "./dom.js";
import { fold, pattern, readTerm } from "./query.js";
import { on, state } from "./state.js";

const painters = new WeakMap();
const asTerms = (texts) => texts.map(readTerm).filter(Boolean);
const searched = () => (corpus ? state.hits.terms : asTerms(state.found.terms));
// A pattern that never matches stands in for an empty list.
const anyOf = (terms) => [...terms].sort((a, b) => b.text.length - a.text.length).map(pattern).join("|") || "[]";
export const hasHit = (text) => new RegExp(anyOf(searched()), "iu").test(text);
const isHit = (text) => (corpus ? hasHit(text) : state.found.terms.some((term) => fold(text).includes(term)));

// A new search repaints the text in place, so that nothing around it scrolls or folds.
function painted(node, paint) {
  node.classList.add("painted");
  painters.set(node, () => node.replaceChildren(...paint()));
  painters.get(node)();
  return node;
}

// <bdi> keeps a right-to-left word from reordering its neighbours.
export const word = (text) => painted(element("bdi", {}), () => [isHit(text) ? element("mark", {}, text) : text]);
export const wordList = (words) => words.map((text, i) => [i ? ", " : "", word(text)]);

// Mark what these terms match, and pass the text between the marks to `rest`.
const marked = (text, terms, attributes, rest) => text.split(new RegExp(`(${anyOf(terms)})`, "iu"))
  .flatMap((part, at) => (at % 2 ? element("mark", attributes, part) : rest(part)));

// Fill `node` with a text in which these keywords, and the terms of the search, stand out.
export function passage(node, text, keywords, isSearched = true) {
  const withKeywords = (part) => marked(part, asTerms(keywords), { class: "keyword" }, String);
  return painted(node, () => marked(text, isSearched ? searched() : [], {}, withKeywords));
}

// In a page with documents, a search redraws these panes anyway.
if (!corpus) on(["search"], () => document.querySelectorAll("#reader .painted").forEach((node) => painters.get(node)()));
