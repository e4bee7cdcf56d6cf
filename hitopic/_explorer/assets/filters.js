// The bar of filters, with one button a column, and the panel in which a filter is set.

import { allRows, filterRows, filterable } from "./columns.js";
import { countByGroup } from "./counts.js";
import { $, button, element, note, redraw, span } from "./dom.js";
import { whole } from "./format.js";
import { fold } from "./query.js";
import { CONTENT, on, setFilters, state, withFilter } from "./state.js";

const LISTED_GROUPS = 100;
// The same width as in style.css.
const phone = matchMedia("(max-width: 680px)");
// The column whose panel is open, and what the reader has typed to find a group in it.
let [opened, typed] = [null, ""];

function summary({ groups, from, to }) {
  const range = from && to ? `${from} to ${to}` : from ? `from ${from}` : to && `up to ${to}`;
  return [groups.length > 3 ? `${groups.length} values` : groups.join(", "), range].filter(Boolean).join("; ");
}

// Return whether a panel was open.
export function closeFilter() {
  if (!opened) return false;
  const at = filterable.indexOf(opened);
  show(null);
  $(`filter-${at}`).focus();
  return true;
}

function show(column) {
  [opened, typed] = [column, ""];
  drawBar();
  drawPanel();
}

function drawBar() {
  const chip = (column, at, filter = state.filters.get(column)) => span(filter ? "filter set" : "filter",
    button({ id: `filter-${at}`, "aria-expanded": column === opened, "aria-controls": "panel", onclick: () => show(column === opened ? null : column) },
      element("bdi", {}, column.name), filter && [": ", element("bdi", {}, summary(filter))]),
    filter && button({ "aria-label": `Clear the filter on ${column.name}`, class: "clear", onclick: () => setFilters(withFilter(column)) }, "×"));
  const chips = filterable.map((column, at) => chip(column, at));
  // On a phone the other filters scroll sideways, but those that are set stay in sight.
  const those = (isSet) => chips.filter((_, at) => state.filters.has(filterable[at]) === isSet);
  redraw($("filters"), [
    phone.matches ? [span("unset", span("note", "Filter"), those(false)), those(true)] : [span("note", "Filter"), chips],
    state.filters.size > 1 && button({ class: "link", onclick: () => setFilters(new Map()) }, "Clear all")]);
}

const change = (changes) => setFilters(withFilter(opened, { ...state.filters.get(opened), ...changes }));

// A group's count is what ticking it would show in the chosen topic, under the other filters.
function drawGroups() {
  if (!opened) return;
  const rows = filterRows(state.hits.rows ?? allRows, withFilter(opened));
  const [counts, ticked] = [countByGroup(state.tree, rows, opened).of(state.chosen), state.filters.get(opened)?.groups ?? []];
  const found = opened.groups.map((label, at) => ({ label, at })).filter(({ label }) => fold(label).includes(fold(typed)));
  if (opened.groups.length > LISTED_GROUPS) found.sort((a, b) => ticked.includes(b.label) - ticked.includes(a.label) || counts[b.at] - counts[a.at]);
  const box = ({ label, at }) => element("label", { class: counts[at] ? undefined : "few" },
    element("input", {
      id: `group-${at}`, type: "checkbox", checked: ticked.includes(label) || undefined,
      onchange: ({ target }) => change({ groups: opened.groups.filter((each) => (each === label ? target.checked : ticked.includes(each))) }),
    }), element("bdi", {}, label), span("number", whole(counts[at])));
  redraw($("groups"), [found.slice(0, LISTED_GROUPS).map(box), found.length > LISTED_GROUPS && note(`Type to find ${whole(found.length - LISTED_GROUPS)} more.`)]);
}

// The fields are drawn only when the panel opens, so that the reader can go on typing in them.
function drawPanel() {
  $("panel").hidden = !opened;
  if (!opened) return;
  const hasEnds = !opened.isCoarse && (opened.kind === "date" || (opened.kind === "number" && opened.values.length > 12));
  const end = (name, text) => element("label", {}, text, element("input", {
    id: name, type: opened.kind, step: "any", class: "control", value: state.filters.get(opened)?.[name] ?? "", onchange: ({ target }) => change({ [name]: target.value }),
  }));
  const oninput = ({ target }) => {
    typed = target.value;
    drawGroups();
  };
  redraw($("panel"), [
    element("div", { class: "head" }, element("h3", {}, opened.name), button({ class: "control", onclick: closeFilter }, "Done")),
    hasEnds && element("div", { class: "actions" }, end("from", "From"), end("to", "To")),
    !hasEnds && opened.groups.length > 20 && element("input", { type: "search", class: "control", placeholder: "Find a value", "aria-label": "Find a value", oninput }),
    element("div", { id: "groups" }),
  ]);
  const left = $(`filter-${filterable.indexOf(opened)}`).getBoundingClientRect().left;
  $("panel").style.left = `${Math.max(8, Math.min(left, innerWidth - $("panel").offsetWidth - 8))}px`;
  drawGroups();
}

export function startFilters() {
  if (!filterable.length) return;
  phone.onchange = drawBar;
  document.addEventListener("click", (event) => opened && !event.composedPath().includes($("filtering")) && show(null));
  on(CONTENT, () => {
    drawBar();
    drawGroups();
    for (const name of ["from", "to"]) if ($(name) && !state.filters.has(opened)) $(name).value = "";
  });
}
