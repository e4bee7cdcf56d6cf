// Bars and columns of the chosen topic, by group or period. A bar opens the texts behind it.

import { breakdowns } from "./breakdowns.js";
import { data } from "./data.js";
import { goToDocuments } from "./documents.js";
import { $, button, element, note, redraw, span } from "./dom.js";
import { isFew, standout } from "./evidence.js";
import { count, largest, outOf, percent, whole } from "./format.js";
import { word } from "./marks.js";
import { pictureButton } from "./picture.js";
import { CONTENT, isCompared, isSearching, on, setFilters, state, withFilter } from "./state.js";

const LISTED_GROUPS = 12;
// The charts and full lists that the reader has opened or closed.
const toggled = new Map();

const noun = ({ isTime, isUnlabeled }) => (isUnlabeled ? "position" : isTime ? "period" : "group");
const hasBounds = ({ low, high }) => low != null && high != null;
const volume = ({ unit }, total) => (unit ? `${whole(total)} ${total === 1 ? unit.replace(/s$/, "") : unit}` : `${percent(total)} of the data`);

// Say how much data an entry rests on. A rate may be an estimate, so it gives no count of its own.
function basis(breakdown, entry) {
  if (breakdown.kind === "rate") return entry.total ? `in ${volume(breakdown, entry.total)}` : "";
  return entry.total && entry.value !== null && entry.count !== null ? outOf(entry.count, entry.total) : "";
}

// A model can give no mass to a label that has a little data.
const figure = ({ kind }, entry) => (entry.value !== null ? percent(entry.value) : entry.isHidden ? "filtered out" : kind === "rate" && entry.total ? "no estimate" : "no data");
const figures = (breakdown, entry) => [
  figure(breakdown, entry), hasBounds(entry) && ` (${percent(entry.low)} to ${percent(entry.high)})`, basis(breakdown, entry) && `, ${basis(breakdown, entry)}`,
].filter(Boolean).join("");

function open({ column }, { label }) {
  setFilters(withFilter(column, { groups: [label] }));
  goToDocuments();
}

// An entry is a button if the page has the texts behind it.
function mark(name, breakdown, entry, ...children) {
  const classes = [name, entry.value === null && !entry.isHidden && "gap", isFew(entry) && "few"].filter(Boolean).join(" ");
  const title = `${entry.label}: ${figures(breakdown, entry)}`;
  const attributes = { class: classes, title, "aria-label": title };
  return breakdown.column && entry.count ? button({ ...attributes, onclick: () => open(breakdown, entry) }, children)
    : element("div", { ...attributes, role: "img" }, children);
}

// Draw a bar and its interval, as lengths out of `most`.
function shapes(entry, most) {
  const part = (value) => `${(100 * Math.min(value, most)) / most}%`;
  return span("plot", entry.value !== null && element("span", { class: "bar", style: { "--length": part(entry.value) } }),
    hasBounds(entry) && element("span", { class: "interval", style: { "--start": part(entry.low), "--end": part(entry.high) } }));
}

// A share that rests on a few texts must not flatten all others.
function scale(entries) {
  const sure = entries.filter((entry) => !isFew(entry));
  return largest(sure.map(({ value, high }) => high ?? value)) || largest(entries.map(({ value, high }) => high ?? value)) || 1;
}

function bars(breakdown, entries) {
  const most = largest(entries.map(({ value, high }) => high ?? value)) || 1;
  return element("div", { class: "bars" }, entries.map((entry) => mark("line", breakdown, entry,
    span("label", word(entry.label)), shapes(entry, most),
    span("number strong", figure(breakdown, entry)), span("number", basis(breakdown, entry)))));
}

const spacing = (entries) => (entries.length < 100 ? "columns spaced" : "columns");

export function series(breakdown, entries) {
  const most = scale(entries);
  return element("div", { class: spacing(entries) }, entries.map((entry) => mark("column", breakdown, entry, shapes(entry, most))));
}

const highest = (entries) => entries.reduce((best, entry) => (entry.value > (best?.value ?? 0) ? entry : best), undefined);

// Name the period that stands out. The number of all texts is a plain fact, but a share needs evidence.
function peak(breakdown, topic, entries) {
  if (breakdown.kind === "profile") return "";
  if (!isCompared(topic)) return highest(entries)?.count >= data.fewestDocuments ? `Most texts in ${highest(entries).label}: ${figures(breakdown, highest(entries))}.` : "";
  // Data that are not counts allow no test, so their highest rate is not called a peak.
  const isUncounted = breakdown.kind === "rate" && !breakdown.unit;
  const best = isUncounted ? highest(entries.filter((entry) => !isFew(entry))) : standout(breakdown, topic, entries);
  if (!best) return `No ${noun(breakdown)} clearly stands out.`;
  return `${isUncounted ? "Highest" : best.value < highest(entries).value ? "Clearest peak" : "Peak"} at ${best.label}: ${figures(breakdown, best)}.`;
}

// Draw each period's volume under its rate. The entries above already say these numbers to a screen reader.
function volumes(breakdown, entries) {
  const most = largest(entries.map((entry) => entry.total ?? 0));
  return [
    element("div", { class: `volumes ${spacing(entries)}`, "aria-hidden": "true" }, entries.map(({ total }) => span("column", shapes({ value: total ?? 0 }, most || 1)))),
    note(`Grey bars show each ${noun(breakdown)}’s volume, up to ${volume(breakdown, most)}.`),
  ];
}

function timeline(breakdown, topic, entries) {
  return [
    element("p", { class: "note axis" }, percent(scale(entries))),
    series(breakdown, entries),
    element("p", { class: "note ends" }, span("", entries[0].label), span("", entries.at(-1).label)),
    breakdown.kind === "rate" && volumes(breakdown, entries),
    element("p", { class: "note peak" }, peak(breakdown, topic, entries),
      entries.some((entry) => entry.value === null && !entry.isHidden) && ` Stripes mark ${noun(breakdown)}s without data.`,
      entries.some((entry) => entry.isHidden) && ` The filters hide ${count(entries.filter((entry) => entry.isHidden).length, noun(breakdown))}.`),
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
  const isAdjusted = breakdown.kind === "share" && entries.some((entry) => basis(breakdown, entry) && Math.abs(entry.value - entry.count / entry.total) > 5e-4);
  const fewest = breakdown.kind === "rate" ? volume(breakdown, breakdown.leastReliable) : count(data.fewestDocuments, "text");
  const [where, rows] = [topic === state.tree.top ? "" : " here", breakdown.column && state.filters.size ? ", among the texts that pass the filters" : ""];
  const share = breakdown.column && isSearching() ? `The share of each ${noun(breakdown)}’s texts that are matches${where}` : data.byPassage ? `The share of each ${noun(breakdown)}’s texts that mention the topic` : `The topic’s share of each ${noun(breakdown)}`;
  return note(
    breakdown.kind === "profile" ? "How the topic divides; the parts sum to 100%." : isCompared(topic) && `${share}${rows}.`,
    entries.some(hasBounds) && " Lines are confidence intervals.",
    isAdjusted && " Shares are weighted, or corrected for very short texts, so they can differ from the counts.",
    isCompared(topic) && entries.some((entry) => entry.count && isFew(entry)) && ` Pale bars rest on under ${fewest}.`,
    breakdown.caveat(topic),
  );
}

function chart(breakdown, topic) {
  const every = breakdown.entries(topic);
  if (!every) return note(data.byPassage ? "The table has no shares for this topic." : "The table holds only coarser topics.");
  // A group without texts is left out, unless it is a gap in time or in Python's table.
  const entries = every.filter((entry) => (breakdown.isTime && !entry.isBlank) || !breakdown.column || entry.value !== null);
  const isSure = (entry) => entry.value !== null && !isFew(entry);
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
  redraw($("charts"), shown.map((breakdown, at) => element("section", { class: "card", "data-title": breakdown.title }, pictureButton(),
    folding(`chart ${breakdown.title}`, element("h3", {}, `By ${breakdown.title}`), !at || !breakdown.column?.hasRanges, () => chart(breakdown, chosen)))));
}

export const startCharts = () => on(CONTENT, draw);
