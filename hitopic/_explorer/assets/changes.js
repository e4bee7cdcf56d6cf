// The cards that say what is new, and which topics rise and fall.

import { bar, card, finding, h3, listOf, menu, share, shareOf } from "./cards.js";
import { series } from "./charts.js";
import { contrast } from "./contrast.js";
import { corpus, data } from "./data.js";
import { element, note } from "./dom.js";
import { judge, pooled, strongest } from "./evidence.js";
import { count, largest, listing, outOf, percent, total } from "./format.js";
import { discoveries, sum } from "./significance.js";
import { base, hasIntervals, rowsIn, state, withFilter } from "./state.js";

// Texts that mention this much more of everything make most topics rise, which the reader is told.
const WORDIER = 1.1;
export const isUpdate = Boolean(corpus?.isNew);

const change = ({ early, late }) => 100 * (shareOf(late) - shareOf(early));

// Compare the earlier periods with the later ones, cut where half of the texts have passed.
function trend(breakdown, topic) {
  const used = (breakdown.entries(topic) ?? []).filter((entry) => !entry.isBlank && entry.total);
  if (used.length < 2) return undefined;
  let [cut, passed] = [1, used[0].total];
  for (const half = pooled(used).total / 2; cut < used.length - 1 && passed + used[cut].total / 2 < half; ) passed += used[cut++].total;
  const clusteredP = breakdown.clusteredP?.(topic, used.slice(cut), used);
  return { topic, since: used[cut].label, early: pooled(used.slice(0, cut)), late: pooled(used.slice(cut)), clusteredP };
}

// A comparison has the shares of `all` topics, and those that clearly `rise` and `fall`. `isLate` tells its later rows.
function halves(breakdown, topics) {
  const all = topics.map((topic) => trend(breakdown, topic)).filter(Boolean);
  const clear = (first, second) => strongest(all.map((each) => ({ ...each, ...judge(each[first], each[second], all.length, each.clusteredP) })).filter((each) => each.isClear()));
  const { column, unit } = breakdown;
  const cut = column?.groups.indexOf(all[0]?.since);
  return {
    all, rise: clear("late", "early"), fall: clear("early", "late"), isLate: column && ((row) => column.groupOfRow[row] >= cut),
    text: (each) => `${share(each.early, unit)} before ${each.since}, ${share(each.late, unit)} since`,
  };
}

// `sideOf` is 1 for a new row, 0 for an earlier one, and -1 for any other. `given` may have the results of `topic_changes`
// by key. They allow for very short texts, and so are preferred to plain counts for as long as they hold.
function newAgainstOld(name, sideOf, topics, given = {}) {
  const isGiven = topics.every((topic) => given[topic.key] && hasIntervals(topic));
  const { sizes: [nOld, nNew], compare } = contrast(base(), sideOf);
  const all = (nOld && nNew ? topics : []).map((topic) => {
    const { counts: [inOld, inNew], p } = compare(rowsIn().of(topic));
    const { shares = [], ...verdict } = isGiven ? given[topic.key] : {};
    return { topic, p, ...verdict, early: { count: inOld, total: nOld, share: shares[0] }, late: { count: inNew, total: nNew, share: shares[1] } };
  });
  const side = (sign) => (isGiven ? all.filter((each) => each.isClear) : discoveries(all)).filter((each) => sign * change(each) > 0);
  return { all, rise: side(1), fall: side(-1), isLate: (row) => sideOf(row) === 1, text: (each) => `${share(each.early)} before, ${share(each.late)} in ${name}` };
}

// Return what the reader can compare: the rows of an update, the later half, or any period with all before it.
function comparisons(breakdown) {
  const column = breakdown?.column;
  const sizes = column ? breakdown.entries(state.tree.top).slice(0, column.nValued).map((entry) => entry.count) : [];
  const first = sizes.findIndex(Boolean);
  const periods = sizes.flatMap((size, at) => {
    const label = column.groups[at];
    const sideOf = (row) => (column.groupOfRow[row] > at ? -1 : Number(column.groupOfRow[row] === at));
    const filters = () => withFilter(column, { groups: [label] });
    return size && at > first ? { title: `${label} against all before`, compare: (topics) => newAgainstOld(label, sideOf, topics), filters } : [];
  });
  return [
    isUpdate && { title: `The texts of ${corpus.newName} against the earlier ones`, isOfUpdate: true, compare: (topics) => newAgainstOld(corpus.newName, (row) => corpus.isNew[row], topics, corpus.changes) },
    breakdown && { title: "The later half against the earlier half", compare: (topics) => halves(breakdown, topics) },
    ...periods.reverse(),
  ].filter(Boolean);
}

function wordiness({ all }) {
  const [early, late] = ["early", "late"].map((side) => total(all.map((each) => each[side].count / each[side].total)));
  return data.byPassage && Math.max(late / early, early / late) > WORDIER
    && note(`The later texts mention ${late.toFixed(1)} topics on average and the earlier ones ${early.toFixed(1)}, so many topics can ${late > early ? "rise" : "fall"} together.`);
}

const isAdjusted = (part) => Math.abs(shareOf(part) - part.count / part.total) > 5e-4;
const adjustment = ({ rise, fall }) => [...rise, ...fall].some(({ early, late }) => isAdjusted(early) || isAdjusted(late))
  && note("Shares are corrected for very short texts, so they can differ from the counts.");

export function changeCards(times, topics) {
  const [breakdown, columns] = times.length ? menu("time", "Column to compare by", times) : [];
  const [{ title, compare, isOfUpdate, filters }, periods] = menu("period", "Periods to compare", comparisons(breakdown));
  const found = compare(topics);
  const most = largest([...found.rise, ...found.fall].map((each) => Math.abs(change(each))));
  const picture = (each) => (breakdown && !isOfUpdate
    ? Object.assign(series({ kind: breakdown.kind, unit: breakdown.unit }, breakdown.entries(each.topic).filter((entry) => !entry.isBlank).map(({ low, high, ...entry }) => entry)), { ariaHidden: true })
    : bar(Math.abs(change(each)), most));
  const line = (each, isRise = change(each) > 0) => finding(each.topic, picture(each), `${isRise ? "+" : "−"}${Math.abs(change(each)).toFixed(1)} points`,
    [found.text(each), isRise && each.words?.length > 0 && `. Words that rose: ${listing(each.words)}`],
    { isQuoted: found.isLate && ((row) => found.isLate(row) === isRise), filters: isRise ? filters?.() : undefined });
  const lines = (side, ifNone) => listOf(side, found[side].sort((a, b) => Math.abs(change(b)) - Math.abs(change(a))), (listed) => listed.map((each) => line(each)), ifNone);
  return [
    card("rising", [h3("Topics that rise"), element("div", { class: "menus" }, !isOfUpdate && columns, periods)], wordiness(found), adjustment(found), lines("rise", "No topic clearly rises.")),
    card("falling", [h3("Topics that fall"), note(title)], lines("fall", "No topic clearly falls.")),
  ];
}

export function newTopicsCard() {
  // A new topic that the reader has merged into an old one is no longer new.
  const topics = (corpus?.newTopics ?? []).map((key) => state.tree.byKey.get(key)).filter((topic, at) => topic?.key === corpus.newTopics[at]);
  if (!topics.length) return [];
  topics.sort((a, b) => b.count - a.count);
  const isNew = (row) => !isUpdate || corpus.isNew[row] === 1;
  const text = (topic) => [count(topic.count, "text"), isUpdate && ` in all, and ${outOf(sum(rowsIn().of(topic), isNew), sum(base(), isNew))} in ${corpus.newName}`];
  const line = (topic) => finding(topic, bar(topic.size, topics[0].size), percent(topic.size), text(topic), { isQuoted: isNew });
  return card("new", h3(count(topics.length, "new topic")), listOf("new", topics, (listed) => listed.map(line)));
}
