// Finds the documents that hold some words and phrases, by a plain scan of their texts.

import { columns, valueOf } from "./columns.js";
import { corpus, data } from "./data.js";
import { fold } from "./lookup.js";

// A letter that continues a word. In a script without spaces, any letter may start or end one.
const LETTER = `(?!${data.search.unspaced})[\\p{L}\\p{M}\\p{N}]`;
const EDGE = `(?:(?<!${LETTER})|(?!${LETTER}))`;
const IS_EDGE = new RegExp(EDGE, "uy");
// From the strictest way to match to the loosest: whether a term must start a word, and end one.
const WAYS = [{ starts: true, ends: true }, { starts: true, ends: false }, { starts: false, ends: false }];

const freeTexts = columns.filter((column) => column.kind === "text");

let folded;
// Return all texts as one folded string, and where each starts. No phrase matches across a "\0".
export function foldTexts() {
  if (folded) return folded;
  const whole = (text, row) => freeTexts.reduce((joined, column) => `${joined}\0${valueOf(column, row) ?? ""}`, text);
  const texts = corpus.texts.map(whole).map((text) => (/[^\0-\x7f]/.test(text) ? fold(text) : text.toLowerCase()));
  const starts = [0];
  for (const text of texts) starts.push(starts.at(-1) + text.length + 1);
  folded = { all: texts.join("\0"), starts };
  return folded;
}

// Any spaces and punctuation may stand between the words of a phrase.
const source = (text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&").replace(/['’]/g, "['’]").replace(/[\s_]+/g, "[\\s\\p{P}]+");
export const pattern = ({ text, starts = true, ends = true }) => `${starts ? EDGE : ""}${source(text)}${ends ? EDGE : ""}`;

function rowsWith(term) {
  const { all, starts } = foldTexts();
  const isEdge = (at) => Object.assign(IS_EDGE, { lastIndex: at }).test(all);
  // With the full edges in the pattern the scan would be slow, so it only rules out the commonest false starts.
  const [scan, rows] = [new RegExp(`${term.starts && /^[a-z]/.test(term.text) ? "(?<![a-z])" : ""}${source(term.text)}`, "gu"), []];
  for (let match, row = 0; (match = scan.exec(all)); ) {
    if ((term.starts && !isEdge(match.index)) || (term.ends && !isEdge(scan.lastIndex))) {
      scan.lastIndex = match.index + (all.codePointAt(match.index) > 0xffff ? 2 : 1);
      continue;
    }
    while (starts[row + 1] <= match.index) row++;
    rows.push(row);
    scan.lastIndex = starts[row + 1];
  }
  return rows;
}

// A word that no document has is taken for the start of a word, and then for a part of one.
function find({ text, ways }) {
  for (const [at, way] of ways.entries()) {
    const rows = rowsWith({ text, ...way });
    if (rows.length || at === ways.length - 1) return { text, ...way, rows, isWidened: at > 0 && rows.length > 0 };
  }
}

function parse(query) {
  const found = [...fold(query).matchAll(/["“”„«»]([^"“”„«»]*)["“”»]?|[^\s,、"“”„«»]+/g)].map(([word, phrase]) => (phrase === undefined
    ? { text: word.replace(/^[([{'‘]+|[*.!?;:)\]}'’。]+$/g, "") || word, ways: WAYS.slice(word.endsWith("*") ? 1 : 0) }
    : { text: phrase.replace(/,\s/g, " ").trim(), ways: WAYS.slice(0, 1) }));
  return found.filter((term) => term.text);
}

// Return the terms of a query, and the rows that hold all of them; those are null if it has no term.
export function searchTexts(query) {
  const terms = corpus ? parse(query).map(find) : [];
  if (!terms.length) return { terms, rows: null };
  const others = terms.slice(1).map((term) => new Set(term.rows));
  return { terms, rows: Int32Array.from(terms[0].rows.filter((row) => others.every((rows) => rows.has(row)))) };
}
