// The ways to divide a topic: by a column of the texts, by a table of shares, or by a tensor's mode.
// Each has `entries(topic)`: a `label` and a `value` for each group. An entry may also have the bounds `low`
// and `high`, and the `count` of the topic's texts among the group's `total`. It `isHidden` if the filters leave
// none of its texts.
// The `kind` is "share" for counted texts and "rate" for a mode. The `total` of a rate is in the chart's
// `unit`, or without one is a share of all data. A tree that has no rates shows the kind "profile".

import { allRows, filterable } from "./columns.js";
import { countByGroup } from "./counts.js";
import { corpus, data } from "./data.js";
import { total } from "./format.js";
import { comparer } from "./means.js";
import { base, cached, hasIntervals, isCompared, isNarrowed, isSearching, perView, rowsIn, state } from "./state.js";
import { plant } from "./tree.js";

// A column with more groups than this can filter, but makes no readable chart.
const MOST_CHARTED = 1000;
// The rows of a chart's table for one topic; see `Shares` in shares.py.
const [VALUE, LOW, HIGH, COUNT, TOTAL] = [0, 1, 2, 3, 4];

// Return the keys of the fitted topics whose rows make up a topic, or null if the chart lacks some.
// A topic that edits have changed is best made up from its children.
function sources(chart, topic) {
  const own = topic.parts.every((key) => chart.rows[key]) ? topic.parts : null;
  // A text can mention several topics, so their shares do not add up.
  if (data.byPassage) return topic.isChanged ? null : own;
  if (!topic.children.length || (own && !topic.isChanged)) return own;
  const below = topic.children.map((child) => sources(chart, child));
  return below.every(Boolean) ? below.flat() : own;
}

// Shares, rates and counts add up, and profiles are averaged by size. Intervals do neither.
function tableEntries(chart, topic) {
  const keys = topic.isTopic && sources(chart, topic);
  if (!keys) return null;
  const sizes = keys.map((key) => data.topics[key].size);
  const weights = sizes.map((size) => (chart.kind === "share" ? 1 : total(sizes) ? size / total(sizes) : 1 / keys.length));
  const [first, hasBounds] = [chart.rows[keys[0]], keys.length === 1 && hasIntervals(topic)];
  const sum = (part, at, factors) => (keys.some((key) => chart.rows[key][part]?.[at] == null) ? null
    : total(keys.map((key, i) => chart.rows[key][part][at] * (factors?.[i] ?? 1))));
  if (chart.kind === "rate") {
    return chart.labels.map((label, at) => {
      const [value, volume] = [sum(VALUE, at), chart.volumes[at]];
      return { label, value, count: value === null ? null : value * volume, total: volume, leastReliable: chart.leastReliable };
    });
  }
  return chart.labels.map((label, at) => ({
    label, value: sum(VALUE, at, weights), count: sum(COUNT, at), total: first[TOTAL]?.[at],
    ...(hasBounds && { low: first[LOW]?.[at], high: first[HIGH]?.[at] }),
  }));
}

function tableCaveat(chart, topic) {
  const isStale = topic.isChanged && sources(chart, topic).some((key) => topic.children.length && data.topics[key].level === topic.level);
  return [
    isNarrowed() && " The search and the filters do not apply here.",
    isStale || state.tree.hasRefiles ? " From before your edits." : chart.kind !== "profile" && state.tree.hasDrops && " Dropped topics still count in the whole.",
  ];
}

const ofTable = (chart) => ({
  ...chart, isOrdered: chart.isTime, entries: (topic) => tableEntries(chart, topic), caveat: (topic) => tableCaveat(chart, topic),
});

// A table of shares belongs to the column of its title, if both count the same texts.
function belongsTo(column, chart) {
  if (chart.title !== column.name || chart.kind !== "share") return false;
  const tree = plant();
  const { of } = countByGroup(tree, allRows, column);
  const groups = chart.labels.map((label) => column.groups.indexOf(label));
  const agrees = (topic, counts = chart.rows[topic.key]?.[COUNT]) => !counts || groups.every((group, at) => (counts[at] ?? 0) === (of(topic)[group] ?? 0));
  return groups.some((group) => group >= 0) && tree.topics.every((topic) => agrees(topic));
}

// Return a test of whether a topic is more common in `some` of the entries than in the `others`, with clusters.
// It is the test of an outcome that is 1 in those groups.
function clusteredTest({ groups, groupOfRow }) {
  const comparers = cached(() => [base()], () => new Map());
  return (topic, some, others) => () => {
    const codeOfLabel = new Map([others, some].flatMap((entries, code) => entries.map(({ label }) => [label, code])));
    const codes = groups.map((label) => codeOfLabel.get(label) ?? -1);
    if (!comparers().has(String(codes))) comparers().set(String(codes), comparer(base(), [0, 1], (row) => codes[groupOfRow[row]]));
    return comparers().get(String(codes))(rowsIn().of(topic)).p ?? 1;
  };
}

function ofColumn(column) {
  const table = data.charts.find((chart) => belongsTo(column, chart));
  const sizesOf = (rows) => rows.reduce((sizes, row) => (sizes[column.groupOfRow[row]]++, sizes), column.groups.map(() => 0));
  const baseSizes = cached(() => [base()], sizesOf);
  const counts = perView(() => {
    const counted = countByGroup(state.tree, state.rows, column);
    return isSearching() ? { ...counted, whole: baseSizes() } : counted;
  });
  let fullSizes;
  const isHidden = (at) => state.filters.size > 0 && !counts().whole[at] && !counts().of(state.tree.top)[at] && (fullSizes ??= sizesOf(allRows))[at] > 0;
  const entries = (topic) => {
    const [counted, isShare] = [counts(), isCompared(topic)];
    const given = new Map((table && hasIntervals(topic) && tableEntries(table, topic) || []).map((entry) => [entry.label, entry]));
    return column.groups.map((label, at) => {
      // The groups of all texts together are shown as parts of them.
      const [count, all] = [counted.of(topic)[at], isShare ? counted.whole[at] : topic.count];
      const isBlank = at === column.nValued;
      return given.get(label)?.total ? given.get(label)
        : { label, count, total: all, value: all && (count || isShare) ? count / all : null, isBlank, isHidden: isHidden(at) };
    });
  };
  return {
    kind: "share", title: column.name, isTime: column.isTime && column.nValued > 2, isOrdered: column.isOrdered || column.isTime,
    column, table, entries, caveat: () => [], clusteredP: corpus.units ? clusteredTest(column) : undefined,
  };
}

export const isOutcome = ({ title }) => Boolean(corpus?.outcomes.includes(title));

const counted = filterable.filter(({ groups }) => groups.length > 1 && groups.length <= MOST_CHARTED).map(ofColumn);
// A column or a table of shares that has the name of a mode answers the same question, with exact counts.
const isReplaced = (chart) => chart.kind === "rate" && [...counted, ...data.charts].some(({ kind, title }) => kind === "share" && title === chart.title);
const tables = data.charts.filter((chart) => !isReplaced(chart) && !counted.some(({ table }) => table === chart)).map(ofTable);
// The outcome comes first, then time, then named groups, and last other numbers.
const rank = (each) => [isOutcome(each), each.isTime, each.column?.kind !== "number", !each.column?.hasRanges, true].indexOf(true);
export const breakdowns = [...counted, ...tables].sort((a, b) => rank(a) - rank(b));
