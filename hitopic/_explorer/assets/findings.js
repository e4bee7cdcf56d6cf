// The opening view, which answers the first questions about the whole tree.

import { breakdowns, isOutcome } from "./breakdowns.js";
import { bar, card, finding, h3, listOf, menu, share } from "./cards.js";
import { changeCards, isUpdate, newTopicsCard } from "./changes.js";
import { codesCard, hasCodes } from "./codes.js";
import { leavesIn } from "./counts.js";
import { corpus, data } from "./data.js";
import { $, element, note, redraw, span, switches } from "./dom.js";
import { pooled, standout, strongest } from "./evidence.js";
import { amount, count, decimal, largest, outOf, percent, signed, total, twoDigits, whole } from "./format.js";
import { intervalText, outcomes, passing } from "./outcomes.js";
import { discoveries } from "./significance.js";
import { CONTENT, isNarrowed, isSearching, on, setView, state, withFilter } from "./state.js";
import { whereWorst } from "./worst.js";

// The view starts at the finest level that has at most this many topics. The leaves of passages name the causes, and are many.
const MOST_TOPICS = data.byPassage ? 500 : 200;
// How much a quote gains from other topics on its side of the mean, for the whole range of the outcome.
const TONE = 10;

function largestTopics(name, title, topics) {
  const ranked = topics.filter((topic) => topic.count !== 0).sort((a, b) => b.size - a.size);
  const text = (topic) => corpus && (isNarrowed() ? `${outOf(topic.count, state.tree.nFiled)} ${isSearching() ? "matches" : "texts that pass the filters"}` : count(topic.count, "text"));
  const line = (topic) => finding(topic, bar(topic.size, ranked[0].size), corpus ? percent(topic.size) : amount(topic), text(topic));
  const meaning = [data.byPassage && "The share of the texts that mention each.", hasCodes && " This is the model’s count."].filter(Boolean);
  return card(name, h3(title), meaning.length > 0 && note(meaning), listOf(name, ranked, (listed) => listed.map(line), "No text matches."));
}

function outcomeCards(outcome, topics) {
  const { name, column, of } = outcome;
  const found = discoveries(topics.map((topic) => ({ topic, ...of(topic) }))).sort((a, b) => Math.abs(b.impact) - Math.abs(a.impact));
  // The quote is from a text that is on the same side of the others as its topic.
  const isQuoted = ({ mean, difference }) => (row) => (column.values[column.codes[row]] - mean) * difference >= 0;
  // A passage that also mentions topics of the opposite side, as "the fabric is great" does, would contradict the finding.
  const overall = of(state.tree.top).mean;
  const leaning = (leaf) => ((of(leaf).n ? of(leaf).mean : overall) - overall) / (found[0].scale || 1);
  const tone = (leaves) => total(leaves.map(leaning)) / (leaves.length + 1);
  const weigh = ({ difference }) => (passage) => (data.byPassage ? Math.exp(TONE * Math.sign(difference) * tone(leavesIn(state.tree, passage))) : 1);
  const line = (each) => finding(each.topic, bar(Math.abs(each.impact), Math.abs(found[0].impact)), `${each.impact > 0 ? "+" : "−"}${twoDigits(Math.abs(each.impact))}`,
    [`Mean ${decimal(each.mean, each.scale)} in ${count(each.n, "text")}. `,
      span("unbroken", `Difference ${signed(each.difference, each.scale)}`), " ", span("unbroken", intervalText(each.interval(), each.scale)), whereWorst(outcome, each.topic)],
    { isQuoted: isQuoted(each), weigh: weigh(each) });
  return ["low", "high"].map((side, at) => card(side, h3(`Topics that go with ${side} ${name}`),
    note(`Ranked by impact: how far the overall mean would ${at ? "fall" : "rise"} if their texts were like all others${passing()}.`),
    listOf(`${side}-${outcomes.indexOf(outcome)}`, found.filter(({ difference }) => difference > 0 === Boolean(at)), (listed) => listed.map(line), `No topic is clearly ${side}er than the others.`)));
}

function groupCard(options, topics) {
  const [breakdown, control] = menu("group", "Column to compare by", options);
  const { column, unit } = breakdown;
  const entries = topics.map((topic) => breakdown.entries(topic) ?? []);
  const lift = (part, rest) => (part.count / part.total) / (rest.count / rest.total);
  // A group that writes more mentions more of everything. A topic must stand out from that.
  const [every, usual] = [entries.flat(), new Map()];
  const usualLift = (label) => usual.get(label) ?? usual.set(label, lift(...[true, false].map((isIn) => pooled(every.filter((entry) => (entry.label === label) === isIn))))).get(label);
  const isOwn = (each) => !data.byPassage || lift(each, each.rest) > usualLift(each.label);
  const found = strongest(topics.map((topic, at) => ({ topic, ...standout(breakdown, topic, entries[at], topics.length) }))).filter(isOwn);
  const excess = (each) => each.count / each.total - each.rest.count / each.rest.total;
  const line = (each, _, listed) => finding(each.topic, bar(excess(each), largest(listed.map(excess))), element("bdi", {}, each.label),
    `${share(each, unit)} of this group, ${share(each.rest, unit)} of the others`,
    column && { filters: withFilter(column, { groups: [each.label] }), isQuoted: (row) => column.groups[column.groupOfRow[row]] === each.label });
  return card("groups", [h3("Topics that differ most between groups"), control],
    listOf("groups", found, (listed) => listed.sort((a, b) => excess(b) - excess(a)).map(line), "No topic clearly differs between these groups."));
}

function content() {
  const levels = [];
  for (const topic of state.tree.topics) (levels[topic.depth] ??= []).push(topic);
  // On a wide screen, the list beside this pane shows the same.
  if (isSearching()) return state.rows.length > 0 && element("div", { class: "cards narrow" }, largestTopics("hits", "Where the matches fall", levels.at(-1)));
  // The view starts at the level whose changes the command has printed, or else at that of the finest codes.
  const isReported = ({ key }) => (isUpdate ? corpus.changes[key] : corpus?.codes.some((code) => code.key === key));
  const reported = levels.findLastIndex((level) => level.some(isReported));
  const depth = levels[state.level] ? state.level : reported >= 0 ? reported : Math.max(0, levels.findLastIndex((level) => level.length <= MOST_TOPICS));
  const names = levels.map((level, at) => `${whole(level.length)} ${at ? (at === levels.length - 1 ? "finest" : "finer") : "broad"}`);
  // Python's own tables cannot follow a filter or a refiling.
  const hasCounts = (each) => (each.kind === "share" ? each.rows.some((row) => row?.[4].some(Boolean)) : each.unit);
  const usable = breakdowns.filter((each) => each.column || (!isNarrowed() && !state.tree.hasRefiles && hasCounts(each)));
  const hasTrend = (each) => each.isTime && !each.isUnlabeled;
  const [times, groups] = [usable.filter(hasTrend), usable.filter((each) => !hasTrend(each)).sort((a, b) => isOutcome(a) - isOutcome(b))];
  const topics = levels[depth];
  return [
    levels.length > 1 && element("div", { class: "head levels" }, note("Compare the"), switches("level", "Level of the topics", names, names[depth], (_, at) => setView({ level: at })), note("topics")),
    element("div", { class: "cards" },
      newTopicsCard(), isUpdate && changeCards(times, topics), codesCard(),
      outcomes.filter((outcome) => !outcome.isFiltered()).map((outcome) => outcomeCards(outcome, topics)),
      !isUpdate && times.length > 0 && changeCards(times, topics),
      largestTopics("largest", "Largest topics", topics),
      groups.length > 0 && groupCard(groups, topics)),
  ];
}

const draw = () => redraw($("findings"), state.chosen === state.tree.top && content());

export const startFindings = () => on([...CONTENT, "view"], draw);
