// The chosen topic: its words, anchors, profiles and documents.

const LISTED_LABELS = 8;

function bars(labels, weights, show = (label) => element("bdi", {}, label)) {
  const most = largest(weights) || 1;
  return element("table", {}, element("tbody", {}, labels.map((label, i) => element("tr", {},
    element("th", { scope: "row" }, show(label)),
    element("td", {}, element("div", { class: "bar", style: { width: `${(100 * weights[i]) / most}%` } })),
    element("td", { class: "number" }, percent(weights[i])),
  ))));
}

// Years and dates that rise are drawn as a series; names are ranked.
function isSeries(labels) {
  const rises = (a, b) => (Number.isNaN(b - a) ? a < b : b - a > 0);
  return labels.length > 2 && labels.every((label, i) => /^-?\d/.test(label) && (!i || rises(labels[i - 1], label)));
}

function profile({ mode, axis, weights }) {
  const labels = axes[axis];
  const ranked = labels.map((_, i) => i).sort((a, b) => weights[b] - weights[a]);
  const table = (order) => bars(order.map((i) => labels[i]), order.map((i) => weights[i]));
  const all = (order) => element("details", { ontoggle: ({ target }) => target.children[1] ?? target.append(table(order)) },
    element("summary", {}, `All ${count(labels.length, "value")}`));
  const heading = element("h3", {}, `By ${mode}`);
  if (!isSeries(labels)) return [heading, table(ranked.slice(0, LISTED_LABELS)), labels.length > LISTED_LABELS && all(ranked)];
  const most = weights[ranked[0]];
  const peak = `peak ${percent(most)} at ${labels[ranked[0]]}`;
  const columns = labels.map((label, i) => element("div",
    { title: `${label}: ${percent(weights[i])}`, style: { height: `${(100 * weights[i]) / (most || 1)}%` } }));
  const chart = { role: "img", "aria-label": `${labels[0]} to ${labels.at(-1)}, ${peak}` };
  return [heading, element("div", { class: labels.length < 100 ? "columns spaced" : "columns", ...chart }, columns),
    element("p", { class: "note ends" }, span("", labels[0]), span("", peak), span("", labels.at(-1))),
    all(labels.map((_, i) => i))];
}

function excerpt({ row: position, weight, text }) {
  const body = text !== null && element("p", { class: "text short", dir: "auto" }, text);
  const onclick = ({ target }) => {
    const short = body.classList.toggle("short");
    target.textContent = short ? "More" : "Less";
    target.setAttribute("aria-expanded", !short);
  };
  return element("article", {}, note(`Row ${position} · weight ${Number(weight.toPrecision(3))}`), body,
    body && button({ "aria-expanded": false, onclick }, "More"));
}

function introduction() {
  const leaves = topics.filter((topic) => !topic.children.length).sort((a, b) => b.size - a.size);
  return [
    element("h2", { id: "name" }, everything.label),
    note("Choose a topic to see its words and what else is known about it."),
    element("h3", {}, "Largest of the finest topics"),
    leaves.slice(0, 12).map((topic) => row(topic, { type: "button" }, { tag: "button" })),
  ];
}

function description(topic) {
  const onclick = (text) => () => {
    search(text);
    $("search").focus();
  };
  const lookUp = (text) => button({ title: "Find this word in other topics", onclick: onclick(text) }, word(text));
  const section = (items, heading, body) => items.length > 0 && [element("h3", {}, heading), body];
  const below = topic.children.length ? ` · ${count(topic.children.length, "subtopic")}` : "";
  return [
    span("id", `Topic ${topic.id}`),
    element("h2", { id: "name", dir: "auto" }, topic.label),
    note(`${percent(topic.size)} of the data · level ${topic.level}${below}`),
    section(topic.words, "Words, with their probability", bars(topic.words, topic.weights, lookUp)),
    section(topic.anchors, "Anchor words", element("div", { class: "chips" }, topic.anchors.map(lookUp))),
    topic.profiles.map(profile),
    section(topic.documents, "Best documents", topic.documents.map(excerpt)),
  ];
}

function drawDetail() {
  const [pane, { chosen }] = [$("detail"), state];
  const focused = pane.contains(document.activeElement);
  pane.replaceChildren(element("div", { style: { "--hue": chosen.hue ?? HUES[0] } },
    chosen === everything ? introduction() : description(chosen)));
  pane.scrollTop = 0;
  for (const text of pane.querySelectorAll(".short")) text.nextSibling.hidden = text.scrollHeight <= text.clientHeight + 1;
  if (focused) pane.focus({ preventScroll: true });
}
