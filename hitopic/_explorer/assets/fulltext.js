// Finds the texts that match a query, by a plain scan of their texts.

import { allRows, columns, valueOf } from "./columns.js";
import { corpus } from "./data.js";
import { byPassage, nReadable, range, textOf } from "./passages.js";
import { holders, index, matcher, parse, wantedTerms } from "./query.js";

export const freeTexts = columns.filter((column) => column.kind === "text" && column.values.length);
export const heldRows = allRows.subarray(0, corpus?.texts.length);
const whole = (text, row) => freeTexts.reduce((joined, column) => `${joined}\0${valueOf(column, row) ?? ""}`, text);

const indexes = {};
// A wide search also reads the columns of free text. The model has only the texts, so it cannot repeat one.
export const searchedTexts = (isWide = false) => (indexes[isWide] ??= index(isWide ? corpus.texts.map(whole) : corpus.texts));

// Return the `rows` that match, or null if the query has no term; and the `terms` that they are wanted to have.
// Unless the search is wide, these are the rows that `matches` in _text/query.py gives.
export function searchTexts(query, isWide = false) {
  const parsed = corpus && parse(query);
  if (!parsed) return { terms: [], rows: null };
  const [texts, kept] = [searchedTexts(isWide), new Map()];
  const holdersOf = (term) => kept.get(term) ?? kept.set(term, holders(texts, term)).get(term);
  return { parsed, texts, holdersOf, terms: wantedTerms(parsed), rows: heldRows.filter(matcher(texts, parsed, holdersOf)) };
}

// Return the passages that a topic with this query takes. Each must match by itself.
export function searchPassages(query) {
  if (!byPassage || !parse(query)) return searchTexts(query).rows ?? [];
  const passages = range(0, nReadable);
  return passages.filter(matcher((indexes.passages ??= index(passages.map(textOf))), parse(query)));
}
