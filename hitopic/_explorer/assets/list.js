// The list of topics: the outline, or the results of a search.

import { corpus, data } from "./data.js";
import { $, element, fill, hasFocus, neighbour, reveal, span } from "./dom.js";
import { outOf, percent } from "./format.js";
import { word } from "./marks.js";
import { row } from "./row.js";
import { baseIn, choose, on, setOpen, state } from "./state.js";
import { lineage, shownFor } from "./tree.js";

export const LISTED_RESULTS = 200;

function branches(parent, depth = 0) {
  const { top, unfiled } = state.tree;
  const children = parent === top && unfiled.fullCount ? [...top.children, unfiled] : parent.children;
  return children.map((child) => shownFor(child, state.chosen)).flatMap((topic, i) => {
    const isOpen = state.open.has(topic.key);
    const onclick = (event) => {
      if (!topic.children.length) return;
      event.stopPropagation();
      setOpen(topic, !isOpen);
    };
    const attributes = {
      role: "treeitem", "aria-level": depth + 1, "aria-posinset": i + 1,
      "aria-setsize": children.length, "aria-selected": topic === state.chosen,
      "aria-expanded": topic.children.length ? isOpen : undefined,
    };
    // A click on the arrow leaves the focus on the highlighted topic.
    const before = element("span", { class: "twist", "aria-hidden": true, onclick, onmousedown: (event) => event.preventDefault() });
    return [row(topic, attributes, { before, depth }), ...(isOpen ? branches(topic, depth + 1) : [])];
  });
}

// With texts, these are the topics that the query names, and then the finest ones with the most matches.
export function results() {
  const { found, tree } = state;
  if (!corpus) return found.matches;
  const isNamed = ({ hits }) => hits.length === found.terms.length && hits.every((hit) => !hit.table.title);
  const named = found.matches.filter(isNamed).map(({ topic }) => topic);
  const hit = [...tree.topics, tree.unfiled].filter((topic) => !topic.children.length && topic.count && !named.includes(topic));
  return [...named.map((topic) => ({ topic, isNamed: true })), ...hit.sort((a, b) => b.count - a.count).map((topic) => ({ topic }))];
}

function result({ topic, hits }) {
  const [all] = corpus ? baseIn().of(topic) : [];
  const reasons = corpus ? `${outOf(topic.count, all)} texts · ${percent(topic.count / (all || 1))}`
    : hits.filter((hit) => hit.table.title).map((hit, i) => [i ? " · " : "", `${hit.table.title}: `, word(hit.word)]);
  return row(topic, { role: "option", "aria-selected": topic === state.chosen }, { after: span("note", reasons) });
}

function draw({ change } = {}) {
  const isSearch = corpus ? state.hits.rows !== null : state.found.terms.length > 0;
  const [shown, other] = isSearch ? [$("results"), $("outline")] : [$("outline"), $("results")];
  const items = isSearch ? results().slice(0, LISTED_RESULTS).map(result) : branches(state.tree.top);
  // Folding a branch leaves the focus and the scrolling where they are.
  const focused = change === "folding" && hasFocus(shown) ? [document.activeElement.topic] : [];
  const ancestors = isSearch ? [state.chosen] : lineage(state.chosen).reverse();
  [shown.hidden, other.hidden] = [!items.length, true];
  for (const item of items) item.draggable = data.canRestructure && item.topic.isTopic;
  const stop = fill(shown, items, [...focused, ...ancestors]);
  if (change === "search" && isSearch) $("list").scrollTop = 0;
  else if (stop && change !== "folding") reveal(stop, $("list"));
}

function onKey(event) {
  const { topic } = event.target;
  if (!topic || event.altKey || event.ctrlKey || event.metaKey) return;
  const inTree = event.currentTarget === $("outline");
  const isOpen = state.open.has(topic.key) && topic.children.length > 0;
  const next = neighbour(event, ["ArrowUp"], ["ArrowDown"]);
  const pass = (to) => {
    [...event.currentTarget.children].find((item) => item.topic === to).focus({ preventScroll: true });
    choose(to, { isPassing: true });
  };
  const above = lineage(topic.parent).findLast((each) => [...event.currentTarget.children].some((item) => item.topic === each));
  if (next) pass(next.topic);
  else if (event.key === "Enter" || event.key === " ") choose(topic);
  else if (inTree && event.key === "ArrowRight" && topic.children.length) {
    if (isOpen) pass(event.target.nextSibling.topic);
    else setOpen(topic, true);
  } else if (inTree && event.key === "ArrowLeft") {
    if (isOpen) setOpen(topic, false);
    else if (above) pass(above);
  } else return;
  event.preventDefault();
}

// On a narrow screen the list takes the place of the reading pane, until a topic is opened.
export function showList(isShown) {
  document.body.classList.toggle("listing", isShown);
  $("toggle").setAttribute("aria-expanded", isShown);
}

export function startList() {
  $("outline").onkeydown = $("results").onkeydown = onKey;
  $("toggle").onclick = () => {
    showList(!document.body.classList.contains("listing"));
    draw();
  };
  on(["choice", "folding"], ({ isPassing }) => isPassing === false && showList(false));
  on(["edits", "choice", "folding", "search", "filter"], draw);
}
