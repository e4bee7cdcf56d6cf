// The opening view, which answers the first questions about the whole tree.

import { breakdowns, isOutcome } from "./breakdowns.js";
import { series } from "./charts.js";
import { corpus } from "./data.js";
import { $, button, element, firstClick, note, redraw, span, switches } from "./dom.js";
import { judge, pooled, standout, strongest } from "./evidence.js";
import { count, decimal, largest, outOf, percent, signed, whole } from "./format.js";
import { intervalText, outcomes, passing } from "./outcomes.js";
import { discoveries } from "./significance.js";
import { CONTENT, choose, isNarrowed, isSearching, on, setView, state, withFilter } from "./state.js";

const LISTED = 5;
// The view starts at the finest level that has at most this many topics.
const MOST_TOPICS = 200;
// The columns to compare by that the reader has picked.
const picked = {};

// Only a tensor's rates have a `unit`. They may be estimates, so they give no count of their own.
const share = (part, unit) => `${percent(part.count / part.total)} (${unit ? `in ${whole(part.total)} ${unit}` : outOf(part.count, part.total)})`;
const bar = (value, most) => span("plot", element("span", { class: "bar", style: { "--length": `${(100 * value) / (most || 1)}%` } }));
const card = (name, title, ...content) => element("section", { class: `card ${name}` }, element("div", { class: "head" }, title), content);
const h3 = (...text) => element("h3", {}, text);
const orElse = (lines, text) => (lines.length ? lines : note(text));

function finding(topic, picture, figure, text, narrowing) {
  return button({ class: "finding", "data-id": topic.id, style: { "--hue": topic.hue }, onclick: firstClick(() => choose(topic, narrowing)) },
    span("name", span("id", topic.id), " ", element("bdi", {}, topic.label)), picture, span("number strong", figure), text && span("note", text));
}

function pick(name, value) {
  picked[name] = value;
  draw();
}

// Return the breakdown that the reader has picked among these, and the control that picks another.
function menu(name, options) {
  const chosen = options.includes(picked[name]) ? picked[name] : options[0];
  const attributes = { id: `by-${name}`, class: "control", "aria-label": "Column to compare by", onchange: ({ target }) => pick(name, options[target.selectedIndex]) };
  return [chosen, options.length > 1 ? element("select", attributes, options.map((each) => element("option", { selected: each === chosen || undefined }, each.title))) : note(chosen.title)];
}

function largestTopics(name, title, topics) {
  const listed = topics.filter((topic) => topic.count !== 0).sort((a, b) => b.size - a.size).slice(0, LISTED);
  const text = (topic) => corpus && (isNarrowed() ? `${outOf(topic.count, state.tree.nFiled)} ${isSearching() ? "matches" : "documents that pass the filters"}` : count(topic.count, "document"));
  return card(name, h3(title), orElse(listed.map((topic) => finding(topic, bar(topic.size, listed[0].size), percent(topic.size), text(topic))), "No document matches."));
}

function outcomeCards({ name, of }, topics) {
  const found = discoveries(topics.map((topic) => ({ topic, ...of(topic) }))).map((each) => ({ ...each, ...each.interval() }));
  // Those whose intervals lie farthest from 0 are listed.
  const sides = [-1, 1].map((sign) => strongest(found.map((each) => ({ ...each, score: sign > 0 ? each.low : -each.high })), LISTED)
    .sort((a, b) => sign * (b.difference - a.difference)));
  const most = largest(sides.flat().map(({ difference }) => Math.abs(difference)));
  const line = (each) => finding(each.topic, bar(Math.abs(each.difference), most), signed(each.difference, each.scale),
    [`Mean ${decimal(each.mean, each.scale)} in ${count(each.n, "document")}. `,
      span("unbroken", `Difference ${signed(each.difference, each.scale)}`), " ", span("unbroken", intervalText(each, each.scale))]);
  return ["low", "high"].map((side, at) => card(side, h3(`Topics that go with ${side} ${name}`),
    note(`How far their mean is ${at ? "above" : "below"} that of all others${passing()}.`),
    orElse(sides[at].map(line), `No topic is clearly ${side}er than the others.`)));
}

function groupCard(options, topics) {
  const [breakdown, control] = menu("group", options);
  const { entries, column, unit } = breakdown;
  const listed = strongest(topics.map((topic) => ({ topic, ...standout(breakdown, topic, entries(topic) ?? [], topics.length) })), LISTED);
  const excess = (each) => each.count / each.total - each.rest.count / each.rest.total;
  const line = (each) => finding(each.topic, bar(excess(each), largest(listed.map(excess))), element("bdi", {}, each.label),
    `${share(each, unit)} of this group, ${share(each.rest, unit)} of the others`, column && { filters: withFilter(column, { groups: [each.label] }) });
  return card("groups", [h3("Topics that differ most between groups"), control],
    orElse(listed.sort((a, b) => excess(b) - excess(a)).map(line), "No topic clearly differs between these groups."));
}

// Compare the earlier periods with the later ones, cut where half of the documents have passed.
function trend(breakdown, topic) {
  const entries = (breakdown.entries(topic) ?? []).filter((entry) => !entry.isBlank);
  const used = entries.filter((entry) => entry.total);
  if (used.length < 2) return undefined;
  let [cut, passed] = [1, used[0].total];
  for (const half = pooled(used).total / 2; cut < used.length - 1 && passed + used[cut].total / 2 < half; ) passed += used[cut++].total;
  const clusteredP = breakdown.clusteredP?.(topic, used.slice(cut), used);
  return { topic, entries, since: used[cut].label, early: pooled(used.slice(0, cut)), late: pooled(used.slice(cut)), clusteredP };
}

function trendCards(options, topics) {
  const [breakdown, control] = menu("time", options);
  const trends = topics.map((topic) => trend(breakdown, topic)).filter(Boolean);
  const change = ({ early, late }) => 100 * (late.count / late.total - early.count / early.total);
  const line = (each) => finding(each.topic, Object.assign(series({ kind: breakdown.kind, unit: breakdown.unit }, each.entries.map(({ low, high, ...entry }) => entry)), { ariaHidden: true }),
    `${change(each) > 0 ? "+" : "−"}${Math.abs(change(each)).toFixed(1)} points`, `${share(each.early, breakdown.unit)} before ${each.since}, ${share(each.late, breakdown.unit)} since`);
  const clear = (first, second) => trends.map((each) => ({ ...each, ...judge(each[first], each[second], trends.length, each.clusteredP) })).filter((each) => each.isClear());
  const side = (...halves) => strongest(clear(...halves), LISTED).sort((a, b) => Math.abs(change(b)) - Math.abs(change(a))).map(line);
  return [
    card("rising", [h3("Topics that rise"), control], orElse(side("late", "early"), "No topic clearly rises.")),
    card("falling", h3("Topics that fall"), orElse(side("early", "late"), "No topic clearly falls.")),
  ];
}

function content() {
  const levels = [];
  for (const topic of state.tree.topics) (levels[topic.depth] ??= []).push(topic);
  // On a wide screen, the list beside this pane shows the same.
  if (isSearching()) return state.rows.length > 0 && element("div", { class: "cards narrow" }, largestTopics("hits", "Where the matches fall", levels.at(-1)));
  const depth = levels[state.level] ? state.level : Math.max(0, levels.findLastIndex((level) => level.length <= MOST_TOPICS));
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
      outcomes.filter((outcome) => !outcome.isFiltered()).map((outcome) => outcomeCards(outcome, topics)),
      times.length > 0 && trendCards(times, topics),
      largestTopics("largest", "Largest topics", topics),
      groups.length > 0 && groupCard(groups, topics)),
  ];
}

const draw = () => redraw($("findings"), state.chosen === state.tree.top && content());

export const startFindings = () => on([...CONTENT, "view"], draw);
