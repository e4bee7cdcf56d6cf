// What else a search could find: other forms of its words, and the columns of free text.

import { filterRows } from "./columns.js";
import { freeTexts, heldRows, searchTexts } from "./fulltext.js";
import { listing } from "./format.js";
import { matcher, readTerm, scan } from "./query.js";
import { perView, state } from "./state.js";

const MOST_OFFERED = 6;
// Two forms of a word start with at least so many equal letters, and then differ in at most so many.
const [SHORTEST_STEM, LONGEST_ENDING] = [4, 4];

// Return the rows that hold each other form of a word. This needs no language: forms differ in their endings.
function otherForms(texts, word) {
  const forms = new Map();
  // "size" loses its vowel in "sizing", and "fit" is all stem.
  const least = Math.max(3, Math.min(SHORTEST_STEM, word.replace(/[aeiouy]$/, "").length), word.length - LONGEST_ENDING);
  scan(texts, readTerm(`${word.slice(0, least)}*`), (row, form) => {
    if (form !== word) (forms.get(form) ?? forms.set(form, new Set()).get(form)).add(row);
  });
  const shared = (form) => [...form, ""].findIndex((letter, at) => letter !== word[at]);
  return [...forms].filter(([form]) => form.length - shared(form) <= LONGEST_ENDING);
}

// A word that no text has may be a part of one, as while it is typed.
function asPart(texts, word) {
  for (const form of [`${word}*`, `*${word}*`]) {
    const rows = new Set();
    scan(texts, readTerm(form), (row) => rows.add(row));
    if (rows.size) return [[form, rows]];
  }
  return [];
}

const isPlainWord = ({ text, isQuoted }) => !isQuoted && /^[\p{L}\p{M}]{3,}$/u.test(text) && !/[\u{10000}-\u{10ffff}]/u.test(text);

const isAlternative = (node, term) => (node.not ? isAlternative(node.not, term)
  : Boolean(node.needs?.some((need) => (need.length > 1 && need.includes(term)) || need.some((each) => isAlternative(each, term)))));

// Return the query with another form beside one of its terms.
function withForm(term, form) {
  const [query, { parsed }] = [state.query.normalize("NFKC"), state.hits];
  const either = `${query.slice(term.start, term.end)} OR ${form}`;
  return query.slice(0, term.start) + (parsed === term || isAlternative(parsed, term) ? either : `(${either})`) + query.slice(term.end);
}

// Return offers with a `label`, the number of matches that each would add as `gain`, and the `change` that takes it.
export const offers = perView(() => {
  const { hits: { parsed, texts, terms, holdersOf, rows }, filters, isWide } = state;
  const isFound = new Uint8Array(heldRows.length);
  for (const row of rows) isFound[row] = 1;
  const gainOf = (added) => filterRows(added.filter((row) => !isFound[row]), filters).length;
  const forms = terms.filter(isPlainWord).flatMap((term) => {
    const everywhere = new Uint8Array(heldRows.length).fill(1);
    const matchesWithIt = matcher(texts, parsed, (each) => (each === term ? everywhere : holdersOf(each)));
    const parts = holdersOf(term).includes(1) ? [] : asPart(texts, term.text);
    return [...parts, ...otherForms(texts, term.text)].map(([label, holding]) => ({
      label, gain: gainOf([...holding].filter(matchesWithIt)), change: { query: withForm(term, label) },
    }));
  });
  const best = forms.sort((a, b) => b.gain - a.gain).filter(({ label }, at) => forms.findIndex((other) => other.label === label) === at).slice(0, MOST_OFFERED);
  const wider = freeTexts.length > 0 && !isWide
    && { label: `in ${listing(freeTexts.map(({ name }) => name))}`, gain: gainOf(searchTexts(state.query, true).rows), change: { isWide: true } };
  return [...best, wider].filter((offer) => offer.gain > 0);
});
