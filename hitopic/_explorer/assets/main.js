// Ties the panes together, and starts the page.

function draw() {
  drawTrail();
  drawStrip();
  drawList();
  drawMap();
  drawDetail();
}

// The arrow keys pass `unfold = false`, so that they can walk the list without changing it.
function choose(topic, unfold = true) {
  state.chosen = topic;
  for (const ancestor of lineage(unfold ? topic : topic.parent)) state.open.add(ancestor);
  // A row of the list is read out when it gets the focus.
  if (!$("list").contains(document.activeElement)) $("announcement").textContent = topic.id ? describe(topic) : topic.label;
  // The address names the topic, so that a link can point to it. A notebook's frame has no address.
  if (location.protocol !== "about:") history.replaceState(null, "", `#${topic.id ?? ""}`);
  draw();
}

$("outline").onkeydown = $("results").onkeydown = onListKey;
$("map").onkeydown = (event) => {
  const next = event.altKey ? undefined : neighbour(event, ["ArrowUp", "ArrowLeft"], ["ArrowDown", "ArrowRight"]);
  if (!next) return;
  [event.target.tabIndex, next.tabIndex] = [-1, 0];
  next.focus();
};
$("toggle").onclick = () => {
  showList(!document.body.classList.contains("listing"));
  drawList();
};
$("search").oninput = ({ target, isComposing }) => isComposing || search(target.value);
$("search").addEventListener("compositionend", ({ target }) => search(target.value));
$("search").onkeydown = (event) => {
  if (event.isComposing || !["Enter", "ArrowDown"].includes(event.key) || !state.lit || !state.matches.length) return;
  event.preventDefault();
  showList(true);
  choose(state.matches[0]);
  $("results").firstChild.focus();
};
document.onkeydown = (event) => {
  if (event.isComposing || event.altKey || event.ctrlKey || event.metaKey) return;
  if (event.key === "/" && event.target !== $("search")) $("search").focus();
  else if (event.key !== "Escape") return;
  else if ($("search").value) {
    $("search").focus();
    search("");
  } else choose(state.chosen.parent ?? everything);
  event.preventDefault();
};
window.onhashchange = () => choose(byId.get(location.hash.slice(1)) ?? everything);

const widths = [];
for (const { depth } of topics) widths[depth] = (widths[depth] ?? 0) + 1;
$("summary").textContent = count(topics.length, "topic") + (widths.length > 1 ? ` on ${widths.length} levels: ${widths.join(" › ")}` : "");
choose(byId.get(location.hash.slice(1)) ?? (everything.children.length === 1 ? topics[0] : everything));
new ResizeObserver(drawMap).observe($("map"));
