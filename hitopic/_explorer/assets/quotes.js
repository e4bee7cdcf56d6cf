// Which passages of a text speak of a topic, and which passage is most typical of it.

import { isWithin, leavesIn } from "./counts.js";
import { corpus } from "./data.js";
import { anchors, anchorsOf, byPassage, firstPassage, hasSpans, passagesOf, textOf } from "./passages.js";
import { fold } from "./query.js";
import { sum } from "./significance.js";
import { perView, state } from "./state.js";
import { leavesOf } from "./tree.js";

// Quotes are best between the first two lengths, in characters, and are cut at the third.
const [SHORT_QUOTE, BRIEF_QUOTE, LONGEST_QUOTE] = [40, 80, 160];
// A good quote is among so many passages and so many characters of each. More would slow down the opening view.
const [MOST_READ, MOST_SCORED] = [400, 500];
// A new topic has no keywords yet, and its passages must still be ranked.
const NO_KEYWORD = 0.1;

// Return the passages of a row that mention a topic. "All topics" and "No topic" have every passage.
export function passagesAbout(topic, row) {
  if (byPassage && !hasSpans) return [];
  return passagesOf(row).filter((passage) => !topic.isTopic || leavesIn(state.tree, passage).some((leaf) => isWithin(leaf, topic)));
}

// Return a function that says how typical a row is of a topic. That is 0 if only an anchor put it there.
export function strengthIn(topic) {
  const keys = new Set(leavesOf(topic).flatMap((leaf) => leaf.parts));
  return (row) => {
    let best = 0;
    for (let passage = firstPassage[row]; passage < firstPassage[row + 1]; passage++) {
      if (!topic.isTopic || keys.has(state.tree.keys[passage])) best = Math.max(best, corpus.strengths[passage] ?? 0);
    }
    return best;
  };
}

// Return a function that says how much of a topic's keywords a text has. The first keywords count most.
function keywordScore(topic) {
  const words = topic.words.map(fold);
  return (text) => {
    // A whole word counts twice. A part of one may be another form, or belong to a script without spaces.
    const folded = ` ${fold(text).replace(/[\s.,;:!?()"]+/g, " ")} `;
    return sum(words, (word, rank) => folded.includes(word) && (1 + folded.includes(` ${word} `)) / (rank + 2));
  };
}

// A long text is quoted from its sentence with the most keywords.
function shortened(text, score) {
  const plain = text.replace(/\s+/g, " ").trim();
  if (plain.length <= LONGEST_QUOTE) return plain;
  const best = plain.split(/(?<=[.!?] |[。！？])/).reduce((a, b) => (score(b) > score(a) ? b : a));
  const rest = plain.slice(plain.indexOf(best));
  const kept = rest.length > LONGEST_QUOTE ? `${rest.slice(0, LONGEST_QUOTE).replace(/\s\S{0,30}$|[\ud800-\udbff]$/, "")} …` : rest;
  return rest === plain ? kept : `… ${kept}`;
}

// The topic that each passage is quoted for. A second topic takes another passage if it can.
const quoted = perView(() => new Map());

// Return a typical passage of a topic from its rows that are wanted, or undefined if the page has none.
// That is one which fits its leaf well, has the topic's keywords, and can be quoted whole.
export function quoteOf(topic, rows, isWanted = () => true, weigh = () => 1) {
  if (!corpus.hasTexts || (byPassage && !hasSpans)) return undefined;
  const [keys, keywords] = [new Set(leavesOf(topic).flatMap((leaf) => leaf.parts)), keywordScore(topic)];
  let [best, most, nRead] = [undefined, -1, 0];
  for (let at = 0; at < rows.length && nRead < MOST_READ; at++) {
    if (rows[at] >= corpus.texts.length || !isWanted(rows[at])) continue;
    for (let passage = firstPassage[rows[at]]; passage < firstPassage[rows[at] + 1]; passage++) {
      if (!keys.has(state.tree.keys[passage]) && !anchorsOf(passage).some((anchor) => keys.has(anchors[anchor].key) && !state.tree.removed.has(anchor))) continue;
      const text = textOf(passage);
      const shape = Math.min(1, text.length / SHORT_QUOTE, BRIEF_QUOTE / text.length);
      const score = weigh(passage) * shape * (1 + corpus.strengths[passage] / 1000) * (NO_KEYWORD + keywords(text.slice(0, MOST_SCORED)));
      const isTaken = (quoted().get(passage) ?? topic) !== topic;
      if (score * !isTaken > most) [best, most] = [passage, score * !isTaken];
      nRead++;
    }
  }
  if (best === undefined) return undefined;
  if (!quoted().has(best)) quoted().set(best, topic);
  return shortened(textOf(best), keywords);
}
