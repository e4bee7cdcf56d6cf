// Making elements, and moving the focus among them.
// Text from the tree enters the page only as text nodes and attribute values, never as markup.

export const $ = (id) => document.getElementById(id);

export function element(tag, attributes, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined) continue;
    if (name === "style") for (const pair of Object.entries(value)) node.style.setProperty(...pair);
    else if (name === "topic" || name.startsWith("on")) node[name] = value;
    else node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child) node.append(child);
  return node;
}

export const span = (name, ...children) => element("span", { class: name }, children);
export const note = (...children) => element("p", { class: "note" }, children);
export const button = (attributes, ...children) => element("button", { type: "button", ...attributes }, children);
export const hasFocus = (node) => node.contains(document.activeElement);
export const isVisible = (node) => Boolean(node?.getClientRects().length);
// The first click of a double click redraws, so the second would land on something else.
export const firstClick = (action) => (event) => event.detail > 1 || action();
// Safari sends the Enter that confirms Chinese or Japanese input after the composition has ended.
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

// Buttons of which one is pressed. `pick` gets the text and the position of another.
export const switches = (id, label, texts, pressed, pick) => element("div", { class: "switches", role: "group", "aria-label": label },
  texts.map((text, at) => button({ id: `${id}-${at}`, "aria-pressed": text === pressed, onclick: () => pick(text, at) }, text)));

export function saveFile(name, type, parts) {
  element("a", { href: URL.createObjectURL(new Blob(parts, { type })), download: name }).click();
}

// Replace a pane's content. If the focus was inside, it goes to the element with the same id, or else near it.
export function redraw(pane, content) {
  const focused = hasFocus(pane) && document.activeElement;
  pane.replaceChildren(...[content].flat(Infinity).filter(Boolean));
  if (focused) ($(focused.id || pane.id)?.closest("button, input, select, [tabindex]") ?? $("reader")).focus({ preventScroll: true });
}

// Redraw a group that is one stop of the Tab key, and keep the focus if it was inside.
// The stop is the item of the first of the `wanted` topics that has one.
export function fill(group, items, wanted) {
  const focused = hasFocus(group);
  const stop = wanted.map((topic) => items.find((item) => item.topic === topic)).find(Boolean) ?? items[0];
  for (const item of items) item.tabIndex = item === stop ? 0 : -1;
  group.replaceChildren(...items);
  if (focused) stop?.focus({ preventScroll: true });
  return stop;
}

// Return the item of the group that an arrow key, Home or End leads to.
export function neighbour(event, back, forward) {
  const items = [...event.currentTarget.children];
  const step = forward.includes(event.key) - back.includes(event.key);
  const at = { Home: 0, End: items.length - 1 }[event.key] ?? (step ? items.indexOf(event.target) + step : null);
  if (at === null) return undefined;
  event.preventDefault();
  return items[at];
}

// scrollIntoView would also move the page, and a notebook around it.
export function reveal(item, pane, { toTop = false } = {}) {
  const margin = 40;
  const [inner, outer] = [item.getBoundingClientRect(), pane.getBoundingClientRect()];
  if (toTop) pane.scrollTop += inner.top - outer.top - margin;
  else pane.scrollTop += Math.min(0, inner.top - outer.top - margin) + Math.max(0, inner.bottom - outer.bottom + margin);
}
