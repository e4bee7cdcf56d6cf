// Looks a query up in the tables of points that Python made. The ranking lies in them; see tree/_search.py.

import { data } from "./data.js";
import { fold } from "./query.js";

const { points, separators, unspaced, smallWords } = data.search;
const fittedTables = data.search.tables.map((table) => ({ ...table, words: new Map(Object.entries(table.words)) }));

const chunks = (text) => fold(text).split(new RegExp(separators)).filter(Boolean);
const pieces = (chunk) => chunk.split(/\p{P}+/u).filter(Boolean);

// Names and ids change with the edits, so these two tables are made here.
function ownTables(tree) {
  const names = new Map();
  for (const { key, name } of tree.topics) {
    for (const word of chunks(name ?? "").flatMap((chunk) => [chunk, ...pieces(chunk)])) {
      names.set(word, [...(names.get(word) ?? []), key, points.name]);
    }
  }
  const ids = new Map(tree.topics.map(({ id, key }) => [id, [key, points.name]]));
  return [{ isExact: true, words: ids }, { isShort: true, words: names }];
}

// Only alphabets with capitals count, since two Chinese characters are a whole word.
const isBrief = (term, nLetters) => [...term].length <= nLetters && term !== term.toUpperCase();

// Split text that has no spaces into known words, each as long as it can be. What none covers is skipped.
function knownWords(text, isWord) {
  const [letters, words] = [[...text], []];
  for (let start = 0, end; start < letters.length; start = Math.max(end, start + 1)) {
    for (end = letters.length; end > start && !isWord(letters.slice(start, end).join("")); ) end--;
    if (end > start) words.push(letters.slice(start, end).join(""));
  }
  return words.length ? words : [text];
}

function matchingWords({ words, isShort, isExact }, term, mustStart) {
  if (isExact || (words.has(term) && !isShort)) return words.has(term) ? [term] : [];
  return [...words.keys()].filter((word) => (isShort && !mustStart ? word.includes(term) : word.startsWith(term)));
}

// Return each matching topic's best hit for one term.
function bestHits(tree, tables, term, mustStart) {
  const best = new Map();
  for (const table of tables) {
    for (const word of matchingWords(table, term, mustStart)) {
      const match = word === term ? points.whole : word.startsWith(term) ? points.start : points.inside;
      const pairs = table.words.get(word);
      for (let at = 0; at < pairs.length; at += 2) {
        const [topic, score] = [tree.byKey.get(pairs[at]), match + pairs[at + 1]];
        if (topic && score > (best.get(topic)?.score ?? 0)) best.set(topic, { score, word, table });
      }
    }
  }
  return best;
}

// Return the terms, those of them that are no word of any table, and the matches, best first.
export function lookUp(tree, query) {
  const tables = [...ownTables(tree), ...fittedTables];
  const isWord = (term) => tables.some((table) => table.words.has(term));
  const split = (chunk) => (isWord(chunk) || !pieces(chunk).length ? [chunk] : pieces(chunk));
  const isSmall = (term) => smallWords.split(" ").includes(term) || (isBrief(term, 2) && !tables.some((table) => table.isShort && table.words.has(term)));
  const all = [...new Set(chunks(query).flatMap(split).flatMap((piece) => (new RegExp(unspaced).test(piece) ? knownWords(piece, isWord) : piece)))];
  const terms = all.every(isSmall) ? all : all.filter((term) => !isSmall(term));
  const byTerm = terms.map((term) => bestHits(tree, tables, term, terms.length > 1 && isBrief(term, 3)));
  const matches = tree.topics.map((topic) => {
    const hits = byTerm.map((best) => best.get(topic)).filter(Boolean);
    return { topic, hits, score: hits.reduce((sum, hit) => sum + hit.score, 0) };
  });
  return {
    terms,
    unknown: terms.filter((term) => !isWord(term)),
    matches: matches.filter((match) => match.score).sort((a, b) => b.score - a.score),
  };
}
