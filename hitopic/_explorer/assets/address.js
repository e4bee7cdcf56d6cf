// Keeps the topic, the search, the filters, the order and the level in the address, so that links, Back and Forward work.

import { filterable } from "./columns.js";
import { data } from "./data.js";
import { ORDERS, reading, resume } from "./documents.js";
import { $ } from "./dom.js";
import { heading } from "./format.js";
import { say } from "./message.js";
import { choose, on, setOpen, state } from "./state.js";

const RETRY_MILLISECONDS = 2000;
// A search that has stood for this long was read, so Back returns to it.
const READ_MILLISECONDS = 2000;
// Where the reader was in each entry of the browser's history.
const places = new Map();
// `kind` is what made the present entry: "opened", "passing" or "typed".
let [entry, isFollowing, timer] = [{}, false, undefined];

function fragment() {
  const fields = new URLSearchParams(state.query ? { q: state.query } : {});
  if (state.isWide) fields.set("in", "all");
  if (state.order !== "Random") fields.set("order", state.order.toLowerCase());
  if (state.level !== null) fields.set("level", state.level);
  for (const [{ name }, filter] of state.filters) {
    for (const group of filter.groups) fields.append(`is.${name}`, group);
    for (const end of ["from", "to"]) if (filter[end]) fields.append(`${end}.${name}`, filter[end]);
  }
  return `#${state.chosen.id}${String(fields) && `?${fields}`}`;
}

// Safari throws after 100 writes in ten seconds. The address then catches up later.
function write(method) {
  clearTimeout(timer);
  try {
    history[method](entry, "", fragment());
  } catch {
    timer = setTimeout(() => write(method), RETRY_MILLISECONDS);
  }
}

// Whether a query is an earlier one with something added, or with one character taken away.
function continues(query, earlier) {
  const at = [...earlier.split(""), ""].findIndex((unit, index) => unit !== query[index]);
  return query.length < earlier.length ? query === earlier.slice(0, at) + earlier.slice(at + 1) : query.endsWith(earlier.slice(at));
}

// Typing, or passing over topics, makes one entry that the next keys then replace.
function record({ change, isPassing, isTyped, previousQuery } = {}) {
  const { chosen } = state;
  document.title = chosen.id ? `${heading(chosen)} · ${$("title").textContent}` : $("title").textContent;
  // A notebook's frame has no address.
  if (location.protocol === "about:" || isFollowing || (change === "folding" && isPassing !== false)) return;
  const kind = isTyped ? "typed" : isPassing ? "passing" : change && !["edits", "view"].includes(change) ? "opened" : entry.kind;
  const isStillTyped = isTyped && entry.kind === kind && performance.now() - entry.time < READ_MILLISECONDS && continues(state.query, previousQuery);
  const isNew = ["choice", "filter", "search"].includes(change) && entry.kind !== "passing" && !isStillTyped;
  if (isNew) leave();
  entry = { key: chosen.key, kind, time: performance.now(), name: (!isNew && entry.name) || Math.random() };
  write(isNew ? "pushState" : "replaceState");
}

const leave = () => places.set(entry.name, { scrolled: $("reader").scrollTop, reading: reading() });

function readFilters(fields) {
  // Limits cannot be applied to a column of which some rows have only their group.
  const end = (name, column) => (column.isCoarse ? null : fields.get(`${name}.${column.name}`)) ?? "";
  const filters = filterable.map((column) => [column, { groups: fields.getAll(`is.${column.name}`), from: end("from", column), to: end("to", column) }]);
  const known = filterable.flatMap(({ name, isCoarse }) => (isCoarse ? ["is"] : ["is", "from", "to"]).map((kind) => `${kind}.${name}`));
  const unknown = [...fields.keys()].find((key) => /^(is|from|to)\./.test(key) && !known.includes(key));
  if (unknown) say(`The address has the filter “${unknown}”, but this page has no such filter.`, { isProblem: true });
  return new Map(filters.filter(([, { groups, from, to }]) => groups.length || from || to));
}

// An older entry or link may hold the id that a topic had before an edit; entries also hold its key.
function addressed(id) {
  const { byId, byKey, top, unfiled } = state.tree;
  if (history.state?.key === top.key) return top;
  if (!id) return top.children.length === 1 ? top.children[0] : top;
  const fitted = data.topics.findIndex((topic) => topic.id === id);
  const topic = byKey.get(history.state?.key) ?? byId.get(id) ?? (id === unfiled.id ? unfiled : byKey.get(fitted));
  if (!topic) say(fitted < 0 ? `This page has no topic “${id}”.` : `Your edits have removed topic ${id}.`, { isProblem: true });
  return topic ?? top;
}

function follow() {
  const [, id, rest] = location.hash.match(/^#?([^?]*)\??(.*)$/);
  const [topic, fields] = [addressed(id), new URLSearchParams(rest)];
  leave();
  isFollowing = true;
  setOpen(topic, true);
  const order = Object.keys(ORDERS).find((each) => each.toLowerCase() === fields.get("order")) ?? "Random";
  const level = /^\d+$/.test(fields.get("level")) ? Number(fields.get("level")) : null;
  choose(topic, { isPassing: true, order, level, query: fields.get("q") ?? "", isWide: fields.get("in") === "all", filters: readFilters(fields) });
  isFollowing = false;
  entry = { kind: "opened", name: history.state?.name };
  const place = entry.name && places.get(entry.name);
  if (place) resume(place.reading);
  $("reader").scrollTop = place?.scrolled ?? 0;
  record();
}

// This must listen before the panes do, to see where the reader was. The result opens the addressed view.
export function startAddress() {
  on(["edits", "choice", "folding", "search", "filter", "view"], record);
  addEventListener("popstate", follow);
  return follow;
}
