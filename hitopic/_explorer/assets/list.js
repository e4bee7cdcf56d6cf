// The list of topics, and the search that narrows it.

const LISTED_RESULTS = 200;

function drawList() {
  const searching = state.terms.length > 0;
  const [shown, other] = searching ? [$("results"), $("outline")] : [$("outline"), $("results")];
  const items = searching ? state.matches.slice(0, LISTED_RESULTS).map(result) : branches(everything);
  [shown.hidden, other.hidden] = [!items.length, true];
  const stop = fill(shown, items, state.chosen);
  if (!stop) return;
  // scrollIntoView would also move the page, and a notebook around it.
  const [item, pane] = [stop.getBoundingClientRect(), $("list").getBoundingClientRect()];
  $("list").scrollTop += Math.min(0, item.top - pane.top - 40) + Math.max(0, item.bottom - pane.bottom + 40);
}

function branches(parent) {
  return parent.children.flatMap((topic, i) => {
    const open = state.open.has(topic);
    const onclick = (event) => {
      if (!topic.children.length) return;
      event.stopPropagation();
      setOpen(topic, !open);
    };
    const attributes = {
      role: "treeitem", "aria-level": topic.depth + 1, "aria-posinset": i + 1,
      "aria-setsize": parent.children.length, "aria-selected": topic === state.chosen,
      "aria-expanded": topic.children.length ? open : undefined,
    };
    const before = element("span", { class: "twist", "aria-hidden": true, onclick });
    return [row(topic, attributes, { before }), ...(open ? branches(topic) : [])];
  });
}

function setOpen(topic, open) {
  state.open[open ? "add" : "delete"](topic);
  choose(topic, false);
}

function result(topic) {
  const after = span("note", wordList([...new Set([...topic.words, ...topic.anchors])].filter(isHit)));
  return row(topic, { role: "option", "aria-selected": topic === state.chosen }, { after });
}

function onListKey(event) {
  const { topic } = event.target;
  if (!topic || event.altKey || event.ctrlKey || event.metaKey) return;
  const inTree = event.currentTarget === $("outline");
  const open = state.open.has(topic);
  const next = neighbour(event, ["ArrowUp"], ["ArrowDown"]);
  if (next) choose(next.topic, false);
  else if (event.key === "Enter" || event.key === " ") choose(topic);
  else if (inTree && event.key === "ArrowRight" && topic.children.length) {
    if (open) choose(topic.children[0], false);
    else setOpen(topic, true);
  } else if (inTree && event.key === "ArrowLeft") {
    if (open) setOpen(topic, false);
    else if (topic.depth) choose(topic.parent);
  } else return;
  event.preventDefault();
}

// The same order as TopicTree.search: more terms, then whole words, then early words. An id comes first.
function strength(topic) {
  const sums = [Number(state.terms.includes(topic.id)), 0, 0, 0];
  for (const term of state.terms) {
    const whole = topic.keys.findIndex((key) => key.split(/[\s,]+/).includes(term));
    const at = whole >= 0 ? whole : topic.keys.findIndex((key) => key.includes(term));
    if (at >= 0) [0, 1, whole >= 0, 1 / (at + 1)].forEach((gain, i) => (sums[i] += gain));
  }
  return sums;
}

function search(query) {
  $("search").value = query;
  state.terms = [...new Set(fold(query).split(/[\s,]+/).filter(Boolean))];
  state.matches = topics.map((topic) => [strength(topic), topic]).filter(([sums]) => sums[0] || sums[1])
    .sort(([a], [b]) => b.map((x, i) => x - a[i]).find(Boolean) ?? 0).map(([, topic]) => topic);
  state.lit = state.terms.length ? new Set(state.matches.flatMap(lineage)) : null;
  const n = state.matches.length;
  const cut = n > LISTED_RESULTS ? `; the best ${LISTED_RESULTS} are listed` : "";
  const found = n ? `${count(n, "topic")} found${cut}` : "No topic has that among its keywords or in its label.";
  $("found").textContent = state.lit ? found : "";
  showList(Boolean(state.lit));
  draw();
}

// On a narrow screen the list takes the place of the overview.
function showList(shown) {
  document.body.classList.toggle("listing", shown);
  $("toggle").setAttribute("aria-expanded", shown);
}
