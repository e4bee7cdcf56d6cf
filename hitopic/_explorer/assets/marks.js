// Text with the search's terms and a topic's keywords marked.

import { element } from "./dom.js";
import { fold } from "./lookup.js";
import { on, state } from "./state.js";

// These scripts put no spaces between words, so a word of theirs may touch a letter.
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\p{sc=Thai}\\p{sc=Lao}\\p{sc=Khmer}\\p{sc=Myanmar}";
const LETTER = `(?![${UNSPACED}])[\\p{L}\\p{M}\\p{N}]`;
const EDGE = `(?:(?<!${LETTER})|(?!${LETTER}))`;

const painters = new WeakMap();
const isHit = (text) => state.found.terms.some((term) => fold(text).includes(term));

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

// Fill `node` with a document in which these keywords, and the terms of the search, stand out.
export function passage(node, text, keywords) {
  return painted(node, () => {
    const words = [...keywords, ...state.found.terms].filter(Boolean).sort((a, b) => b.length - a.length);
    if (!words.length) return [text];
    const escaped = words.map((each) => each.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/[ _]/g, "[\\s_-]+"));
    const parts = text.split(new RegExp(`${EDGE}(${escaped.join("|")})${EDGE}`, "iu"));
    const mark = (part) => element("mark", { class: state.found.terms.includes(fold(part)) ? undefined : "keyword" }, part);
    return parts.map((part, at) => (at % 2 ? mark(part) : part));
  });
}

on(["search"], () => document.querySelectorAll("#detail .painted").forEach((node) => painters.get(node)()));
