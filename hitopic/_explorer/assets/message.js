// One line of news, at the foot of the page.

import { $ } from "./dom.js";

const SHOWN_MILLISECONDS = 6000;
let timer;

// A problem stays until the next message, or until the reader closes it.
export function say(text, { isProblem = false } = {}) {
  clearTimeout(timer);
  $("news").textContent = text;
  $("message").className = text ? (isProblem ? "shown problem" : "shown") : "";
  $("dismiss").onclick = () => say("");
  if (text && !isProblem) timer = setTimeout(() => say(""), SHOWN_MILLISECONDS);
}
