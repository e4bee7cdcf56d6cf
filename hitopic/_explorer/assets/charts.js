// Bars and columns of the chosen topic, by group or period. A bar opens the documents behind it.

import { breakdowns } from "./breakdowns.js";
import { $, button, element, note, redraw, reveal, span } from "./dom.js";
import { standout } from "./evidence.js";
import { count, largest, outOf, percent } from "./format.js";
import { word } from "./marks.js";
import { CONTENT, on, setFilters, state, withFilter } from "./state.js";

const LISTED_GROUPS = 12;
// A share of fewer documents than this is drawn pale.
const FEW_DOCUMENTS = 30;
// The charts and full lists that the reader has opened or closed.
const toggled = new Map();

const hasBounds = ({ low, high }) => low != null && high != null;
const counts = (entry) => (entry.total && entry.count !== null ? outOf(entry.count, entry.total) : "");
const figures = (entry) => (entry.value === null ? "no data" : [
  percent(entry.value), hasBounds(entry) && ` (${percent(entry.low)} to ${percent(entry.high)})`, counts(entry) && `, ${counts(entry)}`,
].filter(Boolean).join(""));

function open({ column }, { label }) {
  setFilters(withFilter(column, { groups: [label] }));
  $("documents").focus({ preventScroll: true });
  reveal($("documents").firstChild, $("reader"), { toTop: true });
}

// An entry is a button if the page has the documents behind it.
function mark(name, breakdown, entry, ...children) {
  const classes = [name, entry.value === null && "gap", entry.total && entry.total < FEW_DOCUMENTS && "few"].filter(Boolean).join(" ");
  const attributes = { class: classes, title: `${entry.label}: ${figures(entry)}`, "aria-label": `${entry.label}: ${figures(entry)}` };
  return breakdown.column && entry.count ? button({ ...attributes, onclick: () => open(breakdown, entry) }, children)
    : element("div", { ...attributes, role: "img" }, children);
}

// Draw a bar and its interval, as lengths out of `most`.
function shapes(entry, most) {
  const part = (value) => `${(100 * Math.min(value, most)) / most}%`;
  return span("plot", entry.value !== null && element("span", { class: "bar", style: { "--length": part(entry.value) } }),
    hasBounds(entry) && element("span", { class: "interval", style: { "--start": part(entry.low), "--end": part(entry.high) } }));
}

// A share that rests on a few documents must not flatten all others.
function scale(entries) {
  const sure = entries.filter((entry) => !(entry.total < FEW_DOCUMENTS));
  return largest(sure.map(({ value, high }) => high ?? value)) || largest(entries.map(({ value, high }) => high ?? value)) || 1;
}

function bars(breakdown, entries) {
  const most = largest(entries.map(({ value, high }) => high ?? value)) || 1;
  return element("div", { class: "bars" }, entries.map((entry) => mark("line", breakdown, entry,
    span("label", word(entry.label)), shapes(entry, most),
    span("number strong", entry.value === null ? "no data" : percent(entry.value)), span("number", counts(entry)))));
}

export function series(breakdown, entries) {
  const most = scale(entries);
  return element("div", { class: entries.length < 100 ? "columns spaced" : "columns" },
    entries.map((entry) => mark("column", breakdown, entry, shapes(entry, most))));
}

function timeline(breakdown, topic, entries) {
  const highest = entries.reduce((best, entry) => (entry.value > best.value ? entry : best));
  // A profile, and the number of all documents, are plain facts. A peak of a share needs evidence.
  const peak = breakdown.kind === "profile" || !topic.isTopic ? highest : standout(entries);
  return [
    element("p", { class: "note axis" }, percent(scale(entries))),
    series(breakdown, entries),
    element("p", { class: "note ends" }, span("", entries[0].label), span("", entries.at(-1).label)),
    element("p", { class: "note peak" }, peak ? `${peak.value < highest.value ? "Clearest peak" : "Peak"} at ${peak.label}: ${figures(peak)}.` : "No period clearly stands out.",
      entries.some((entry) => entry.value === null) && " Stripes mark periods without data."),
  ];
}

function folding(name, summary, isOpenAtFirst, content) {
  const isOpen = toggled.get(name) ?? isOpenAtFirst;
  const ontoggle = ({ target }) => {
    toggled.set(name, target.open);
    if (target.open && !target.children[1]) target.append(element("div", {}, content()));
  };
  return element("details", { open: isOpen || undefined, ontoggle }, element("summary", {}, summary), isOpen && element("div", {}, content()));
}

function caption(breakdown, topic, entries) {
  const isAdjusted = entries.some((entry) => counts(entry) && Math.abs(entry.value - entry.count / entry.total) > 5e-4);
  return note(
    breakdown.kind === "profile" ? "How the topic divides; the parts sum to 100%." : topic.isTopic && `The topic’s share of each ${breakdown.isTime ? "period" : "group"}.`,
    entries.some(hasBounds) && " Lines are confidence intervals.",
    isAdjusted && " Shares are weighted, or corrected for very short texts, so they can differ from the counts.",
    topic.isTopic && entries.some((entry) => entry.count && entry.total < FEW_DOCUMENTS) && ` Pale bars rest on under ${FEW_DOCUMENTS} documents.`,
    breakdown.caveat(topic),
  );
}

function chart(breakdown, topic) {
  const every = breakdown.entries(topic);
  if (!every) return note("The table holds only coarser topics.");
  // A group without documents is left out, unless it is a gap in time or in Python's table.
  const entries = every.filter((entry) => (breakdown.isTime && !entry.isBlank) || !breakdown.column || entry.value !== null);
  const isSure = (entry) => !(entry.total < FEW_DOCUMENTS);
  const ranked = breakdown.isOrdered ? entries : [...entries].sort((a, b) => isSure(b) - isSure(a) || (b.value ?? -1) - (a.value ?? -1));
  return [
    caption(breakdown, topic, entries),
    breakdown.isTime ? timeline(breakdown, topic, entries.filter((entry) => !entry.isBlank)) : bars(breakdown, ranked.slice(0, LISTED_GROUPS)),
    (breakdown.isTime || ranked.length > LISTED_GROUPS) && folding(`all ${breakdown.title}`, `All ${count(ranked.length, "value")}`, false, () => bars(breakdown, ranked)),
  ];
}

function draw() {
  const { chosen } = state;
  const shown = breakdowns.filter(({ column, kind, rows }) => (column ? chosen.count > 0 : chosen.isTopic && (kind === "share" || rows.some(Boolean))));
  redraw($("charts"), shown.map((breakdown, at) => element("section", { class: "card", "data-title": breakdown.title },
    folding(`chart ${breakdown.title}`, element("h3", {}, `By ${breakdown.title}`), !at || !breakdown.column?.hasRanges, () => chart(breakdown, chosen)))));
}

export const startCharts = () => on(CONTENT, draw);
