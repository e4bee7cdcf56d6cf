// The overview: a treemap of two levels, and the path that led to it.

// An unused topic still gets this part of its siblings' mean area, so that it can be chosen.
const LEAST_AREA = 0.04;

// A squarified treemap: add tiles to a strip along the short side while that makes them squarer.
function pack(siblings, [x, y, width, height]) {
  const least = (LEAST_AREA * total(siblings.map((t) => t.size))) / siblings.length || 1;
  const sorted = [...siblings].sort((a, b) => b.size - a.size);
  const sizes = sorted.map((topic) => Math.max(topic.size, least));
  const scale = (width * height) / total(sizes);
  const areas = sizes.map((size) => size * scale);
  const boxes = [];
  while (boxes.length < areas.length) {
    const [start, side, wide] = [boxes.length, Math.min(width, height), width >= height];
    const worst = (sum, last) => Math.max((areas[start] * side ** 2) / sum ** 2, sum ** 2 / (last * side ** 2));
    let [end, sum] = [start + 1, areas[start]];
    while (end < areas.length && worst(sum + areas[end], areas[end]) <= worst(sum, areas[end - 1])) sum += areas[end++];
    const thickness = sum / side;
    for (let i = start, along = 0; i < end; along += areas[i++] / thickness) {
      const length = areas[i] / thickness;
      boxes.push([sorted[i], wide ? [x, y + along, thickness, length] : [x + along, y, length, thickness]]);
    }
    if (wide) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
  }
  return boxes;
}

// Return the button of a topic, followed by those of its children if they have room inside it.
function tiles(topic, [x, y, width, height], inner, lit) {
  const gap = Math.min(inner ? 2 : 4, width / 6, height / 6);
  [width, height] = [width - gap, height - gap];
  const nested = !inner && topic.children.length > 0 && width > 70 && height > 90;
  // Only a roomy tile inside another shows more than its label.
  const full = !inner || (width > 60 && height > 64);
  const room = Math.floor((height - (full ? 26 : 7)) / (inner ? 15.6 : 18.2));
  const lines = nested ? (width < 190 && height > 130 ? 2 : 1) : Math.min(room, 3);
  const text = (name, n, words) => n > 0 && width > 46 && element("span", { class: name, style: { "--lines": n } }, words);
  const large = !inner && !nested && width > 190 && height > 200;
  const faded = lit && !lit.has(topic);
  const rest = topic.words.slice(topic.named ? 0 : 3);
  const node = button(
    {
      class: ["tile", inner && "inner", large && "large", faded && "faded"].filter(Boolean).join(" "),
      topic, "data-id": topic.id, "aria-label": describe(topic), onclick: () => choose(topic),
      title: `${describe(topic)}\n${topic.words.join(", ")}`, "aria-current": topic === state.chosen || undefined,
      style: { "--hue": topic.hue, left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` },
    },
    full && height > 22 && width > 12 + 7 * topic.id.length
      && span("id", topic.id, width > 56 + 7 * topic.id.length && span("number", ` · ${percent(topic.size)}`)),
    text("label", lines, topic.named ? word(topic.label) : wordList(topic.words.slice(0, 3))),
    full && !nested && (!inner || width > 110) && text("rest", room - lines - (large ? 4 : 0), wordList(rest)),
  );
  const head = 26 + 18 * lines;
  const below = nested ? pack(topic.children, [x + 4, y + head, width - 6, height - head - 2]) : [];
  return [node, ...below.flatMap(([child, box]) => tiles(child, box, true, lit))];
}

function drawMap() {
  const { chosen } = state;
  const { clientWidth, clientHeight } = $("map");
  if (!clientWidth || !clientHeight) return;
  const shown = (chosen.children.length ? chosen : chosen.parent).children;
  // A search fades the branches without a match, unless that would fade them all.
  const lit = shown.some((topic) => state.lit?.has(topic)) ? state.lit : null;
  const boxes = pack(shown, [0, 0, clientWidth, clientHeight]);
  fill($("map"), boxes.flatMap(([topic, box]) => tiles(topic, box, false, lit)), chosen);
}

// The roots side by side, to show where the map is in the whole. The list offers the same by keyboard.
function drawStrip() {
  const root = lineage(state.chosen)[1];
  $("strip").replaceChildren(...everything.children.map((topic) => element("div", {
    class: !root || topic === root ? "current" : undefined, title: describe(topic), onclick: () => choose(topic),
    style: { "--hue": topic.hue, "flex-grow": 100 * topic.size },
  })));
}

function drawTrail() {
  const focused = $("trail").contains(document.activeElement);
  $("trail").replaceChildren(...lineage(state.chosen).map((topic) => button(
    { onclick: () => choose(topic), "aria-current": topic === state.chosen ? "location" : undefined },
    topic.id && `${topic.id} `, topic.label,
  )));
  if (focused) $("trail").lastChild.focus();
}
