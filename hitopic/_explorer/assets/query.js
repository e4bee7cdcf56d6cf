// The search syntax. These are the steps of _text/query.py, which describes it and supplies the patterns.

import { data } from "./data.js";

const { token: TOKEN, divider, gap: GAP, punctuation, letter: LETTER } = data.search.patterns;
const EDGE = `(?:(?<!${LETTER})|(?!${LETTER}))`;
const IS_EDGE = new RegExp(EDGE, "uy");
const SIGNS = { "*": `${LETTER}*`, "'": "['’]", "’": "['’]" };

export const fold = (text) => text.normalize("NFKC").toLowerCase().toUpperCase().toLowerCase().replaceAll("ς", "σ").replaceAll("i\u0307", "i");
const isBlank = (text) => !(text[0] > " " && text[0] <= "~") && !/[^\p{Z}\0- ]/u.test(text);

// Return a term's `text` as it was read, the `source` of its pattern, and whether it `starts` a word.
export function readTerm(text) {
  const pieces = fold(text).replace(/\*+/g, "*").split(new RegExp(divider, "u")).filter(Boolean);
  const words = pieces.map((piece) => piece.replace(new RegExp(punctuation, "gu"), "") || piece).join(" ");
  const [, stars, rest] = words.match(/^([* ]*)(.*)$/s);
  const source = (word) => (word === "*" ? `${LETTER}+` : word.replace(/[\\^$.*+?()[\]{}|/'’]/g, (sign) => SIGNS[sign] ?? `\\${sign}`));
  return rest ? { text: words, source: rest.split(" ").map(source).join(GAP) + EDGE, starts: !stars.endsWith("*") } : null;
}

export const pattern = ({ source, starts }) => (starts ? EDGE : "") + source;

// Return null if the query has no term. Otherwise return a term, `{ not }`, or `{ needs }`: a list of needs, each
// of which is a list of alternatives. A term's `start` and `end` are its place in the query, after NFKC.
export function parse(query) {
  const groups = [{ needs: [] }];
  const add = (node, isNegated, group = groups.at(-1)) => {
    if (!node) return;
    if (!(group.followsOr && group.needs.length)) group.needs.push([]);
    group.needs.at(-1).push(isNegated || group.followsNot ? { not: node } : node);
    group.followsOr = group.followsNot = false;
  };
  const result = ({ needs }) => (needs.flat().length > 1 ? { needs } : needs[0]?.[0] ?? null);
  const close = (group = groups.pop()) => add(result(group), group.isNegated);
  for (const { 0: token, 1: minus, 2: phrase, 3: opening, 4: word, index } of query.normalize("NFKC").matchAll(new RegExp(TOKEN, "gu"))) {
    if (opening) groups.push({ needs: [], isNegated: minus });
    else if (token === "OR" || token === "|") groups.at(-1).followsOr = true;
    else if (token === "NOT") groups.at(-1).followsNot = true;
    else if (token === ")" && groups.length > 1) close();
    else if (token !== "AND") {
      const term = readTerm(phrase || word || "");
      add(term && { ...term, isQuoted: phrase !== undefined, start: index + minus.length, end: index + token.length }, minus);
    }
  }
  while (groups.length > 1) close();
  return result(groups[0]);
}

// Return the terms that a text is wanted to have.
export const wantedTerms = (node, isWanted = true) => (node.not ? wantedTerms(node.not, !isWanted)
  : node.needs?.flat().flatMap((each) => wantedTerms(each, isWanted)) ?? (isWanted ? [node] : []));

// Return the texts as one folded string, where each starts, and which are not blank. No term matches across a "\0".
export function index(texts) {
  const folded = texts.map((text) => (/[^\0-\x7f]/.test(text) ? fold(text) : text.toLowerCase()));
  const starts = [0];
  for (const text of folded) starts.push(starts.at(-1) + text.length + 1);
  return { all: folded.join("\0"), starts, hasText: new Uint8Array(folded.length).map((_, row) => !isBlank(folded[row])) };
}

// Call `found(row, match)` for each match of a term. If it returns true, the rest of that text is skipped.
export function scan({ all, starts }, term, found) {
  // With the full edge at its start the scan would be slow, so it only rules out the commonest false starts.
  const finder = new RegExp(`${term.starts && /^[a-z]/.test(term.source) ? "(?<![a-z])" : ""}${term.source}`, "gu");
  for (let match, row = 0; (match = finder.exec(all)); ) {
    IS_EDGE.lastIndex = match.index;
    if (term.starts && !IS_EDGE.test(all)) {
      finder.lastIndex = match.index + (all.codePointAt(match.index) > 0xffff ? 2 : 1);
      continue;
    }
    while (starts[row + 1] <= match.index) row++;
    if (found(row, match[0])) finder.lastIndex = starts[row + 1];
  }
}

// Return 1 for each text of an index that has a term, and 0 for the others.
export function holders(texts, term) {
  const has = new Uint8Array(texts.hasText.length);
  scan(texts, term, (row) => (has[row] = 1));
  return has;
}

// Return a function that says whether a row matches a parsed query. `holdersOf` may keep or replace a term's result.
export function matcher(texts, query, holdersOf = (term) => holders(texts, term)) {
  const test = (node) => {
    const inner = node.not ? test(node.not) : node.needs?.map((need) => need.map(test)) ?? holdersOf(node);
    if (!node.needs) return node.not ? (row) => !inner(row) : (row) => inner[row] === 1;
    return inner.map((need) => need.reduce((a, b) => (row) => a(row) || b(row))).reduce((a, b) => (row) => a(row) && b(row));
  };
  const passes = test(query);
  return (row) => texts.hasText[row] === 1 && passes(row);
}
