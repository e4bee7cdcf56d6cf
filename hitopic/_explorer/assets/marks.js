// Text with the search's terms marked, and a topic's keywords or passages.

import { anchorsIn, homeOf, isWithin } from "./counts.js";
import { corpus } from "./data.js";
import { element } from "./dom.js";
import { listing } from "./format.js";
import { spanOf } from "./passages.js";
import { fold, parse, pattern, readTerm, wantedTerms } from "./query.js";
import { cached, on, state } from "./state.js";

const painters = new WeakMap();
const asTerms = (texts) => texts.map(readTerm).filter(Boolean);
const searched = () => (corpus ? state.hits.terms : asTerms(state.found.terms));
// A pattern that never matches stands in for an empty list.
const anyOf = (terms) => [...terms].sort((a, b) => b.text.length - a.text.length).map(pattern).join("|") || "[]";
const hitPattern = cached(() => [state.hits, state.found], () => new RegExp(anyOf(searched()), "iu"));
export const hasHit = (text) => hitPattern().test(text);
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

// Mark the terms of the search, and in the text between them the `terms` of another kind.
const withMarks = (text, terms, kind, isSearched = true) => marked(text, isSearched ? searched() : [], {}, (part) => marked(part, terms, { class: kind }, String));

// Fill `node` with a text in which these keywords, and the terms of the search, stand out.
export const withKeywords = (node, text, keywords, isSearched = true) => painted(node, () => withMarks(text, asTerms(keywords), "keyword", isSearched));

// Fill `node` with a text, or with its start, in which these passages and their anchors for `topic` stand out.
export function withPassages(node, text, passages, topic) {
  let at = 0;
  for (const passage of passages) {
    const [start, end] = spanOf(passage);
    const anchors = anchorsIn(state.tree, passage).filter(({ leaf, word }) => word && isWithin(leaf, topic));
    const title = [
      isWithin(homeOf(state.tree, passage), topic) && "The model assigned this passage to the topic.",
      anchors.length && `It holds the ${anchors.length > 1 ? "anchors" : "anchor"} ${listing(anchors.map((anchor) => `“${anchor.word}”`))}.`,
    ].filter(Boolean).join(" ");
    const terms = anchors.flatMap(({ query }) => wantedTerms(parse(query) ?? { needs: [] }));
    node.append(...withMarks(text.slice(at, start), [], ""), element("mark", { class: "passage", title }, withMarks(text.slice(start, end), terms, "anchor")));
    at = end;
  }
  node.append(...withMarks(text.slice(at), [], ""));
  return node;
}

// In a page with texts, a search redraws these panes anyway.
if (!corpus) on(["search"], () => document.querySelectorAll("#reader .painted").forEach((node) => painters.get(node)()));
