// Paper and pictures. To save a chart, its boxes and words are painted on a canvas where the browser has laid them out.

import { $, button, element, isVisible, saveFile } from "./dom.js";
import { heading } from "./format.js";
import { state } from "./state.js";

const [SCALE, MARGIN] = [3, 10];
// Browsers give an empty picture from a canvas with a longer side.
const LONGEST_SIDE = 16_000;

// Letters are placed by runs that share a line, since any text may wrap in the middle of a word.
function paintText(pen, node) {
  const [style, range, runs] = [getComputedStyle(node.parentElement), document.createRange(), []];
  Object.assign(pen, { font: `${style.fontStyle} ${style.fontWeight} ${style.fontSize} ${style.fontFamily}`, fillStyle: style.color, textBaseline: "alphabetic" });
  for (const { 0: segment, index } of node.data.matchAll(/\P{M}\p{M}*/gu)) {
    range.setStart(node, index);
    range.setEnd(node, index + segment.length);
    const [box, run] = [[...range.getClientRects()].at(-1), runs.at(-1)];
    if (!box?.width) continue;
    if (run && Math.abs(run.top - box.top) < box.height / 2) Object.assign(run, { text: run.text + segment, left: Math.min(run.left, box.left), right: Math.max(run.right, box.right) });
    else runs.push({ text: segment, left: box.left, right: box.right, top: box.top });
  }
  for (const { text, left, right, top } of runs) pen.fillText(text, left, top + pen.measureText(text).fontBoundingBoxAscent, right - left);
}

function paint(pen, node) {
  if (node.nodeType === Node.TEXT_NODE) return paintText(pen, node);
  if (!isVisible(node)) return undefined;
  const [style, box] = [getComputedStyle(node), node.getBoundingClientRect()];
  pen.save();
  pen.globalAlpha *= style.opacity;
  pen.fillStyle = style.backgroundColor;
  pen.beginPath();
  pen.roundRect(box.x, box.y, box.width, box.height, parseFloat(style.borderTopLeftRadius));
  pen.fill();
  if (style.overflow !== "visible") pen.clip();
  pen.fillStyle = style.borderBottomColor;
  pen.fillRect(box.x, box.bottom, box.width, -parseFloat(style.borderBottomWidth));
  pen.fillStyle = style.getPropertyValue("--line");
  if (node.matches(".column.gap")) for (let y = box.bottom - 5; y > box.y; y -= 5) pen.fillRect(box.x, y, box.width, 2);
  for (const child of node.matches("details:not([open])") ? [node.firstChild] : node.childNodes) paint(pen, child);
  return pen.restore();
}

// A picture travels alone, so it says what it is of.
function context() {
  const filters = [...document.querySelectorAll(".filter.set > :first-child")].map((chip) => chip.textContent);
  const parts = [$("title").textContent, state.chosen.id && heading(state.chosen), state.query && `Search: ${state.query}`, ...filters];
  return element("p", { class: "context" }, parts.filter(Boolean).join(" · "));
}

function save(card) {
  const [title, scrolled] = [context(), [$("reader").scrollTop, $("map").scrollTop]];
  const name = [state.chosen.id, card.querySelector("h3").textContent].join(" ").replace(/[^\p{L}\p{M}\p{N}.]+/gu, " ").trim().replaceAll(" ", "-");
  card.style.setProperty("--full", `${$("map").scrollHeight}px`);
  card.classList.add("pictured");
  card.prepend(title);
  const box = card.getBoundingClientRect();
  const scale = Math.min(SCALE, LONGEST_SIDE / (box.height + 2 * MARGIN));
  const canvas = element("canvas", { width: Math.ceil(scale * (box.width + 2 * MARGIN)), height: Math.ceil(scale * (box.height + 2 * MARGIN)) });
  const pen = canvas.getContext("2d");
  pen.fillStyle = getComputedStyle(card).backgroundColor;
  pen.fillRect(0, 0, canvas.width, canvas.height);
  pen.setTransform(scale, 0, 0, scale, scale * (MARGIN - box.x), scale * (MARGIN - box.y));
  for (const child of card.childNodes) paint(pen, child);
  title.remove();
  card.classList.remove("pictured");
  [$("reader").scrollTop, $("map").scrollTop] = scrolled;
  canvas.toBlob((picture) => saveFile(`${name}.png`, "image/png", [picture]));
}

export const pictureButton = () => button({ class: "link tool picture", title: "Save this chart as a picture", onclick: ({ target }) => save(target.closest(".card")) }, "Save picture");

export function startPrinting() {
  // A notebook's frame may not print.
  Object.assign($("print"), { hidden: location.protocol === "about:", onclick: () => print() });
  // The charts stand beside the texts on a screen, and come before them on paper.
  addEventListener("beforeprint", () => $("reader").append($("documents")));
  addEventListener("afterprint", () => $("findings").after($("documents")));
}
