// Bars and columns: a topic's profile over a mode, and its shares by group.

import { data } from "./data.js";
import { element, note, span } from "./dom.js";
import { count, largest, percent, total } from "./format.js";
import { word } from "./marks.js";
import { state } from "./state.js";

const LISTED_LABELS = 8;

const amount = (value) => (value === null ? "no data" : percent(value));
const interval = ({ low, high }) => (low == null || high == null ? "" : ` (${percent(low)} to ${percent(high)})`);

// Each entry has a label and a value, and may have the bounds low and high.
export function bars(entries, show = word) {
  const most = largest(entries.map(({ value, high }) => high ?? value)) || 1;
  const width = (value) => `${(100 * value) / most}%`;
  return element("table", {}, element("tbody", {}, entries.map((entry) => element("tr",
    { title: `${entry.label}: ${amount(entry.value)}${interval(entry)}` },
    element("th", { scope: "row" }, show(entry.label)),
    element("td", { class: "plot" },
      entry.value !== null && element("div", { class: "bar", style: { width: width(entry.value) } }),
      interval(entry) && element("div", { class: "interval", style: { left: width(entry.low), width: width(entry.high - entry.low) } })),
    element("td", { class: "number" }, amount(entry.value)),
  ))));
}

function columns(entries, peak) {
  const [first, last] = [entries[0].label, entries.at(-1).label];
  const summary = `peak ${amount(peak.value)} at ${peak.label}`;
  const chart = { class: entries.length < 100 ? "columns spaced" : "columns", role: "img", "aria-label": `${first} to ${last}, ${summary}` };
  return [
    element("div", chart, entries.map((entry) => element("div", {
      title: `${entry.label}: ${amount(entry.value)}${interval(entry)}`,
      style: { height: `${(100 * entry.value) / (peak.value || 1)}%` },
    }))),
    element("p", { class: "note ends" }, span("", first), span("", summary), span("", last)),
  ];
}

// Return the keys of the fitted topics whose rows make up a topic, or null if the chart lacks some.
// A topic that edits have changed is best made up from its children.
function sources(chart, topic) {
  const own = topic.parts.every((key) => chart.rows[key]) ? topic.parts : null;
  if (!topic.children.length || (own && !topic.isChanged)) return own;
  const below = topic.children.map((child) => sources(chart, child));
  return below.every(Boolean) ? below.flat() : own;
}

// Shares add up, and profiles are averaged by size. Intervals do neither.
function entriesOf(chart, keys) {
  const sizes = keys.map((key) => data.topics[key].size);
  const weights = sizes.map((size) => (chart.kind === "share" ? 1 : total(sizes) ? size / total(sizes) : 1 / keys.length));
  const [, low, high] = keys.length === 1 ? chart.rows[keys[0]] : [];
  return chart.labels.map((label, at) => {
    const values = keys.map((key) => chart.rows[key][0][at]);
    const value = values.includes(null) ? null : total(values.map((each, i) => each * weights[i]));
    return { label, value, low: low?.[at], high: high?.[at] };
  });
}

function caption(chart, topic, keys, hasLines) {
  const isStale = topic.isChanged && topic.children.length > 0 && keys.some((key) => data.topics[key].level === topic.level);
  return note(
    chart.kind === "share" ? `The topic’s share within each ${chart.title}.` : "How the topic divides; the parts sum to 100%.",
    !chart.isSeries && " Largest first.",
    hasLines && " Lines are intervals.",
    isStale ? " From before your edits." : chart.kind === "share" && state.tree.hasDrops && " Dropped topics still count in the whole.",
  );
}

function section(chart, topic) {
  const title = element("h3", {}, `${chart.kind === "share" ? "Share by" : "By"} ${chart.title}`);
  const keys = sources(chart, topic);
  if (!keys) return chart.kind === "share" && [title, note("The table of shares holds only coarser topics.")];
  const entries = entriesOf(chart, keys);
  const ranked = [...entries].sort((a, b) => (b.value ?? -1) - (a.value ?? -1));
  const all = (listed) => element("details", { ontoggle: ({ target }) => target.children[1] ?? target.append(bars(listed)) },
    element("summary", {}, `All ${count(listed.length, "value")}`));
  if (chart.isSeries) return [title, caption(chart, topic, keys, false), columns(entries, ranked[0]), all(entries)];
  return [title, caption(chart, topic, keys, entries.some(interval)), bars(ranked.slice(0, LISTED_LABELS)),
    ranked.length > LISTED_LABELS && all(ranked)];
}

export const charts = (topic) => data.charts.map((chart) => section(chart, topic));
